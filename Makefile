# Every target sets up what it needs. With a JDK, Maven and Python 3.11 or 3.12 at hand, that is a virtual environment
# in .venv; otherwise it is a conda environment in .conda, from environment.yml.

JAVAC := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/javac,javac)
PYTHON ?= $(shell for p in python3 python3.12 python3.11; do \
	$$p -c 'import sys, ensurepip; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' 2>/dev/null && echo $$p && break; done)
TOOLS := $(shell "$(JAVAC)" --release 17 -version >/dev/null 2>&1 && command -v mvn)
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)

ifneq ($(and $(PYTHON),$(TOOLS)),)
ENV := .venv
else
ENV := .conda
unexport JAVA_HOME
endif
BIN := $(ENV)/bin
READY := $(ENV)/.ready

.PHONY: lab test lint conformance benchmark notebooks

lab: $(READY)
	-$(BIN)/labkit engines --install --engines beam,flink,spark,kafka,storm
	$(BIN)/labkit lab notebooks

test: lint
	$(BIN)/labkit engines --install
	command -v chromium || command -v chromium-browser || command -v google-chrome || $(BIN)/playwright install chromium
	$(BIN)/pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

conformance: $(READY)
	$(BIN)/python tests/conformance.py

benchmark: $(READY)
	$(BIN)/python benchmarks/engines.py
	$(BIN)/python benchmarks/models.py

# Refreshes the committed pictures and outputs.
notebooks: $(READY)
	$(BIN)/python docs/generate.py
	$(BIN)/jupyter nbconvert --to notebook --execute --inplace --ExecutePreprocessor.record_timing=False notebooks/*.ipynb

.venv/.ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --editable ".[all,dev]"
	touch $@

.conda/.ready: pyproject.toml environment.yml
	@test -n "$(CONDA)" || { echo "Install JDK 17, Maven and Python 3.11 or 3.12; or conda, mamba or micromamba." >&2; exit 1; }
	test -x .conda/bin/mvn || CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$(CONDA)" env create --prefix "$(CURDIR)/.conda" --file environment.yml
	.conda/bin/python -m pip install --quiet --editable ".[all,dev]"
	touch $@
