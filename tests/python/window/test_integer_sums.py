"""An integer sum wraps only in a dtype that the caller chose."""

import jax
import numpy as np
import pytest
import torch
from hypothesis import given

import plica
from arrays import seeds
from windows import geometries

SUMS = {
    "fold": lambda x, step, **own: plica.fold(x, (2 + step,), (2,), stride=step, **own)[0],
    "overlap_add": lambda x, step, **own: plica.overlap_add(x, step, **own),
    "unfold_backward": lambda x, step, **own: plica.unfold_backward(
        x, [2 + step], 0, 2, step, **own
    ),
}
X = np.full((2, 2), 200, np.uint8)


@pytest.mark.parametrize("name", SUMS)
def test_overlaps_widen(device, name):
    def total(x, step=1, **keywords):
        found = device.call(SUMS[name], x, step, **keywords)
        return found.dtype, found.tolist()

    assert total(X) == (np.int64, [200, 400, 200])
    assert total(X.astype(np.uint64) << 55) == (np.uint64, [200 << 55, 400 << 55, 200 << 55])
    assert total(X, 2) == (np.uint8, [200] * 4)
    assert total(X > 0) == (bool, [True] * 3)


@pytest.mark.parametrize("name", SUMS)
def test_the_caller_may_choose(name):
    assert SUMS[name](X, 1, dtype=np.uint8).tolist() == [200, 144, 200]
    for dtype, middle in (("B", 144), ("h", 400), ("f", 400)):
        out = np.zeros((1, 3) if name == "fold" else 3, dtype)
        SUMS[name](X, 1, out=out)
        assert out.ravel()[1] == middle
    assert SUMS[name](list(X), 1).tolist() == [200, 400, 200]


@pytest.mark.parametrize("name", SUMS)
def test_in_each_framework(name):
    def call(x):
        return SUMS[name](x, 1)

    compiled = torch.compile(call, fullgraph=True, dynamic=True, backend="aot_eager")
    for each in (call, compiled, lambda x: torch.vmap(call)(x[None])[0]):
        found = each(torch.tensor(X))
        assert (found.dtype, found.tolist()) == (torch.int64, [200, 400, 200])
    for dtype, wide in (("B", np.int32), ("I", np.uint32)):
        found = jax.jit(call)(X.astype(dtype))
        assert (found.dtype, found.tolist()) == (wide, [200, 400, 200])


def test_a_mean_keeps_its_dtype():
    assert plica.overlap_add(X, 1, reduce="mean").dtype == np.uint8


@given(geometries(), seeds)
def test_no_geometry_wraps(geometry, rng):
    shape, window = geometry
    cols = plica.unfold(rng.integers(128, 256, shape).astype(np.uint8), **window)
    rank = len(window["kernel_size"])
    size = shape[-rank - 1 : -1] if "channel_axis" in window else shape[-rank:]
    assert (
        plica.fold(cols, size, **window) == plica.fold(cols.astype(float), size, **window)
    ).all()


def test_the_drop_in_refuses_to_fold_integers_as_pytorch_does():
    with plica.torch.enabled(), pytest.raises(RuntimeError, match="not implemented"):
        torch.nn.functional.fold(torch.tensor(X).repeat(2, 1), (2, 3), 2)
