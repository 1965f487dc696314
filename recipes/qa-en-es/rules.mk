# `make qa-en-es` ports the bundled character to Spanish, and prints the paper's two tables for it.

QA_DATA := corpora/character
QA_FLAGS ?=
QA_EN_ES := $(QA_DATA)/en.train.csv --from en --to es --test $(QA_DATA)/es.test.csv \
	--translator apertium:eng-spa --translator apertium:eng-cat+cat-spa \
	--translator apertium:en-gl+gl-es

# Translations and subset scores are cached, so running it again is quick.
.PHONY: qa-en-es
qa-en-es: | $(VENV)/installed-neural
	@$(APT_INSTALL) $(EN_ES_PACKAGES)
	$(SLU_PORT) qa compare $(QA_EN_ES) --source-test $(QA_DATA)/en.test.csv \
		--back-translator apertium:spa-eng
	$(SLU_PORT) qa port $(QA_EN_ES) --dev $(QA_DATA)/es.dev.csv --out $(OUT)/$@ \
		--fallback 'De eso no sé nada.' $(QA_FLAGS)
	@echo '¿Tienes un gato?' | $(SLU_PORT) qa ask $(OUT)/$@/model
