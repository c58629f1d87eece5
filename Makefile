PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

.PHONY: demo test benchmark gpu install

demo: install
	$(BIN)/arraysed train sweep=paper

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(PYTEST)

# The quality benchmarks need data, so they run if its folders are named: SISEC=DIR SONG=DIR IMAGES=DIR
benchmark: install
	for name in iva neural_iva fasst training simulate commands calls score scaling faults; do \
		printf '\n# %s\n' $$name; $(BIN)/python benchmarks/$$name.py || exit; \
	done
	$(if $(and $(SISEC),$(SONG)),$(BIN)/python benchmarks/fasst_quality.py "$(SISEC)" "$(SONG)")
	$(if $(IMAGES),$(BIN)/python benchmarks/separation_quality.py "$(IMAGES)")

# The tests, a real training run and the benchmarks. A failure in one does not cost the others their turn.
gpu: install
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit('torch sees no CUDA device')"
	status=0; \
	$(PYTEST) || status=1; \
	$(BIN)/arraysed train regime=best trainer.accelerator=gpu || status=1; \
	$(BIN)/python benchmarks/gpu.py || status=1; \
	exit $$status

install: .venv/installed

# Pip would compile on one core. Like pip, this passes over files that are not valid Python.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable ".[dev]"
	$(BIN)/python -m compileall -qq -j0 .venv src || true
	touch $@
