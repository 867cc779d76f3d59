PYTHON ?= python3
BIN := .venv/bin

# Only the modules that are used get compiled, and only once for the many Pythons that the tests start.
INSTALL := -m pip install -q --no-compile
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-install check pytest

demo: .venv/.core
	$(BIN)/learnloop demo

test: .venv/.dev
	$(MAKE) --no-print-directory -j2 check pytest MARKS="not browser"

test-all: .venv/.dev .venv/.browser
	$(MAKE) --no-print-directory -j2 check pytest

# Each core has a test process, so libraries' threads would only wait for each other.
pytest: .venv/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 OMP_WAIT_POLICY=passive \
	$(BIN)/pytest -q -n logical --maxprocesses 8 --dist worksteal -m "$(MARKS)"

check: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Builds the last commit into a wheel, installs that with no extras outside the checkout, and tries every command.
test-install:
	folder=$$(mktemp -d) && trap 'rm -r "$$folder"' EXIT && \
	$(PYTHON) -m venv "$$folder" && \
	"$$folder/bin/python" $(INSTALL) "git+file://$(CURDIR)" && \
	"$$folder/bin/python" -I tests/installed.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) -e .
	touch $@

.venv/.dev .venv/.browser: .venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python $(INSTALL) -e ".[$*]"
	touch $@
