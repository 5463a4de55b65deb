#!/usr/bin/env bash
# Installs the library that `make test` built, and builds the C++ and CUDA examples against it.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake --install build/make --component library --prefix build/prefix >/dev/null
cmake -S examples/cpp -B build/examples -G Ninja -DCMAKE_PREFIX_PATH="$PWD/build/prefix" -DEXAMPLES_CUDA=ON
cmake --build build/examples
build/examples/patches
build/examples/own_loop
build/examples/stream

# A shared library exports what the archive leaves visible. That must be in the public headers.
readelf -sWC build/prefix/lib*/libplica.a |
  awk '$5 == "GLOBAL" && $6 == "DEFAULT" && $7 != "UND" { print $8 }' |
  sed -E 's/(\[abi.*|\(.*)//; s/.*:://' | sort -u |
  while read -r name; do
    grep -qw "$name" include/plica/*.h || { echo "$name is exported, but not public" >&2; exit 1; }
  done
