PYTHON ?= python3
BIN := .venv/bin
OFFICIAL := .venv-official

.PHONY: install demo test lint test-official benchmarks

install: .venv/.installed

.venv/.installed: setup.py $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable '.[tests,lint]'
	$(BIN)/mmgauss setup
	touch $@

demo: install
	$(BIN)/mmgauss demo

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmarks: install
	$(BIN)/python -m pip install --requirement requirements/benchmarks.txt
	$(BIN)/python -m benchmarks --write

# The plugin's tests on the official line of OpenMMLab, whose mmcv comes built from conda-forge. Needs micromamba.
test-official: $(OFFICIAL)/.installed
	$(OFFICIAL)/bin/python -m pytest tests/plugin

$(OFFICIAL)/.installed: setup.py $(wildcard requirements/*.txt)
	micromamba create --yes --quiet --prefix $(abspath $(OFFICIAL)) --channel conda-forge python=3.11 mmcv=2.0.1 pip
	$(OFFICIAL)/bin/python -m pip install --editable '.[tests]' mmdet==3.1.0 mmrotate==1.0.0rc1 'numpy<2' 'setuptools<80'
	# That MMRotate imports a name that Python 3.10 removed.
	echo 'import collections.abc; collections.Sequence = collections.abc.Sequence' \
		> $(OFFICIAL)/lib/python3.11/site-packages/collections_sequence.pth
	touch $@
