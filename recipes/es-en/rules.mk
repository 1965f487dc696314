# `make es-en` ports MASSIVE to English, then reads part of the test set aloud and recognises it.

SPEECH_FLAGS ?= --recognizer pocketsphinx --recognizer whisper --sample 500

$(OUT)/es-en/results.json: $(MASSIVE_DIR)/es-ES.jsonl $(MASSIVE_DIR)/en-US.jsonl
$(OUT)/es-en/results.json: corpora/tatoeba/english.txt
$(OUT)/es-en/results.json: PACKAGES = $(EN_ES_PACKAGES)

# Audio and n-best lists are cached, so running it again is quick.
es-en: | $(VENV)/installed-speech
	$(SLU_PORT) speech evaluate $(OUT)/$@ --test $(MASSIVE_DIR)/en-US.jsonl $(SPEECH_FLAGS)

# General text. The sentence pairs are by Tatoeba's volunteers, under CC BY 2.0.
TATOEBA_URL ?= https://storage.googleapis.com/download.tensorflow.org/data/spa-eng.zip
TATOEBA_PAIRS ?= corpora/tatoeba/spa-eng/spa.txt

corpora/tatoeba/spa-eng/spa.txt:
	@$(APT_INSTALL) curl ca-certificates unzip
	curl --fail --location --create-dirs --output corpora/tatoeba/archive.zip $(TATOEBA_URL)
	unzip -o corpora/tatoeba/archive.zip -d corpora/tatoeba

corpora/tatoeba/english.txt: $(TATOEBA_PAIRS)
	@mkdir -p $(@D)
	cut -f 1 $< | LC_ALL=C sort -u > $@
