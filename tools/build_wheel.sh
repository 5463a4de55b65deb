#!/usr/bin/env bash
# Builds an sdist, and from it a manylinux wheel with the CUDA back end, in dist/.
# The wheel serves the Python that $PYTHON names, and from 3.12 on every later one too.
set -euo pipefail
cd "$(dirname "$0")/.."

CUDAARCHS=${CUDAARCHS:-$(sed -n 's/^environment.CUDAARCHS = "\(.*\)"/\1/p' pyproject.toml)}
export CUDAARCHS
rm -rf dist build/wheel
uv build --python "${PYTHON:-python3}" --out-dir build/wheel -C cmake.define.PLICA_CUDA=ON
auditwheel repair --wheel-dir dist build/wheel/*.whl
cp build/wheel/*.tar.gz dist

uv venv --quiet --python "${PYTHON:-python3}" build/wheel/bare
uv pip install --quiet --python build/wheel/bare --only-binary :all: dist/*.whl
env PATH= build/wheel/bare/bin/python -I -m plica check
