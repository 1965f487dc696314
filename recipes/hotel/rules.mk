$(OUT)/hotel/results.json: $(wildcard corpora/hotel/*.jsonl)
$(OUT)/hotel/results.json: PACKAGES = $(FR_ES_PACKAGES)
