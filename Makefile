PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

SLOW := $(addprefix test-,conda install kills manual release slurm tutorial)
# A file's tests share fixtures and kernels. tests/conftest.py puts the slow files first.
BY_FILE := --dist loadfile --no-loadscope-reorder

.PHONY: quick paper test $(SLOW) test-suites peers site lint format

quick paper: .venv/.installed  ## Run a study. `quick` needs no download
	$(BIN)/snakemake $@ --cores $(CORES)

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 8 $(BY_FILE)

# Slow or demanding tests. The markers in pyproject.toml say what each suite does.
$(SLOW): test-%: .venv/.installed-dev
	$(BIN)/pytest -m $* tests

test-suites: .venv/.installed-dev  ## Several of them side by side: SUITES="kills or slurm"
	$(BIN)/pytest -n 2 $(BY_FILE) --durations 10 -m "$(SUITES)" tests

peers: .venv/.installed-dev  ## The rivals, without which some tests and benchmarks skip
	$(BIN)/python -m pip install --quiet --editable ".[peers]"

site: .venv/.installed-dev  ## The manual as web pages: site/index.html
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --no-directory-urls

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
