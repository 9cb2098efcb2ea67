PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run setup ui test lint bench gpu

run: .venv/installed
	$(BIN)/fsl run $(if $(DATASET),--dataset "$$DATASET") $(if $(IMAGES),--images "$$IMAGES") \
		$(foreach name,$(RECIPE),--recipe $(name))

setup: .venv/installed-dev

ui: .venv/installed
	$(BIN)/fsl ui

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(if $(DATA),--data "$$DATA") $(ONLY)

gpu: .venv/installed-dev
	$(BIN)/pytest tests/test_gpu.py
	$(BIN)/python -m benchmarks.gpu $(if $(DATA),--data "$$DATA") $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	test ! -e .git || $(BIN)/python -c "from pipelines.project.versioning import start_empty; start_empty()"
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) ".[dev,s3,ray]"
	touch $@
