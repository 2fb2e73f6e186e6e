# Every target works on a fresh clone: the first one creates .venv and installs into it.
PYTHON ?= python3
VENV ?= .venv
PY := $(VENV)/bin/python

ARCH_FILE ?= arch/qv100.yaml
WORKLOAD ?= workloads/resnet18.yaml

# `make bench` fails if a benchmark takes this many times as long as in the saved run.
SLOWDOWN ?= 1.3
SAVED_RUN := .benchmarks/saved.json
BENCH := $(PY) -m pytest bench --benchmark-columns=min,median,max,rounds

.PHONY: run test lint bench bench-save validate accuracy ptx

run: $(VENV)/.installed
	$(PY) -m des_sim run $(ARCH_FILE) $(WORKLOAD) $(ARGS)

test: $(VENV)/.installed-dev
	$(PY) -m pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile $(ARGS)

lint: $(VENV)/.installed-dev
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy --strict des_sim
	$(VENV)/bin/lint-imports

ifeq ($(wildcard $(SAVED_RUN)),)
bench: bench-save
else
bench: $(VENV)/.installed-dev
	$(BENCH) --saved-run=$(SAVED_RUN) --allowed-slowdown=$(SLOWDOWN) $(ARGS)
endif

# Times mean nothing on another machine, so each checkout saves a run of its own.
bench-save: $(VENV)/.installed-dev
	@mkdir -p .benchmarks
	$(BENCH) --benchmark-json=$(SAVED_RUN).new $(ARGS)
	@mv $(SAVED_RUN).new $(SAVED_RUN)
	@echo "Saved. From now on, make bench compares with this run."

validate: $(VENV)/.installed-dev
	PYTHONPATH=tests $(PY) bench/validate.py

accuracy: $(VENV)/.installed
	PYTHONPATH=tests $(PY) bench/accuracy.py

# The examples' PTX is committed, so that they run without a compiler. It names files, not folders.
ptx:
	for cu in workloads/cuda/*.cu; do \
		nvcc -std=c++17 -arch=sm_80 -lineinfo -ptx -o $${cu%.cu}.ptx $$cu && \
		sed -i.old -E '/\.file/s|"[^"]*/|"|' $${cu%.cu}.ptx && rm $${cu%.cu}.ptx.old || exit 1; \
	done

# pip is the last thing that venv creates, so an attempt that failed part-way is made again.
$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "des_sim needs Python 3.11 or later, but $(PYTHON) gives: $$($(PYTHON) --version 2>&1)" >&2; \
		echo "Name another, as in: make PYTHON=python3.12 $(MAKECMDGOALS)" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(VENV)/bin/pip
	$(PY) -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(VENV)/bin/pip
	$(PY) -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(VENV)/.installed
