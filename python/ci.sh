#!/usr/bin/env bash
# Installs the package in a fresh virtual environment outside the checkout, and lints and tests the Python code.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python3 -m venv "$work/venv"
export PATH=$work/venv/bin:$PATH TREEFOLD_TUNINGS=$work/tunings
pip install -q --no-compile -r python/requirements-dev.txt

# The dev profile, whose dependencies the Rust tests have built already.
MATURIN_PEP517_ARGS="--locked --profile dev" pip install -q --no-build-isolation ./python

ruff check .
ruff format --check .
mypy python/treefold
mypy benches/python scripts/*.py python/benches
pytest -q -p no:cacheprovider python/tests
