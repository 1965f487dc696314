# `make coffee` trains on Picovoice's coffee orders (Apache-2.0), then scores people's recordings
# of such orders, as they are and in kitchen noise. COFFEE_DIR is a clone of the benchmark's
# repository, or a folder with train.jsonl, the manifest dev.jsonl, and kitchen.flac.

COFFEE_URL ?= https://github.com/Picovoice/speech-to-intent-benchmark.git
COFFEE_DIR ?= corpora/coffee
COFFEE_FLAGS ?=

ifneq ($(wildcard $(COFFEE_DIR)/train.jsonl),)
COFFEE_TRAIN := $(COFFEE_DIR)/train.jsonl
COFFEE_TEST := $(COFFEE_DIR)/dev.jsonl
COFFEE_NOISE := $(COFFEE_DIR)/kitchen.flac
else
COFFEE_TRAIN := $(COFFEE_DIR)/data/dialogflow/barista_432.zip
COFFEE_TEST := $(OUT)/coffee/orders.jsonl
COFFEE_NOISE := $(COFFEE_DIR)/data/noise/kitchen.wav
endif

# What was recognised is cached, so a run that was stopped goes on where it was.
.PHONY: coffee
coffee: $(COFFEE_TEST) | $(VENV)/installed-speech $(VENV)/installed-neural
	$(SLU_PORT) train $(COFFEE_TRAIN) --lang en --out $(OUT)/coffee/model
	$(SLU_PORT) speech evaluate $(OUT)/coffee/model --test $(COFFEE_TEST) \
		--noise $(COFFEE_NOISE) $(COFFEE_FLAGS)

$(OUT)/coffee/orders.jsonl: FORCE | $(COFFEE_DIR)
	@mkdir -p $(@D)
	$(PYTHON) recipes/coffee/manifest.py $(COFFEE_DIR) > $@

corpora/coffee:
	@$(APT_INSTALL) git ca-certificates
	git clone --depth 1 $(COFFEE_URL) $@
