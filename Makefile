PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: quick paper test test-kills test-install test-slurm lint format

quick paper: .venv/.installed  ## Run a study. `quick` needs no download
	$(BIN)/snakemake $@ --cores $(CORES)

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8

# Slow or demanding tests: 20 kills, installs from a wheel and from git, a real SLURM on loopback.
test-kills test-install test-slurm: test-%: .venv/.installed-dev
	$(BIN)/pytest -m $* tests/workflow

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
	$(BIN)/python -m pip install --quiet --editable ".[dev,slurm]"
	touch $@ .venv/.installed
