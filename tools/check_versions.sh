#!/usr/bin/env bash
# Tests the wheel in dist/ with the oldest NumPy, PyTorch and JAX that plica claims, and the newest.
# $PYTHON must be one that the wheel and those oldest releases serve, such as 3.12.
set -euo pipefail
cd "$(dirname "$0")/.."

check() {
  local folder=build/versions/$1
  uv venv --quiet --clear --python "$2" "$folder"
  uv pip install --quiet --python "$folder" --group test dist/*.whl "${@:3}"
  uv pip list --quiet --python "$folder" | grep -E '^(numpy|torch|jax) '
  "$folder/bin/python" -m pytest -q -n auto -k "not metal" \
    tests/python/*/test_{catalogue,compiler,distributions,drop_in,foreign_arrays,jax,jax_drop_in}.py \
    tests/python/*/test_{numpy_input,other_arrays,stored,tensors,tracing}.py
}

status=0
check oldest "${PYTHON:-python3}" numpy==2.0.0 torch==2.10.0 jax==0.6.0 || status=1
check newest "${NEWEST_PYTHON:-${PYTHON:-python3}}" || status=1
exit $status
