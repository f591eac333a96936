# Each target sets up what it needs in .venv. That takes Python 3.11 or later and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
PACKAGES := formats rules migrate
DECLARATIONS := $(shell find formats -name '*.pxd')

.PHONY: demo test setup docs intrinsics libnvvm benchmark programs fuzz clean

# audit ends with 1 when it finds something to change.
demo: setup
	$(BIN)/bcmigrate audit corpus/bitcode || test $$? = 1
	$(BIN)/bcmigrate upgrade corpus/bitcode --out-dir scratch/demo --verify
	$(BIN)/bcmigrate audit scratch/demo

test: setup .venv/dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -ra -n auto

setup: .venv/compiled
	@$(BIN)/python -m compileall -q $(abspath $(PACKAGES))

docs: setup
	$(BIN)/python docs/make_rules_page.py > docs/rules.md

intrinsics: setup
	$(BIN)/python tools/make_intrinsics.py
	$(BIN)/python -m tools.make_upgrades

libnvvm: setup
	$(BIN)/python -m tools.make_libnvvm

benchmark: setup .venv/dev-tools
	$(BIN)/python -m tests.benchmarks

programs: setup .venv/dev-tools
	$(BIN)/python -m tests.programs

fuzz: setup .venv/dev-tools
	tests/fuzz/run.sh

clean:
	rm -rf .venv build dist scratch *.egg-info
	find formats -name '*.so' -delete

# The script that an older pip writes imports `re`, which takes a tenth of a short run.
$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'pip>=25.2'

.venv/compiled: pyproject.toml setup.py $(DECLARATIONS) $(DECLARATIONS:.pxd=.py) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/dev-tools: pyproject.toml | .venv/compiled
	$(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['dependency-groups']['dev'], sep='\n')" > $@.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $@.txt
	touch $@
