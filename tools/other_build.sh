# Sourced by the scripts that test a build other than the installed one. They follow `make test`.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH=$PWD/.venv/bin:$PATH

# build NAME [CMake's arguments]: the C++ tests in $folder, and the Python package in $folder/site.
build() {
  folder=$PWD/build/$1
  cmake -S . -B "$folder" -G Ninja --log-level WARNING -DPLICA_CUDA=OFF -DPLICA_TESTS=ON \
    -DPLICA_PYTHON=ON -DPython_EXECUTABLE="$(command -v python)" "${@:2}"
  cmake --build "$folder"
  mkdir -p "$folder/site"
  cp -r python/plica "$folder/site"
  cmake --install "$folder" --component python --prefix "$folder/site"
}

# The tests of the library itself, which need no package beyond NumPy.
library_tests=(tests/python/*/test_{gamma_accuracy,gamma_arrays,gamma_function,general_windows,hostile,large}.py
  tests/python/*/test_{likelihood,copy_kernels,numpy_input,packing,refusals,runtime,triangle,window}.py)
