$(OUT)/fr-es/results.json: $(MASSIVE_DIR)/fr-FR.jsonl $(MASSIVE_DIR)/es-ES.jsonl
$(OUT)/fr-es/results.json: PACKAGES = $(FR_ES_PACKAGES)
