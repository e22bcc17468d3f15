PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: check test test-slow lint bless

check: $(READY)
	$(BIN)/irguard check

test: $(READY)
	$(BIN)/pytest -n auto --dist loadfile

test-slow: $(READY)
	$(BIN)/pytest -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bless: $(READY)
	$(BIN)/python tools/bless.py --write

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
