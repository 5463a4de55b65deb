#!/usr/bin/env bash
# Compiles the library for arm64 macOS on any machine, with the ziglang package.
set -euo pipefail
cd "$(dirname "$0")/.."

# Clang reads this. The vector kernels ask for -O3 and forced inlining, which take minutes.
export CCC_OVERRIDE_OPTIONS="# O0 +-Xclang +-disable-llvm-passes"
# With -c, CMake's first probe links nothing, for which zig would build its C++ library.
zig="$(python -c 'import ziglang; print(ziglang.__path__[0])')/zig"
cmake -S . -B build/macos -G Ninja -DCMAKE_SYSTEM_NAME=Darwin -DCMAKE_SYSTEM_PROCESSOR=arm64 \
  -DCMAKE_CXX_COMPILER="$zig;c++;-target;aarch64-macos" -DCMAKE_INSTALL_NAME_TOOL=true \
  -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_CXX_FLAGS_RELEASE="-O0 -g0 -fno-sanitize=all" \
  -DCMAKE_CXX_FLAGS=-c -DPLICA_CUDA=OFF
cmake --build build/macos
