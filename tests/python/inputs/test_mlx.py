"""mx.grad through a plica call gives PyTorch's gradient, or raises."""

import numpy as np
import pytest
import torch

import plica

mx = pytest.importorskip("mlx.core")

CALLS = {
    "lgamma": (plica.lgamma, [(3,)]),
    "orders": (lambda x: plica.polygamma([0, 2, 1], x), [(2, 3)]),
    "masked": (lambda x: plica.digamma(x, where=x > 1.5), [(5,)]),
    "nb": (lambda *a: plica.nb_log_prob(3, *a, sum_over=0), [(2, 3), (3,)]),
    "scalars": (plica.gammainc, [(), ()]),
    "dirichlet": (plica.dirichlet_kl, [(2, 3), (3,)]),
    "expectation": (plica.dirichlet_expectation, [(2, 3)]),
    "triu": (lambda x: plica.triu(x, fill=2), [(3, 3)]),
    "pack": (plica.tril_pack, [(3, 3)]),
    "segsum": (lambda x: plica.tril(plica.segsum(x)), [(4,)]),
    "unfold": (lambda x: plica.unfold(x, 2, padding=1), [(1, 3, 3)]),
    "fold": (lambda x: plica.fold(x, 3, 2, reduce="mean", weight=np.ones((2, 2))), [(4, 4)]),
    "overlap_add": (lambda x: plica.overlap_add(x, 2), [(3, 4)]),
    "unfold_backward": (lambda x: plica.unfold_backward(x, [2, 5], 1, 3, 2), [(2, 2, 3)]),
    "local_filter": (lambda x, w: plica.local_filter(x, w, (2,)), [(2, 4), (1, 2, 3)]),
}


@pytest.mark.parametrize("name", CALLS)
def test_gradients(name, rng):
    call, shapes = CALLS[name]
    arrays = [np.float32(rng.uniform(1, 2, shape)) for shape in shapes]
    places = tuple(range(len(arrays)))

    def loss(*given):
        return (call(*given) ** 2).sum()

    got = mx.grad(loss, places)(*map(mx.array, arrays))
    expected = torch.func.grad(loss, places)(*map(torch.tensor, arrays))
    for own, right in zip(got if len(places) > 1 else [got], expected, strict=True):
        np.testing.assert_allclose(np.asarray(own), right, 1e-5, 1e-6)


def test_a_numpy_array_comes_first():
    gradient = mx.grad(lambda w: plica.local_filter(np.float32([[1, 2]]), w, (2,)).sum())
    assert gradient(mx.ones((1, 2, 1))).tolist() == [[[1], [2]]]


@pytest.mark.parametrize(
    ("loss", "words"),
    [
        (lambda x: mx.grad(lambda y: plica.lgamma(y).sum())(x), "second derivatives"),
        (lambda x: plica.lgamma(x, out=mx.zeros(4)), "out="),
        (lambda x: plica.overlap_add(mx.ones((2, 4)), 2, weight=x), "by weight"),
        (lambda x: plica.triu(mx.ones((2, 2)), fill=x[0]), "by fill"),
        (lambda x: plica.map_tiles(lambda t: t, x[None], (2,), 1), "map_tiles"),
        (lambda x: plica.map_tiles(lambda t: t * x[0], mx.ones((1, 5)), (2,), 1), "map_tiles"),
    ],
)
def test_what_has_no_gradient_raises(loss, words):
    x = mx.array([1.5, 2, 3, 4])
    assert np.isfinite(np.asarray(loss(x))).all()
    with pytest.raises(NotImplementedError, match=words):
        mx.grad(lambda x: loss(x).sum())(x)


def test_forward_mode_raises():
    with pytest.raises(NotImplementedError, match="forward-mode"):
        mx.jvp(plica.lgamma, [mx.ones(2)], [mx.ones(2)])
