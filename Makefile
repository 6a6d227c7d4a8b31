PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# One process a core runs faster than threads that compete.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadscope

.PHONY: demo test test-integration lint benchmarks

demo: $(VENV)/.has-demo
	$(BIN)/depthwidth tradeoff "sin(x)" --box x=0:pi --eps 1e-6 -o out/demo
	$(BIN)/depthwidth build "x*y + sin(x)" --box x=-1:1 --box y=-1:1 --eps 1e-6 -o out/demo/net.onnx
	$(BIN)/depthwidth check out/demo/net.onnx
	$(BIN)/depthwidth eval out/demo/net.onnx examples/points.csv

test: $(VENV)/.has-test
	$(PYTEST)

# Needs Chromium on PATH, and a Python that Marabou has wheels for, such as 3.11.
test-integration: $(VENV)/.has-integration
	$(PYTEST) tests/integration

lint: $(VENV)/.has-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.has-benchmarks
	for script in benchmarks/[a-z]*.py; do $(BIN)/python $$script || exit; done

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
