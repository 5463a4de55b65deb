#!/usr/bin/env bash
# tools/sanitize.sh address|thread [pytest's arguments]: the suites under g++'s sanitizers.
# tools/sanitize.sh fuzz [seconds]: libFuzzer on the argument checks and the planning.
source "$(dirname "$0")/other_build.sh"

# Python is not built with the sanitizer, so its runtime has to be loaded first.
run_suites() {
  "$folder/tests/cpp/plica_tests"
  LD_PRELOAD="$(g++ -print-file-name="$1") $(g++ -print-file-name=libstdc++.so)" \
    PYTHONPATH=$folder/site python -m pytest -n auto -m "not large and not measures_memory" "${@:2}"
}

case ${1:-} in
  address)
    build address -DPLICA_SANITIZE=address,undefined
    # CPython leaks at exit. `make test` has the Metal kernels under the sanitizer.
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
      run_suites libasan.so -k "not metal and not generator" "${@:2}"
    ;;
  thread)
    build thread -DPLICA_SANITIZE=thread
    # PyTorch's OpenMP is not instrumented, so all work on its threads would look like a race.
    TSAN_OPTIONS="halt_on_error=1 die_after_fork=0" OPENBLAS_NUM_THREADS=1 \
      run_suites libtsan.so -k "not metal and not generator and not bounds" "${library_tests[@]}" "${@:2}"
    ;;
  fuzz)
    cmake -S . -B build/fuzz -G Ninja --log-level WARNING -DCMAKE_CXX_COMPILER=clang++ \
      -DPLICA_CUDA=OFF -DPLICA_TESTS=ON -DPLICA_SANITIZE=address,undefined,fuzzer-no-link
    cmake --build build/fuzz --target plica_fuzz
    build/fuzz/tests/cpp/plica_fuzz -seed=1 -timeout=5 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
      -len_control=0 -max_len=64 -max_total_time="${2:-300}" -artifact_prefix=build/fuzz/
    ;;
  *)
    echo "usage: $0 address|thread|fuzz" >&2
    exit 2
    ;;
esac
