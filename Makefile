PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

SUITES := $(addprefix test-,conda install kills release slurm tutorial)

.PHONY: quick paper test $(SUITES) lint format

quick paper: .venv/.installed  ## Run a study. `quick` needs no download
	$(BIN)/snakemake $@ --cores $(CORES)

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8

# Slow or demanding tests. The markers in pyproject.toml say what each suite does.
$(SUITES): test-%: .venv/.installed-dev
	$(BIN)/pytest -m $* tests

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

format: .venv/.installed-dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	PATH="$(CURDIR)/$(BIN):$$PATH" snakefmt Snakefile workflow

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev,openml,search,slurm]"
	touch $@ .venv/.installed
