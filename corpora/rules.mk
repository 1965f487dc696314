# Public corpora. MASSIVE is by FitzGerald et al. (Amazon), under CC BY 4.0.

MASSIVE_URL ?= https://amazon-massive-nlu-dataset.s3.amazonaws.com/amazon-massive-dataset-1.1.tar.gz
MASSIVE_DIR ?= corpora/massive
export MASSIVE_DIR

corpora/massive/archive.tar.gz:
	@$(APT_INSTALL) curl ca-certificates
	curl --fail --location --create-dirs --output $@.part $(MASSIVE_URL)
	mv $@.part $@

.PRECIOUS: corpora/massive/%.jsonl
corpora/massive/%.jsonl: | corpora/massive/archive.tar.gz
	tar --extract --to-stdout --file $| 1.1/data/$*.jsonl > $@.part
	mv $@.part $@
