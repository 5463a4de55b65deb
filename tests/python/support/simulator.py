"""Runs Metal shader text on the CPU: compiled as C++14, one thread after another."""

import ctypes
import fcntl
import functools
import hashlib
import os
import re
import subprocess
from pathlib import Path

import plica

SHIMS = Path(__file__).parents[2] / "metal"
BUILDS = Path(__file__).parents[3] / "build" / "metal"
WRITTEN = "// The catalogue's kernels, as"  # where the shader's fixed text ends
FLAGS = [
    *("-std=c++14", "-O1", "-march=native", "-ffp-contract=off", "-fno-strict-aliasing"),
    *("-shared", "-fPIC", "-D__METAL_VERSION__=320", f"-I{SHIMS}"),
    *("-pedantic-errors", "-Wno-attributes", "-Wno-unknown-pragmas"),
]
# The sanitizer's runtime must be in the process before code that was built with it.
SANITIZES = "asan" in os.environ.get("LD_PRELOAD", "")
if SANITIZES:
    FLAGS += ["-fsanitize=address,alignment,shift,signed-integer-overflow", "-fno-sanitize-recover"]


def instrumented(source):
    """Counts the elements that leave the first tier, and spares the long text its optimisation."""
    plain = '#pragma GCC optimize("O0")\n#pragma clang optimize off\n'
    counted = re.sub(r"in_double\([^;{]*\) \{", r"\g<0> ++in_later_tiers;", source)
    return "extern long in_later_tiers;\n" + counted.replace(WRITTEN, plain + WRITTEN)


@functools.cache
def compiled(source):
    """Raises SyntaxError, as PyTorch's compile_shader does."""
    source = instrumented(source)
    shims = [path.read_text() for path in sorted(SHIMS.iterdir())]
    digest = hashlib.sha256(repr((source, FLAGS, shims)).encode()).hexdigest()[:16]
    BUILDS.mkdir(parents=True, exist_ok=True)
    library = BUILDS / f"{digest}.so"
    with open(library.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # one test process compiles for all
        if not library.exists():
            command = ["c++", *FLAGS, SHIMS / "dispatch.cpp", "-x", "c++", "-", "-o", library]
            done = subprocess.run(command, input=source, capture_output=True, text=True)
            if done.returncode:
                raise SyntaxError(done.stderr)
    return ctypes.CDLL(str(library))


@functools.cache
def shader_with(kernel):
    """Under the sanitizer, the written kernels take minutes to compile."""
    source = plica.metal.source()
    if SANITIZES and hasattr(fixed := compiled(source.partition(WRITTEN)[0]), kernel):
        return fixed
    return compiled(source)


def dispatch(library, kernel, arguments, addresses, threads, flush=True):
    """`addresses` are those of the buffers from 1 on. `threads` is a range."""
    words = (ctypes.c_int64 * (len(arguments) // 8 + 1))()
    start = ctypes.addressof(words) + ctypes.addressof(words) % 16
    ctypes.memmove(start, arguments, len(arguments))
    pointers = ctypes.c_void_p(start), (ctypes.c_void_p * 11)(*addresses)
    library.dispatch(getattr(library, kernel), *pointers, threads.start, threads.stop, flush)
