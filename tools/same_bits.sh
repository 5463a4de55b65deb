#!/usr/bin/env bash
# tools/same_bits.sh clang|neon [pytest's arguments]
# Another build must pass the library's tests, and give the installed build's bits.
source "$(dirname "$0")/other_build.sh"

# Debian's Python for Arm, with what the tests import. Needs mmdebstrap, qemu-user and a cross compiler.
make_arm_python() {
  local root=$PWD/build/arm64
  other_python=$root/python
  [[ -x $other_python ]] && return
  mmdebstrap --quiet --variant=extract --arch=arm64 --skip=check/qemu \
    --include=python3,libpython3-dev,libstdc++6 bookworm "$root"
  uv pip install --quiet --target "$root/usr/lib/python3/dist-packages" --python-version 3.11 \
    --python-platform aarch64-manylinux_2_28 --only-binary :all: \
    gmpy2 hypothesis ml_dtypes mpmath nanobind numpy pytest pytest-xdist
  cat >"$other_python" <<END
#!/bin/sh
PYTHONHOME=$root/usr exec qemu-aarch64 -cpu neoverse-n1 -L $root -0 $other_python $root/usr/bin/python3 "\$@"
END
  chmod +x "$other_python"
}

case ${1:-} in
  clang)
    other_python=python
    selection="not metal"
    build clang -DCMAKE_CXX_COMPILER=clang++
    ;;
  neon)
    make_arm_python
    # Those left out load code compiled for this machine, do not depend on the processor, or start
    # threads after a fork, which crashes qemu.
    selection="not metal and not slice_of_the_sweep and not generator and not forked"
    build neon -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
      -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
      -DCMAKE_CXX_FLAGS="-idirafter $PWD/build/arm64/usr/include" \
      -DCMAKE_CROSSCOMPILING_EMULATOR="env;QEMU_LD_PREFIX=$PWD/build/arm64;qemu-aarch64" \
      -DPython_EXECUTABLE="$other_python" \
      -DPython_INCLUDE_DIR="$PWD/build/arm64/usr/include/python3.11" \
      -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON -DFETCHCONTENT_SOURCE_DIR_GTEST=/usr/src/googletest
    ;;
  *)
    echo "usage: $0 clang|neon" >&2
    exit 2
    ;;
esac

export PYTHONPATH=tests/python/support
expected=$(python tests/python/sweeps/digest.py)
export PYTHONPATH=$folder/site:$PYTHONPATH
got=$($other_python tests/python/sweeps/digest.py)
printf 'installed: %s\n%9s: %s\n' "$expected" "$1" "$got"
[[ ${got#* } == "${expected#* }" ]]
ctest --test-dir "$folder" --output-on-failure
$other_python -m pytest -n auto -m "not large and not measures_memory" -k "$selection" \
  "${library_tests[@]}" "${@:2}"
