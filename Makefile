PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CYTHON_SOURCES := $(shell find sxml -name '*.pyx' -o -name '*.pxd')

.PHONY: demo test test-browser lint bench build clean

demo: $(VENV)/.base build
	$(BIN)/sxml parse examples/sample.jsonl --tags think,answer --keep id --extract

test: $(VENV)/.dev build
	$(BIN)/pytest

test-browser: $(VENV)/.dev build
	$(BIN)/pytest -m browser

lint: $(VENV)/.dev build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $(CYTHON_SOURCES)
	$(BIN)/mypy

bench: $(VENV)/.dev $(VENV)/.bench build
	$(BIN)/pytest bench

build: $(VENV)/.base
	$(BIN)/python setup.py --quiet build_ext --inplace

clean:
	rm -rf build dist
	find sxml \( -name '*.so' -o -name '*.c' \) -delete

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet 'setuptools>=77' 'Cython>=3.1'
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(BIN)/pip install --quiet --no-build-isolation --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --no-build-isolation --editable '.[$*]'
	touch $@
