PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# Compiling only what gets imported halves the set-up, so Python must be free to keep what it compiles.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: check test test-slow lint bless

check: $(READY)
	$(BIN)/irguard check

test: $(READY)
	$(BIN)/pytest -n auto --dist loadfile

test-slow: $(READY)
	$(BIN)/pytest -n auto --dist loadfile -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

bless: $(READY)
	$(BIN)/python tools/bless.py --write

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	$(BIN)/python -c 'import flydsl.compiler, irguard.subjects.block, pytest'
	touch $@
