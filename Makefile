PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench wheel same-numbers differential

demo: .venv/installed
	$(BIN)/regretlab run quickstart

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench ARGS="ranking --letor S1.txt"
bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

# Installs regretlab into a new environment outside the checkout, and tries it there.
wheel: .venv/installed-dev
	$(BIN)/python .ci/try_wheel.py

same-numbers: .venv/installed
	$(BIN)/python .ci/same_numbers.py

# Compares generated learners in Python and with --compile. ARGS is their number, and the first seed.
differential: .venv/installed-dev
	$(BIN)/python -m tests.simulator.generated_learners $(or $(ARGS),500)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/installed
