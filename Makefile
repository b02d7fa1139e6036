PYTHON ?= python3
BIN := .venv/bin
ifeq ($(OS),Windows_NT)
BIN := .venv/Scripts
endif

.PHONY: run test lint real-model-test live-test snapshots benchmarks wheel

run: .venv/.run
	@$(BIN)/amph-tui $(ARGS)

# The gateway's tests run the real SDKs and frameworks, which get an environment of their own.
test: .venv/.dev
	$(BIN)/python -c 'from benchmarks import peers; peers.python("frameworks")'
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Downloads SmolLM2-135M-Instruct (270 MB).
real-model-test: .venv/.dev
	$(BIN)/pytest -q -m real_model

# Calls the providers whose keys are set, and costs money.
live-test: .venv/.dev
	$(BIN)/pytest -q -m live tests/providers/test_core.py $(ARGS)

snapshots: .venv/.dev
	$(BIN)/pytest -q tests/console --snapshot-update

benchmarks: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

wheel: .venv/.dev
	$(BIN)/python -m hatchling build -t wheel

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("amph-tui needs Python 3.11 or newer: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing into .venv; this takes a minute, once."
	@$(BIN)/python -m pip install -q -e '.[local]' || { \
		echo "The local model does not install here, so it is left out."; $(BIN)/python -m pip install -q -e .; }
	@touch $@

.venv/.dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e '.[dev,local,otel,fleet]'
	@touch $@ .venv/.run
