PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test benchmark install

demo: install
	$(BIN)/arraysed train sweep=paper

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

benchmark: install
	$(BIN)/python benchmarks/iva.py
	$(BIN)/python benchmarks/fasst.py
	$(BIN)/python benchmarks/score.py

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
