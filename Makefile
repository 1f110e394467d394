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

# JOBS='CSV|CCA' picks rows, SEED=1 draws other shapes, and SCALE=0.001 is a trial run on tiny ones.
# CPU=avx2 or avx512 sets the kernels and OpenBLAS alike. WRITE=1 puts the tables in docs/benchmarks.md.
SEED ?= 0
SCALE ?= 1
OPENBLAS_avx2 := Haswell
OPENBLAS_avx512 := SkylakeX
OPENBLAS_baseline := Nehalem
bench: .venv/has-bench build/installed
	$(if $(CPU),COMOMENT_CPU=$(CPU) OPENBLAS_CORETYPE=$(OPENBLAS_$(CPU))) PYTHONPATH=$(CURDIR)/build/installed \
		$(BIN)/python benchmarks/run.py '$(JOBS)' --seed $(SEED) --scale $(SCALE) $(if $(WRITE),--write)

# The benchmarks time what a user installs: a checkout also looks for changed kernels at each start.
build/installed: $(shell find src -name '*.py*' -not -name '*.pyc') | .venv/has-comoment
	rm -rf $@
	$(BIN)/pip install --quiet --no-deps --target $@ .

wheel-check arm-check windows-check:
	PYTHON=$(PYTHON) bash .ci/check-$(@:-check=)

.venv/has-comoment: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-%: .venv/has-comoment
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
