PYTHON ?= $(shell for name in python3.11 python3.12 python3; do \
	$$name -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 13))' 2>/dev/null \
	&& echo $$name && break; done)
BIN := .venv/bin
PACKAGES := cli messages models ops stream training web
# Many tests wait for servers, so four run at once. torch's threads would spin against each other.
PYTEST := -P -m pytest --numprocesses 4 --dist loadfile --no-loadscope-reorder
test quick lowest: export OMP_NUM_THREADS = 1
# The tests start Python hundreds of times, and each would compile the same modules.
test quick lowest: export PYTHONDONTWRITEBYTECODE =

.PHONY: demo test quick lowest lint bench soak backlog schemas

demo: .venv/.base
	@exec $(BIN)/madstream up --demo

test: .venv/.dev
	$(BIN)/python $(PYTEST)

# Those that need no server and no training.
quick: .venv/.dev
	$(BIN)/python -P -m pytest --numprocesses 2 -m 'not slow'

# The tests again, with every dependency at the low end of its range.
lowest: .venv/.dev
	$(BIN)/uv venv --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --python .venv/lowest --resolution lowest-direct --editable '.[dev]'
	.venv/lowest/bin/python $(PYTEST) --ignore tests/test_install.py

# mypy and the import linter find the folders under their installed name through this link.
lint: .venv/.dev
	@mkdir -p .venv/link && ln -sfn "$(CURDIR)" .venv/link/madstream
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	MYPYPATH=.venv/link $(BIN)/mypy $(PACKAGES:%=-p madstream.%) -p benchmarks
	PYTHONPATH=.venv/link $(BIN)/lint-imports

bench: .venv/.dev
	$(if $(DATA),,$(error name the folder of the corpora: make bench DATA=DIR))
	$(BIN)/python -m benchmarks --data "$(DATA)"

soak: .venv/.dev
	$(BIN)/python -m benchmarks.soak
	$(BIN)/python -m benchmarks.soak --brokers 3

backlog: .venv/.dev
	$(BIN)/python -m benchmarks.backlog

schemas: .venv/.base
	$(BIN)/python -m madstream.messages.schemas docs/schemas

$(BIN)/pip:
	$(if $(PYTHON),,$(error madstream needs Python 3.11 or 3.12: install one, or name it with PYTHON=PATH))
	$(if $(shell $(PYTHON) -c 'import ensurepip; print(1)' 2>/dev/null),,\
		$(error Python has no venv module: install it, as with `sudo apt install python3-venv`))
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	@touch $@ .venv/.base
