PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint docs record

install: .venv/installed

# requirements.txt pins every version; only what each target needs is installed from it.
.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit("mortgage-assets needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --constraint requirements.txt --editable ".[dev,cluster]"
	touch $@

demo: install
	$(BIN)/mortgage demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python lint/names.py

record: .venv/installed-dev
	MORTGAGE_RECORD=1 OMP_NUM_THREADS=1 $(BIN)/pytest --quiet mortgage_assets_tests/pipeline/test_recorded.py

docs: install
	$(BIN)/python docs/generate.py
