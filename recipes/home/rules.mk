# `make home HOME_DIR=PATH` learns smart-home commands from English, with no dev set, and scores
# whole requests in seven languages. The commands are by Home Assistant's volunteers (CC BY 4.0).
# The folder has en.train.jsonl, and LANG.dev.jsonl and LANG.lists.json for each language.

# A run is named for its language and its translator.
HOME_RUNS ?= en es-apertium de-t5 es-none de-none fr-none pl-none fi-none ko-none
HOME_TRAIN = $(or $(HOME_DIR),$(error Name the folder: make home HOME_DIR=PATH))/en.train.jsonl
HOME_TRANSLATOR_none := --translator none
HOME_TRANSLATOR_t5 := --translator hf:google-t5/t5-base

.PHONY: home
home-es-apertium: export SLU_PORT_NEURAL_TRANSLATOR = none
home: $(HOME_RUNS:%=home-%)
	$(VENV)/bin/python recipes/home/score.py $(HOME_DIR) $(HOME_RUNS:%=$(OUT)/home/%)

# A port caches its translations and models, so a run that was stopped goes on where it was.
home-%: FORCE | $(VENV)/installed-neural
	@$(APT_INSTALL) $(if $(filter %-apertium,$*),$(EN_ES_PACKAGES))
	$(SLU_PORT) port $(HOME_TRAIN) --out $(OUT)/home/$* --from en --to $(firstword $(subst -, ,$*)) \
		$(HOME_TRANSLATOR_$(lastword $(subst -, ,$*))) $(PORT_FLAGS)

home-en: FORCE | $(VENV)/installed-neural
	$(SLU_PORT) train $(HOME_TRAIN) --out $(OUT)/home/en/model --lang en

