PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-slow lint bench-env

demo: .venv/.plot
	$(BIN)/peakwise demo -o demo.png

test: .venv/.dev
	$(BIN)/pytest -q -n auto

test-slow: .venv/.dev
	$(BIN)/pytest -q -m slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench-env: .venv/.bench

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra that is installed.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
