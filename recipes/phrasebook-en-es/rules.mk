# `make phrasebook-en-es` builds the bundled restaurant phrasebook, scores it and tries it.

RESTAURANT := corpora/restaurant/en-es
SPACY_MODEL := en_core_web_sm

.PHONY: phrasebook-en-es
phrasebook-en-es: | $(VENV)/installed-phrasebook
	@$(APT_INSTALL) wordnet-base
	@$(VENV)/bin/python -c 'import importlib.util as u; exit(not u.find_spec("$(SPACY_MODEL)"))' || \
		$(VENV)/bin/python -m spacy download $(SPACY_MODEL)
	$(SLU_PORT) phrasebook build $(RESTAURANT).train.tsv --from en --to es \
		--dev $(RESTAURANT).dev.tsv --lexicon $(RESTAURANT).lexicon.tsv --out $(OUT)/$@
	$(SLU_PORT) phrasebook evaluate $(OUT)/$@ $(RESTAURANT).test.tsv
	@echo 'I would like a cold cider.' | $(SLU_PORT) phrasebook translate $(OUT)/$@
