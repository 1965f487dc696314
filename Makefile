# `make` ports the bundled corpus, `make test` runs every check, and `make fr-es` runs a recipe.
# Each installs what it needs. See docs/porting.md.

PYTHON ?= python3
VENV ?= .venv
SLU_PORT := $(VENV)/bin/slu-port
APT_INSTALL := sh recipes/apt-install.sh
# Without --use-pep517, Debian 12's pip fails to build seqeval.
PIP_FLAGS := --quiet --use-pep517
PIP_INSTALL := $(VENV)/bin/pip install $(PIP_FLAGS) --constraint requirements.lock --editable
CHECK_PYTHON := import sys; sys.version_info >= (3, 11) or \
	sys.exit("$(PYTHON) is older than 3.11; name a newer one, as in: make PYTHON=python3.12")

.DEFAULT_GOAL := demo
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: demo test test-wheel bench bench-large lock

include corpora/rules.mk recipes/common.mk lm/rules.mk $(wildcard recipes/*/rules.mk)

# The tutorial, which follows the demo, has Apertium routes from English in its ensemble.
demo:
	@$(APT_INSTALL) $(EN_ES_PACKAGES)
	@$(MAKE) --no-print-directory --assume-new recipes/hotel/recipe.toml hotel
	@echo 'quiero una habitación doble en Málaga para dos noches' | $(SLU_PORT) parse $(OUT)/hotel/model

# The workers fill the cores already, and threads of their own would only wait for each other.
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE

test: $(VENV)/installed-dev
	@$(APT_INSTALL) $(FR_ES_PACKAGES) $(EN_ES_PACKAGES) curl gettext git procps sctk espeak-ng wordnet-base
	-@$(APT_INSTALL) $(BROWSER)
	-@$(MAKE) --no-print-directory --keep-going $(LMPLZ) $(VENV)/spacy-english
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(ONE_THREAD) $(VENV)/bin/pytest -n 3 --dist loadfile -rfEs

# The lock file hides what the newest releases break, and the extras hide what the base install lacks.
test-wheel: $(VENV)/installed
	@$(APT_INSTALL) $(EN_ES_PACKAGES)
	rm -rf build/lib build/wheel
	$(VENV)/bin/pip wheel $(PIP_FLAGS) --no-deps --wheel-dir build/wheel .
	$(PYTHON) -m venv --clear build/fresh
	build/fresh/bin/pip install $(PIP_FLAGS) build/wheel/*.whl
	build/fresh/bin/python tests/fresh_install.py

# Where one of these three cannot be installed, pytest lists the tests that it skipped for that.
BROWSER := $(if $(shell command -v chromium),,chromium)
export LMPLZ ?= $(CURDIR)/build/kenlm/bin/lmplz

$(CURDIR)/build/kenlm/bin/lmplz: | $(VENV)/installed
	@$(APT_INSTALL) $(foreach part,program-options system thread test,libboost-$(part)-dev)
	$(VENV)/bin/pip download $(PIP_FLAGS) --constraint requirements.lock --no-deps --dest build kenlm
	mkdir -p build/kenlm-source
	tar --extract --strip-components 1 --directory build/kenlm-source --file build/kenlm-*.tar.gz
	cmake -S build/kenlm-source -B build/kenlm -DCMAKE_BUILD_TYPE=Release > /dev/null
	cmake --build build/kenlm --target lmplz --parallel 2 > /dev/null

# spaCy's model is not on PyPI. It is on conda-forge, and on spaCy's own GitHub page.
$(VENV)/spacy-english: | $(VENV)/installed
	if command -v micromamba > /dev/null; then \
		micromamba create -y -q -p $(CURDIR)/build/spacy --no-deps -c conda-forge spacy-model-en_core_web_sm && \
		cp -r $$(find build/spacy -maxdepth 4 -name 'en_core_web_sm*' -prune) $(VENV)/lib/python3*/site-packages/; \
	else $(VENV)/bin/python -m spacy download en_core_web_sm; fi
	@touch $@

BENCH_ROWS ?= 1000 11514
bench: $(VENV)/installed-dev $(MASSIVE_DIR)/fr-FR.jsonl | $(LMPLZ)
	@$(APT_INSTALL) $(FR_ES_PACKAGES) sctk
	$(VENV)/bin/python -m tests.benchmarks.speed $(MASSIVE_DIR) --rows $(BENCH_ROWS) $(BENCH_FLAGS)

bench-large: $(VENV)/installed-neural $(MASSIVE_DIR)/fr-FR.jsonl
	@$(APT_INSTALL) $(FR_ES_PACKAGES)
	$(VENV)/bin/python -m tests.benchmarks.scaling $(MASSIVE_DIR)

# kenlm is built from source, hence the compiler.
$(VENV)/installed: pyproject.toml requirements.lock
	@$(APT_INSTALL) python3-venv python3-dev g++ cmake
	@test -x $(VENV)/bin/pip || { $(PYTHON) -c '$(CHECK_PYTHON)' && $(PYTHON) -m venv $(VENV); }
	@echo 'Installing with pip into $(VENV). The first time takes a few minutes.' >&2
	$(PIP_INSTALL) .
	@touch $@

.PRECIOUS: $(VENV)/installed-%
$(VENV)/installed-%: $(VENV)/installed
	$(PIP_INSTALL) '.[$*]'
	@touch $@

# Run this with the oldest Python that must work, such as Debian 12's 3.11.2.
lock:
	$(PYTHON) -m venv --clear build/lock
	build/lock/bin/pip install $(PIP_FLAGS) "$$(grep '^torch==' requirements.lock)" --editable '.[dev]'
	build/lock/bin/pip list --format freeze --exclude-editable --exclude pip | sed 's/+.*//' > requirements.lock
