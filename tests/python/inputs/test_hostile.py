"""Guard pages, exhausted memory, odd floating-point modes and long runs."""

import sys

import numpy as np
import psutil
import pytest

import plica
from arrays import BFLOAT16, FLOATS, assert_same_bits, guarded
from processes import python

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's memory accounting")
CALLS = [
    *(
        plica.lgamma,
        plica.trigamma,
        plica.tril,
        plica.triu_pack,
        plica.segsum,
        plica.dirichlet_expectation,
    ),
    lambda x, **out: plica.polygamma(3, x, **out),
    lambda x, **out: plica.nb_log_prob(x, x, x[:1], **out),
    lambda x, **out: plica.triu(x.T, **out),
    lambda x, **out: plica.unfold(x[None], 3, padding=1, stride=2, **out),
    lambda x, **out: plica.fold(x, x.shape[1] + len(x) - 1, (len(x),), **out),
    lambda x, **out: plica.fold(
        np.broadcast_to(x[..., None], (*x.shape, 3)),
        1,
        (1,),
        padding=1,
        padding_mode="replicate",
        **out,
    ),
    lambda x, **out: plica.overlap_add(x, 2, reduce="mean", **out),
]


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_no_access_strays_past_an_array(rng, dtype, at_end):
    for shape in [(1, 1), (3, 5), (7, 9), (4, 17), (33, 31), (70, 130)]:
        x = rng.uniform(0.5, 9, shape).astype(dtype)
        for call in CALLS:
            expected = call(x)
            assert_same_bits(
                call(
                    guarded(x, at_end), out=guarded(0 * np.isfinite(expected).astype(dtype), at_end)
                ),
                expected,
            )


EXTREME_FLOATS = np.float32([[1e-40, 3e38, 2e-39], [1e-41, 1e20, 1e-44]])
EXTREME_DOUBLES = np.float64([[1e-310, 1.7e308, 2e-309], [1e-311, 1e105, 1e-320]])


@pytest.mark.parametrize(
    "x",
    [EXTREME_FLOATS, EXTREME_FLOATS.astype(BFLOAT16), EXTREME_DOUBLES],
    ids=lambda x: str(x.dtype),
)
@np.errstate(all="ignore")
def test_a_host_that_flushes_subnormals_changes_nothing(x):
    torch = pytest.importorskip("torch")
    expected = [call(x).tobytes() for call in CALLS]
    assert torch.set_flush_denormal(True)
    try:
        assert [call(x).tobytes() for call in CALLS] == expected
        assert np.float32(2e-38) / 4 == 0, "the host keeps its mode"
    finally:
        torch.set_flush_denormal(False)


@on_linux
@pytest.mark.measures_memory
def test_absurd_sizes_fail_at_once_and_leave_the_library_usable():
    program = """if True:
        import resource, numpy as np, plica, pytest
        resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        one = np.ones((1, 1, 1))
        for size, error in (2**20, MemoryError), (2**61, ValueError):
            pytest.raises(error, plica.tril_indices, size, size)
            pytest.raises(error, plica.unfold, one, 1, padding=size)
            pytest.raises(error, plica.fold, one[0], size, 1, stride=size)
            pytest.raises(error, plica.tril_unpack, one, size, size, 1 - size)
        print(plica.lgamma(np.full(10**6, 2.0)).sum())
    """
    done = python("-c", program)
    assert done.stdout == "0.0\n", done.stderr


@pytest.mark.measures_memory
def test_a_million_calls_leak_nothing():
    def resident_after(rounds):
        for _ in range(rounds):
            for _ in range(8):
                plica.lgamma(x)
            plica.triu(x)
            plica.lbeta(x, x)
        return psutil.Process().memory_info().rss

    x = np.ones((2, 2))
    before, references = resident_after(1000), sys.getrefcount(x)
    assert resident_after(10**5) - before < 2**20
    assert sys.getrefcount(x) == references


@on_linux
@pytest.mark.measures_memory
def test_no_temporary_grows_with_the_arrays():
    program = """if True:
        import resource, numpy as np, entries, plica
        x = np.full((1000, 2000), 0.5, np.float32)
        out = np.ones(5 * x.size, np.float32)
        def run(x):
            rows, cols = x.shape
            into = lambda *shape: out[: np.prod(shape)].reshape(shape)
            plica.digamma(x.T, out=into(cols, rows))
            for name, each in entries.FUNCTIONS.items():
                given = [x, x[:1], x, x][: each.arity]
                entries.run(name, given, out=into(*x.shape[: 2 - each.reduces]))
            plica.dirichlet_expectation(x, 0, out=into(rows, cols))
            plica.triu(x.T, out=into(cols, rows))
            plica.tril_pack(x, cols, out=into(rows * cols))
            plica.segsum(x[0, :rows], out=into(rows, rows))
            plica.local_filter(x[None], x[None, None], 1, out=into(1, rows, cols))
            columns = plica.unfold(x[None], 2, out=into(4, (rows - 1) * (cols - 1)))
            plica.fold(columns, x.shape, 2, reduce="mean", out=x[None])
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        before = run(x[:100])
        print((run(x) - before) / x.nbytes)
    """
    done = python("-c", program)
    assert float(done.stdout or "inf") < 0.1, done.stderr


def test_concurrent_first_calls(torch_device):
    """The threads race for the instruction set, the pool, and each order's constants and table."""
    program = f"""if True:
        import threading, numpy as np, plica
        from concurrent.futures import ThreadPoolExecutor
        arrays = __import__("cupy") if "{torch_device}" == "cuda" else np
        x = arrays.asarray(np.linspace(-9, 9, 2**19).astype(np.float16))
        start = threading.Barrier(6)
        def run(wait):
            for n in range(6):
                wait()
                yield plica.polygamma(n, x).tobytes()
        with ThreadPoolExecutor(6) as pool:
            raced = list(pool.map(list, [run(start.wait) for _ in range(6)]))
        print(raced == [list(run(lambda: None))] * 6)
    """
    done = python("-c", program)
    assert done.stdout == "True\n", done.stderr
