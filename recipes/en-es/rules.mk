$(OUT)/en-es/results.json: $(MASSIVE_DIR)/en-US.jsonl $(MASSIVE_DIR)/es-ES.jsonl
$(OUT)/en-es/results.json: PACKAGES = $(EN_ES_PACKAGES)
