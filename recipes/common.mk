# What every recipe shares. A folder with a recipe.toml is a make target of its own name;
# the rules.mk beside it lists the recipe's data and its Debian packages.

OUT ?= out
PORT_FLAGS ?=
SOURCES := $(shell find slu_port -name '*.py')
RECIPES := $(patsubst recipes/%/recipe.toml,%,$(wildcard recipes/*/recipe.toml))

.PHONY: $(RECIPES) FORCE
$(RECIPES): %: $(OUT)/%/results.json lm/%.arpa

# `port` keeps each stage's result under a key made of that stage's inputs,
# so when one input changes it redoes only the stages that follow from it.
$(OUT)/%/results.json: recipes/%/recipe.toml $(OUT)/%.flags $(SOURCES) | $(VENV)/installed-neural
	@$(APT_INSTALL) $(PACKAGES)
	$(SLU_PORT) port $< --out $(@D) $(PORT_FLAGS)

# Rewritten only when the flags or the data's place change, which makes them inputs too.
.PRECIOUS: $(OUT)/%.flags
$(OUT)/%.flags: FORCE
	@mkdir -p $(@D)
	@echo '$(PORT_FLAGS) $(MASSIVE_DIR)' | cmp -s - $@ || echo '$(PORT_FLAGS) $(MASSIVE_DIR)' > $@

FR_ES_PACKAGES := apertium apertium-fr-es apertium-fra-cat apertium-spa-cat apertium-oci-fra \
	apertium-oc-es apertium-por-cat apertium-es-pt apertium-cat-ita apertium-spa-ita
EN_ES_PACKAGES := apertium apertium-eng-spa apertium-eng-cat apertium-spa-cat apertium-en-gl \
	apertium-es-gl apertium-por-cat apertium-es-pt apertium-cat-ita apertium-spa-ita
