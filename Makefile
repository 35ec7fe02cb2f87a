PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow

demo: .venv/installed
	$(BIN)/pada demo

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n logical --maxprocesses 4

test-slow: .venv/installed-dev
	PADA_FUZZ_ROUNDS=120 $(BIN)/pytest -n logical --maxprocesses 4 -m "slow or not slow"

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@ .venv/installed
