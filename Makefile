# Needs only Python 3.11 or later. Everything is installed into .venv.
PYTHON ?= python3
BIN := .venv/bin
# The pins have no wheels for a Python newer than they are, which gets the latest versions instead.
PINS = $(shell $(BIN)/python -c 'import sys; sys.version_info < (3, 16) and print("--constraint constraints.txt")')
INSTALL = $(BIN)/python -m pip install --quiet $(PINS)

.PHONY: demo test lint docs benchmark

demo: .venv/.core
	$(BIN)/dcfsim run dynamic-wifi --agent epsilon-greedy
	$(BIN)/dcfsim compare dynamic-wifi

test: .venv/.core .venv/.test
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

lint: .venv/.core .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: .venv/.core .venv/.test
	$(BIN)/python docs/api_reference.py

benchmark: .venv/.core .venv/.test
	$(BIN)/python benchmarks/interfaces.py $(PARTS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("dcfsim needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# Even an editable install copies the scenarios, so a change to one installs again.
.venv/.core: pyproject.toml constraints.txt scenarios $(wildcard scenarios/*.toml) | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.test .venv/.lint: .venv/.%: pyproject.toml constraints.txt | .venv/.core
	$(INSTALL) --editable '.[$*]'
	@touch $@
