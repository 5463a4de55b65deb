"""<plica/math.h> from the installed package, under each compiler with its own default flags."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import entries
import likelihoods as lk
import plica
import tails
from plica._arrays import ndarrays
from plica._catalogue import FUNCTIONS

NAMES = [name for name, each in FUNCTIONS.items() if not each.has_axis and name[0] != "_"]
NAMES = [name for name in NAMES if "_by_" not in name or name in lk.ALL]  # to compile in time
TYPES = {np.float32: "float", np.float64: "double"}
COUNT = 256
COMPILERS = {
    "gcc": ["c++", "-O1", "-fexpensive-optimizations", "-march=native", "-ffp-contract=fast"],
    "clang": [sys.executable, "-m", "ziglang", "clang", "-O1", "-march=native"],
}
WARNINGS = ["-Wall", "-Wextra", "-Wshadow", "-Werror"]


def source(opening, loop, names=NAMES):
    """A function `<name>_<type>(in, out)` for each, on COUNT elements."""
    text = "#include <plica/math.h>\n"
    for name in names:
        given = [f"in[i + {k * COUNT}]" for k in range(FUNCTIONS[name].arity)]
        call = f"{name}({'7, ' * FUNCTIONS[name].takes_order}{', '.join(given)})"
        for own in TYPES.values():
            text += f'extern "C" {opening} void {name}_{own}(const {own}* in, {own}* out) '
            text += f"{{ {loop} out[i] = plica::math::{call}; }}\n"
    return text


ON_HOST = "", f"for (int i = 0; i < {COUNT}; ++i)"
ON_DEVICE = "__global__", "const int i = threadIdx.x;"


def assert_agrees_with_the_library(run, name, dtype):
    """To a few ULP, on arguments where plain formulas cancel."""
    rng, function = np.random.default_rng(0), FUNCTIONS[name]
    if name in lk.ALL:
        given = lk.ALL[name].sample(rng, COUNT)
    elif function.takes_tail:
        given = entries.around_example(name, rng, COUNT, dtype)
    elif function.iterates:
        family = "gamma" if function.arity == 2 else "beta"
        given = tails.sample(rng, family, 3 * COUNT, dtype)[:, :COUNT]
        given[-1] = rng.random(COUNT) if "inv" in name else given[-1]
    else:
        given = [rng.uniform(-3, 3, COUNT) ** 3]
    given = np.ascontiguousarray(given, dtype)
    got, right = (
        run(f"{name}_{TYPES[dtype]}", given),
        ndarrays.run(name, (*given, 7 * function.takes_order), None),
    )
    *bounds, of_at_least_one = function.bound
    size = np.clip(abs(right), 1 if of_at_least_one else np.finfo(dtype).tiny, np.finfo(dtype).max)
    growth = 1 + abs(np.log(size)) / 4 * (function.iterates and dtype == np.float64)
    allowed = bounds[dtype == np.float64] * np.finfo(dtype).eps * size * growth
    allowed += np.finfo(dtype).tiny  # CuPy's kernels flush subnormal floats
    if name in lk.ALL and lk.ALL[name].from_logarithm:
        nudges = 1 + 4 * np.finfo(dtype).eps * np.eye(len(given), dtype=dtype)[1:, :, None]
        moved = [ndarrays.run(name, (*given * each, -1), None) for each in nudges]
        allowed += np.nan_to_num(abs(moved - right)).max(0)
    assert np.isclose(got, right, 0, allowed).all(), (name, dtype)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_on_the_host(tmp_path, compiler):
    flags = ["-std=c++17", "-fPIC", f"-I{plica.get_include()}", *WARNINGS, "-xc++", "-c", "-"]
    command = [*COMPILERS[compiler], *flags, "-o", tmp_path / "a.o"]
    subprocess.run(command, input=source(*ON_HOST), text=True, check=True)
    subprocess.run(["c++", "-shared", tmp_path / "a.o", "-o", tmp_path / "a.so"], check=True)
    library = ctypes.CDLL(str(tmp_path / "a.so"))

    def run(symbol, given):
        out = np.empty_like(given[0])
        getattr(library, symbol)(*map(np.ctypeslib.as_ctypes, (given, out)))
        return out

    for name in NAMES:
        for dtype in TYPES:
            assert_agrees_with_the_library(run, name, dtype)


FEW = ["digamma", "polygamma", "gamma", "zinb_log_prob", "beta_log_prob", "betaincinv"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_nvcc_compiles_it_for_both_sides(tmp_path):
    on_host = source(*ON_HOST, FEW).replace(" void ", " void host_")
    (tmp_path / "a.cu").write_text(source(*ON_DEVICE, FEW) + on_host)
    flags = ["-std=c++17", "--Werror=all-warnings", f"-I{plica.get_include()}", "-Xcompiler=-fPIC"]
    subprocess.run(["nvcc", *flags, "-shared", "a.cu", "-o", "a.so"], cwd=tmp_path, check=True)
    given, out = np.full((1, COUNT), 2.5), np.empty(COUNT)
    ctypes.CDLL(str(tmp_path / "a.so")).host_digamma_double(
        *map(np.ctypeslib.as_ctypes, (given, out))
    )
    assert out[0] == pytest.approx(plica.digamma(2.5), 1e-15)


def test_nvrtc_compiles_it():
    found = sorted(Path(np.__file__).parents[1].glob("nvidia/*/lib/libnvrtc.so.*"))
    if not found:
        pytest.skip("needs the NVRTC that comes with PyTorch for CUDA")
    ctypes.CDLL(str(next(found[0].parent.glob("libnvrtc-builtins.so.*"))))
    nvrtc, program = ctypes.CDLL(str(found[0])), ctypes.c_void_p()
    text = source(*ON_DEVICE, FEW).encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, b"a.cu", 0, None, None)
    options = (ctypes.c_char_p * 2)(b"-std=c++17", f"-I{plica.get_include()}".encode())
    status, log = nvrtc.nvrtcCompileProgram(program, 2, options), ctypes.create_string_buffer(2**20)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == 0, log.value.decode()


@pytest.mark.parametrize("name", NAMES)
def test_in_a_raw_kernel(gpu, name):
    import cupy

    options = "-std=c++17", f"-I{plica.get_include()}"
    module = cupy.RawModule(code=source(*ON_DEVICE, [name]), options=options)

    def run(symbol, given):
        out = cupy.empty(COUNT, given.dtype)
        module.get_function(symbol)((1,), (COUNT,), (cupy.asarray(given), out))
        return out.get()

    for dtype in TYPES:
        assert_agrees_with_the_library(run, name, dtype)
