$(OUT)/en-ta/results.json: $(MASSIVE_DIR)/en-US.jsonl $(MASSIVE_DIR)/ta-IN.jsonl
