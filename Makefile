# Each target sets up what it needs in .venv. Only Python 3.14+ and Rust must be installed.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
export PATH := $(VENV)/bin:$(PATH)
export VIRTUAL_ENV := $(VENV)
export PYO3_PYTHON := $(VENV)/bin/python

.PHONY: build demo test test-sdist lint docs bench bench-wide format

$(VENV)/base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet "maturin>=1.17,<2"
	touch $@

# A dependency group of pyproject.toml.
$(VENV)/group-%: $(VENV)/base
	$(VENV)/bin/python -m pip install --quiet --group $*
	$(VENV)/bin/python -m pip install --quiet --no-deps pyclustertend
	touch $@

build: $(VENV)/base
	$(VENV)/bin/maturin develop --release --quiet

demo: build
	$(VENV)/bin/python examples/demo.py

lint: build $(VENV)/group-dev
	cargo fmt --check
	cargo clippy --all-targets --features python -- -D warnings
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/ruff check
	$(VENV)/bin/mypy
	$(VENV)/bin/python -m mypy.stubtest --mypy-config-file pyproject.toml clusval_rs._clusval_rs
	$(VENV)/bin/mkdocs build --quiet

test: lint
	cargo test
	$(VENV)/bin/pytest

test-sdist: $(VENV)/base
	rm -rf .venv-sdist
	$(PYTHON) -m venv .venv-sdist
	$(VENV)/bin/maturin sdist --out .venv-sdist/dist
	env -u PYO3_PYTHON -u VIRTUAL_ENV .venv-sdist/bin/python -m pip install --quiet .venv-sdist/dist/*.tar.gz
	.venv-sdist/bin/python examples/demo.py

# These two variables pin OpenBLAS to an old kernel, which would slow the peers.
bench: build $(VENV)/group-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(VENV)/bin/python benches/run.py $(ARGS)

# Every index and function on many kinds of input.
bench-wide: build $(VENV)/group-bench
	cd benches && env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(VENV)/bin/python -m wide $(ARGS)

docs: build $(VENV)/group-dev
	$(VENV)/bin/python docs/make_indices.py
	$(VENV)/bin/mkdocs build

format: $(VENV)/group-dev
	cargo fmt
	$(VENV)/bin/ruff check --fix-only
	$(VENV)/bin/ruff format
