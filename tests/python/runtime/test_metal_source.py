"""The shader's text, and the builds that stand in for a Mac."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import metal_lint
import plica
import reference
import simulator
from arrays import assert_same_bits
from devices import Metal
from plica._catalogue import OPERATORS

FIXED = plica.metal.source().partition(simulator.WRITTEN)[0]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="stands in for a Mac")


def test_the_source_is_whole_and_keeps_to_the_dialect():
    source = plica.metal.source()
    assert '#include "' not in source
    assert metal_lint.findings(source) == []


@pytest.mark.parametrize(
    ("violation", "finding"),
    [
        ("float f(float x) { return x * 0.1; }", "double"),
        ("long long f() { return 1; }", "double"),
        ("float f(const float* x) { return *x; }", "without an address space"),
        ("void f(FloatPair& x) { x.low = 0; }", "without an address space"),
        (
            "int f(device float* x) { return *reinterpret_cast<int*>(x); }",
            "without an address space",
        ),
        ("void f(device float* x) { thread float* y = x; }", "cannot initialize"),
        ("int f(constant const Divider<int>& d) { return d.divide(1); }", "member call"),
        ("int f() { auto g = [] { return 1; }; return g(); }", "lambda"),
        ("struct More : FloatPair {};", "base class"),
        ("int f() { if constexpr (true) return 1; }", "C++17"),
        ("int f() { static int n; return n; }", "static local"),
        ("int f() { int vertex = 1; return vertex; }", "reserved"),
        ("void f() { goto end; end:; }", "goto"),
        ("// \N{GREEK SMALL LETTER PSI}", "ASCII"),
    ],
)
def test_a_planted_violation_fails_the_lint(violation, finding):
    assert finding in " ".join(metal_lint.findings(f"{FIXED}\n{violation}\n"))


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_float64_is_refused_by_name(dtype):
    with pytest.raises(TypeError, match=rf"dtype {dtype.__name__};.* Metal has no float64"):
        Metal().launches("unfold_backward", np.ones((2, 2), dtype), [3], 0, 2, 1, np.ones(3, dtype))


@pytest.mark.parametrize("dtype", ["?", "B", "H", "I", "L", "e", "f"])
def test_kernels_with_64_bit_indices(rng, dtype):
    window = [2, 5], [1, 1], [2**40, 0], [2**40, 1]
    x = rng.integers(0, 9, (2, 3, 9)).astype(dtype)
    columns = Metal().call(plica.unfold, x, *window)
    assert_same_bits(columns, reference.unfold(x, *window))
    for cols in (columns, np.asfortranarray(columns)):
        assert_same_bits(
            Metal().call(plica.fold, cols, (3, 9), *window, dtype=dtype),
            reference.fold(columns, (3, 9), *window),
        )


@pytest.mark.parametrize(
    ("name", "arguments", "dtype"), [("triu", [7], "B"), ("lgamma", [], "f"), ("lgamma", [], "e")]
)
def test_past_2_to_the_32_elements_takes_several_launches(tmp_path, name, arguments, dtype):
    """Plays the first and last threads of each launch, on arrays that are holes in a file."""
    count = (2**35 + 48) // np.dtype(dtype).itemsize
    x, out = (np.memmap(tmp_path / each, dtype, "w+", shape=(1, count)) for each in "xy")
    device = Metal()
    launches, starts = device.launches(name, x, *arguments, out)
    most = 2**27 if dtype == "f" else 2**30
    assert [launch.threads for launch in launches] == [most] * (2**31 // most) + [3]
    per_thread = 16 // x.itemsize
    for number, launch in enumerate(launches):
        for thread in (1, launch.threads - 1):
            first = (number * most + thread) * per_thread
            mine, theirs = (each[0, first : first + per_thread] for each in (x, out))
            mine[:] = 3 + np.arange(per_thread)
            device.play(launch, starts, range(thread, thread + 1))
            assert_same_bits(theirs, mine if name == "triu" else plica.lgamma(mine))


def test_dearer_work_takes_shorter_launches_or_is_refused():
    def threads(name, shape):
        x = np.broadcast_to(np.float32(0.5), shape)
        arguments = OPERATORS[name].arguments(inputs=[x] * OPERATORS[name].arity)
        return [launch.threads for launch in Metal().launches(name, *arguments, None)[0]]

    assert threads("lbeta", 2**22) == [2**22]
    assert threads("betainc", 2**22) == [2**20] * 4
    with pytest.raises(RuntimeError, match="until the system ended it"):
        threads("dirichlet_kl", 2**22)


@on_linux
def test_the_kernels_are_clean_under_the_address_sanitizer():
    runtime = [
        subprocess.check_output(["c++", f"-print-file-name={name}.so"], text=True).strip()
        for name in ("libasan", "libstdc++")
    ]
    environment = {
        "LD_PRELOAD": " ".join(runtime),
        "ASAN_OPTIONS": "detect_leaks=0",
        "PLICA_TEST_EXAMPLES": "40",
    }
    names = "gamma/test_gamma_arrays.py", "triangle/test_triangle.py", "window/test_window.py"
    files = [Path(__file__).parents[1] / name for name in names]
    chosen = "metal and not large and not many"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qxs",
        "-p",
        "no:cacheprovider",
        "-k",
        chosen,
        *files,
    ]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[:3000]
