PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock --editable

.PHONY: setup demo test lint kafka lock

setup: .venv/.installed .venv/.gensim

.venv/.runtime: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	@touch $@

.venv/.installed: .venv/.runtime
	$(INSTALL) '.[train,parquet,dev]'
	@touch $@

.venv/.gensim: paperwire/cli/install.py | .venv/.installed
	$(BIN)/paperwire install gensim
	@touch $@

demo: .venv/.runtime
	@$(BIN)/paperwire demo

test: setup
	$(BIN)/python -m pytest --numprocesses 3 --dist loadfile

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

kafka:
	deploy/kafka/run 9092 .kafka

# Needs uv.
lock:
	uv pip compile pyproject.toml --quiet --upgrade --extra train --extra parquet --extra dev --universal --python-version 3.14 --no-header --no-annotate -o requirements.lock
