$(OUT)/es-en/results.json: $(MASSIVE_DIR)/es-ES.jsonl $(MASSIVE_DIR)/en-US.jsonl
$(OUT)/es-en/results.json: PACKAGES = $(EN_ES_PACKAGES)
