#!/usr/bin/env bash
# tools/sanitize.sh address|thread|fuzz [seconds]
# Runs the C++ tests under clang's sanitizers, or fuzzes the argument checks and the planning.
set -euo pipefail
cd "$(dirname "$0")/.."

checks=address,undefined,fuzzer-no-link
[[ $1 == thread ]] && checks=thread
folder=build/${checks%%,*}
flags="-O1 -gline-tables-only -fsanitize=$checks -fno-sanitize-recover=all"
cmake -S . -B "$folder" -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS_RELEASE="$flags" \
  -DPLICA_CUDA=OFF -DPLICA_TESTS=ON

if [[ $1 == fuzz ]]; then
  cmake --build "$folder" --target plica
  clang++ -std=c++20 $flags -fsanitize=fuzzer -Iinclude tests/cpp/fuzz.cpp "$folder/libplica.a" -o "$folder/fuzz"
  "$folder/fuzz" -seed=1 -timeout=5 -max_total_time="${2:-300}" -artifact_prefix="$folder/"
else
  cmake --build "$folder"
  "$folder/tests/cpp/plica_tests"
fi
