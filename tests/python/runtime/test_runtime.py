"""Instruction sets, threads and the command line."""

import multiprocessing
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import plica
from digest import digest
from plica import _check, _core, _examples
from processes import python


@pytest.fixture(scope="module")
def expected_digest():
    return digest()


@pytest.mark.parametrize("name", ["avx512", "avx2", "neon", "scalar"])
def test_each_instruction_set_gives_the_same_bits_or_a_clear_error(name, expected_digest):
    done = python("sweeps/digest.py", PLICA_CPU=name)
    if name in _core.instruction_sets():
        assert done.stdout.split() == [name, expected_digest], done.stderr
    else:
        assert f"PLICA_CPU is '{name}'; expected an instruction set that this" in done.stderr


@pytest.fixture
def restored_threads():
    before = plica.get_num_threads()
    yield
    plica.set_num_threads(before)


@pytest.mark.parametrize("count", [1, 3, 64])
def test_the_thread_count_changes_no_bit(count, expected_digest, restored_threads):
    plica.set_num_threads(count)
    assert plica.get_num_threads() == count
    assert digest() == expected_digest


def test_concurrent_callers(expected_digest):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: digest(), range(3))) == {expected_digest}


def threads_after_a_large_call(_):
    before = psutil.Process().num_threads()
    plica.lgamma(np.ones(10**6))
    return psutil.Process().num_threads() - before


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_threads_of_its_own(restored_threads):
    plica.set_num_threads(3)
    plica.lgamma(np.ones(10**6))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threads_after_a_large_call, [0]).get(60) == 2


@pytest.mark.parametrize("count", [0, -1, 1025, 2**40])
def test_bad_thread_counts(count):
    with pytest.raises(ValueError, match=f"count is {count}"):
        plica.set_num_threads(count)


@pytest.mark.skipif(sys.platform != "linux", reason="needs an affinity mask")
def test_the_default_thread_count():
    show = "import plica; print(plica.get_num_threads())"
    processors = len(os.sched_getaffinity(0))
    assert int(python("-c", show).stdout) == processors
    assert int(python("-c", show, OMP_NUM_THREADS="1,4").stdout) == 1
    assert int(python("-c", show, OMP_NUM_THREADS="many").stdout) == processors
    pin = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); "
    assert int(python("-c", pin + show, OMP_NUM_THREADS="8").stdout) == 1


@pytest.mark.parametrize("function", [plica.digamma, lambda x: plica.unfold(x[None], 2)])
def test_other_python_threads_run_meanwhile(function):
    """With a switch interval this long, only a call that releases the GIL lets the other run."""
    x = np.ones((2000, 2000))
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in range(50):
            if not ran:
                function(x)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_importing_plica_imports_no_other_array_library():
    program = "import plica, sys; print(*sys.modules)"
    others = {"torch", "scipy", "cupy", "jax", "pandas", "xarray", "dask", "ml_dtypes"}
    assert {"plica", *others} & set(python("-c", program).stdout.split()) == {"plica"}


def test_the_check_command():
    done = python("-m", "plica", "check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"plica {plica.__version__}" in done.stdout
    assert f"instruction set: {_core.instruction_sets()[0]}" in done.stdout
    assert done.stdout.count(": ok") == 1 + len(_core.cuda_devices())


def test_the_check_command_fails_on_a_mismatch(monkeypatch, capsys):
    monkeypatch.setattr(_examples, "ALL", [_examples.example("lgamma", [0.7], inputs=[[3]])])
    assert _check.main() == 1
    assert "cpu: FAILED\n  lgamma in float16" in capsys.readouterr().out
