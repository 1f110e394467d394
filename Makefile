PYTHON ?= python3
BIN := .venv/bin
DEMO := examples/synthetic_stores.csv

.PHONY: demo test lint bench wheel-check arm-check windows-check
.PRECIOUS: .venv/has-%

demo: .venv/has-comoment
	$(BIN)/comoment regress $(DEMO) -y units -x price,ads,channel
	$(BIN)/comoment cca $(DEMO) -x price,ads,staff -y units,visits,rating

test: .venv/has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# JOBS is a regular expression that picks rows of the speed table.
bench: .venv/has-bench .venv/has-spark
	$(BIN)/python benchmarks/accuracy.py
	$(BIN)/python benchmarks/speed.py '$(JOBS)'
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/cca_resampling.py
	$(BIN)/python benchmarks/spark.py

wheel-check arm-check windows-check:
	PYTHON=$(PYTHON) bash .ci/check-$(@:-check=)

.venv/has-comoment: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: .venv/has-comoment
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
