PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-all check

demo: .venv/.core
	$(BIN)/learnloop demo

test: check
	$(BIN)/pytest -q -n auto --dist loadfile -m "not browser"

test-all: check .venv/.browser
	$(BIN)/pytest -q -n auto --dist loadfile

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev .venv/.browser: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
