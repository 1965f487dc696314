# Ports a Rasa project to Spanish, and has real Rasa validate it, train on it and talk.
#   make rasa                             the bundled project
#   make rasa-banking BANKING_DIR=PATH    a checkout of RasaHQ/financial-demo

RASA_ENV ?= build/rasa
RASA_EPOCHS ?= 40
CONDA ?= $(firstword $(shell command -v micromamba mamba conda))

.PHONY: rasa rasa-banking
rasa: RASA_PROJECT = corpora/assistant
rasa: CONVERSATION = recipes/rasa/bicycles.tsv
rasa-banking: RASA_PROJECT = $(or $(BANKING_DIR),$(error Name the project: make $@ BANKING_DIR=PATH))
rasa-banking: CONVERSATION = recipes/rasa/banking.tsv

rasa rasa-banking: $(VENV)/installed-serve $(VENV)/installed-neural $(RASA_ENV)/bin/rasa
	@$(APT_INSTALL) $(EN_ES_PACKAGES)
	$(SLU_PORT) port $(RASA_PROJECT) --from en --to es --out $(OUT)/$@ $(PORT_FLAGS)
	$(VENV)/bin/python recipes/rasa/converse.py $(OUT)/$@ $(CONVERSATION) \
		--rasa $(RASA_ENV)/bin/rasa --epochs $(RASA_EPOCHS)

# Rasa 3.6 runs on no Python later than 3.10, so it has an environment of its own.
$(RASA_ENV)/bin/rasa:
	$(or $(CONDA),$(error Install micromamba, or name an environment that has Rasa 3.6 as RASA_ENV)) \
		create --yes --quiet --prefix $(abspath $(RASA_ENV)) --override-channels --channel conda-forge python=3.10 pip
	$(RASA_ENV)/bin/pip install --quiet rasa==3.6.21
