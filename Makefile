PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
# Empty, for the newest libraries that pyproject.toml allows.
CONSTRAINTS ?= constraints.txt

.PHONY: run test lint bindings

run: $(VENV)/installed
	$(VENV)/bin/squeezedet run

test: $(VENV)/installed
	$(VENV)/bin/pytest --numprocesses=2 --dist=worksteal

lint: $(VENV)/installed
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# After a change to the schema. flatc is in conda-forge's `flatbuffers`.
bindings:
	flatc --python --gen-object-api --gen-onefile -o compress/lite compress/lite/metadata.fbs

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet $(addprefix --constraint ,$(CONSTRAINTS)) --editable ".[dev]"
	touch $@
