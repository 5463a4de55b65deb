"""Any array with `__dlpack__` or `__cuda_array_interface__`."""

import tracemalloc

import numpy as np
import pytest
import torch

import plica
from arrays import BFLOAT16, assert_same_bits

X = np.arange(1, 13, dtype=np.float32).reshape(3, 4)


class OnlyDLPack:
    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class OldDLPack(OnlyDLPack):
    def __dlpack__(self, stream=None):
        return self._array.__dlpack__(stream=stream)


class OnlyInterface:
    def __init__(self, array):
        self._array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


@pytest.mark.parametrize("wrap", [OnlyDLPack, OldDLPack])
def test_host_memory_without_a_namespace_gives_numpy(wrap):
    assert_same_bits(plica.lgamma(wrap(X.T[::-1])), plica.lgamma(X.T[::-1]))
    assert_same_bits(plica.lbeta(2.0, wrap(X)), plica.lbeta(2.0, X))
    assert_same_bits(plica.lbeta(X, wrap(X[0])), plica.lbeta(X, X[0]))
    assert_same_bits(plica.tril(wrap(torch.tensor(X).bfloat16())), plica.tril(X.astype(BFLOAT16)))
    out = np.empty_like(X)
    plica.triu(wrap(X), out=wrap(out))
    assert_same_bits(out, np.triu(X))


@pytest.mark.measures_memory
def test_nothing_is_copied():
    x = OnlyDLPack(np.ones(2**22, np.float32))
    tracemalloc.start()
    plica.lgamma(x, out=x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20
    assert not np.from_dlpack(x).any()


@pytest.mark.skipif(np.__version__.startswith("2.0."), reason="this NumPy exports no such memory")
def test_read_only_memory_is_not_written():
    x = X.copy()
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        plica.lgamma(OnlyDLPack(x), out=OnlyDLPack(x))


@pytest.mark.parametrize("library", ["array_api_strict", "mlx.core"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x, _: plica.lgamma(x),
        lambda x, _: plica.polygamma([0, 1, 2, 3], x),
        lambda x, own: plica.poisson_log_prob(x, 2.0, sum_over="all", dtype=own.float32),
        lambda x, own: plica.tril_indices(3, 3, dtype=own.int32, like=x),
        lambda x, _: plica.unfold(x, (2,)),
        lambda x, _: plica.map_tiles(lambda tiles: -tiles, x[None, ...], (2,), stride=1),
    ],
    ids=["lgamma", "orders", "sum", "indices", "unfold", "map_tiles"],
)
def test_an_array_comes_back_as_its_own_type(library, call):
    namespace = pytest.importorskip(library)
    x = namespace.asarray(X)
    got = call(x, namespace)
    assert type(got) is type(x)
    assert_same_bits(np.asarray(got), np.asarray(call(X, np)))


def test_out_leaves_the_copies_of_an_mlx_array_alone():
    mx = pytest.importorskip("mlx.core")
    out = mx.ones(3)
    mx.eval(out)
    pending = out + 1
    plica.polygamma(mx.array([0, 1, 2]), mx.array([4.0, 5, 6]), out=out)
    assert_same_bits(np.asarray(out), plica.polygamma([0, 1, 2], np.float32([4, 5, 6])))
    assert pending.tolist() == [2, 2, 2]


@pytest.mark.parametrize("wrap", [OnlyDLPack, OnlyInterface])
def test_gpu_memory_waits_for_its_producer(gpu, wrap):
    import cupy

    x, out, total = cupy.zeros((3, 4), "f"), cupy.zeros((3, 4), "f"), cupy.zeros((), "f")
    values = cupy.asarray(X)
    expected = plica.lgamma(values).get(), plica.poisson_log_prob(values, 2.0, sum_over="all").get()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(200_000_000)  # a kernel that did not wait would read the zeros
        x[...] = values
        plica.lgamma(wrap(x), out=wrap(out))
        plica.poisson_log_prob(wrap(x), 2.0, sum_over="all", out=wrap(total))
        assert_same_bits(out.get(), expected[0])
        assert_same_bits(total.get(), expected[1])
    with pytest.raises(TypeError, match="out is not given"):
        plica.lgamma(wrap(x))
    with pytest.raises(ValueError, match="b is on the host"):
        plica.lbeta(wrap(x), X, out=wrap(out))


def test_gpu_memory_with_a_namespace_comes_back_in_it(gpu):
    import cupy

    class WithNamespace(OnlyDLPack):
        def __array_namespace__(self):
            return cupy

    x = cupy.asarray(X)
    assert_same_bits(plica.lbeta(WithNamespace(x), 2).get(), plica.lbeta(x, 2).get())
    assert_same_bits(plica.unfold(WithNamespace(x), (2,)).get(), plica.unfold(X, (2,)))
