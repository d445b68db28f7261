PYTHON ?= $(shell for v in 3.11 3.12 3.13 3; do python$$v -c "import sys; print(sys.executable)" 2>/dev/null && break; done)
VENV ?= .venv
# Empty, for the newest libraries that pyproject.toml allows.
CONSTRAINTS ?= constraints.txt

.PHONY: run test lint bindings which-python

run: $(VENV)/installed
	$(VENV)/bin/squeezedet run

test: $(VENV)/installed
	$(VENV)/bin/pytest

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# After a change to the schema. flatc is in conda-forge's `flatbuffers`.
bindings:
	flatc --python --gen-object-api --gen-onefile -o compress/lite compress/lite/metadata.fbs

which-python:
	@echo $(PYTHON)

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet $(addprefix --constraint ,$(CONSTRAINTS)) --editable ".[dev]"
	touch $@
