TARGET ?= validate
TIME ?= 60s
# The first of these that runs. DaCe 1 needs Python 3.12 or older.
PYTHONS := $(if $(filter 1.%,$(DACE)),,$(shell cat .python-version) 3.13) 3.12 3.11
PYTHON ?= $(shell for v in $(PYTHONS); do python$$v -c '' 2>/dev/null && echo python$$v && break; done)

# DACE= names a release or a checkout. Each gets an environment of its own, where DaCe's pins are lifted.
ifeq ($(DACE),)
VENV := .venv
PINS := cat constraints.txt
else
VENV := .venv-dace-$(shell printf %s "$(DACE)" | tr -c 'A-Za-z0-9.' _)
PINS := sed '/^\# DaCe/,$$d' constraints.txt
DACE_PATH := $(patsubst ~/%,$(HOME)/%,$(DACE))
DACE_RELEASE = $(if $(findstring /,$(DACE)),$(error DACE=$(DACE) is no folder),"dace==$(DACE)")
DACE_REQUIREMENT := $(if $(shell test -d "$(DACE_PATH)" && echo checkout),-e "$(DACE_PATH)",$(DACE_RELEASE))
# Findings belong to one version of the compiler.
WORK := --work $(patsubst .venv%,.covfuzz%,$(VENV))
endif
BIN := $(VENV)/bin
# Compilers iterate over sets of strings, so a replay needs the hash seed that the campaign had.
export PYTHONHASHSEED ?= 0
READY := $(VENV)/.ready
# These targets need an extra of their own name.
TARGET_EXTRAS := bufferize opencl
EXTRAS := $(TARGET_EXTRAS) cluster
COMMA := ,
NAMED := $(subst $(COMMA), ,$(TARGET))
NEEDED := $(if $(filter all,$(NAMED)),$(TARGET_EXTRAS),$(filter $(TARGET_EXTRAS),$(NAMED)))
NEEDED += $(if $(findstring --cluster,$(ARGS)),cluster)
TESTED := $(READY) $(if $(DACE),,$(EXTRAS:%=$(READY)-%))

.NOTPARALLEL:
.PHONY: help setup fuzz replay test bench lint

help: ## List the commands
	@sed -n 's/^\([a-z]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 14

setup: $(READY) ## Create the environment. DACE=1.0.2 or DACE=../dace picks another DaCe

$(READY): pyproject.toml constraints.txt .python-version
	$(if $(PYTHON),,$(error found no Python of version $(PYTHONS): install one, or name it with PYTHON=))
	$(PYTHON) -m venv --clear $(VENV)
	$(PINS) > $(VENV)/constraints.txt
	$(BIN)/python -m pip install --quiet -c $(VENV)/constraints.txt -e '.[dev]' $(DACE_REQUIREMENT)
	@# The tests read only its grammar, and it pins an older Lark.
	$(BIN)/python -m pip install --quiet --no-deps gdtoolkit==4.5.0
	$(BIN)/python -m compileall -q covfuzz
	@touch $@

$(READY)-%: $(READY)
	$(BIN)/python -m pip install --quiet -c $(VENV)/constraints.txt -e '.[$*]'
	@touch $@

fuzz: $(READY) $(NEEDED:%=$(READY)-%) ## Fuzz TARGET=validate (or dace, all, a,b) for TIME=60s, with JOBS= and ARGS=
	@exec $(BIN)/covfuzz fuzz "$(TARGET)" --time $(TIME) $(WORK) $(if $(JOBS),--jobs $(JOBS)) $(ARGS)

replay: $(TESTED) ## Replay the corpus and the regressions of every target
	$(BIN)/pytest tests/test_corpus.py $(ARGS)

test: $(TESTED) ## Run the tests, the replay among them
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile $(ARGS)

bench: $(READY) $(EXTRAS:%=$(READY)-%) $(READY)-bench ## Measure every figure over three seeds, in hours. ARGS=--quick takes minutes
	$(BIN)/python benchmarks/run.py $(ARGS)

lint: $(READY) ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
