$(OUT)/en-de/results.json: $(MASSIVE_DIR)/en-US.jsonl $(MASSIVE_DIR)/de-DE.jsonl
