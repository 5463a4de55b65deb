#!/usr/bin/env bash
# Builds the library for arm64 macOS on any machine, with the ziglang package.
set -euo pipefail
cd "$(dirname "$0")/.."

zig="$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig"
cmake -S . -B build/macos -G Ninja -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 \
  -DCMAKE_CXX_COMPILER="$zig;c++;-target;aarch64-macos" -DCMAKE_INSTALL_NAME_TOOL=true \
  -DPLICA_CUDA=OFF -DBUILD_SHARED_LIBS=ON
cmake --build build/macos
