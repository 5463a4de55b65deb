"""local_filter, and its gradients, against plain indexing."""

import functools
import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plica
from arrays import FLOATS, assert_same_bits, assert_written, rearranged, scattered, seeds
from plica._arrays import dispatch
from plica._catalogue import OPERATORS
from plica._window.geometry import window as geometry_of
from windows import gather, geometries, scatter, sources, starts_along


def private(name):
    def call(a, b, shape, out=None, **window):
        arguments = OPERATORS[name].arguments(
            geometry_of(**window), grad=a, x=b, weights=b, shape=shape
        )
        return dispatch.apply(name, arguments, out)

    return call


def check_all_three(device, rng, shape, window, groups, dtype):
    rank, taps = len(window["kernel_size"]), math.prod(window["kernel_size"])
    *batch, channels = shape[:-rank]
    axes = zip(shape[-rank:], *list(window.values())[:4], strict=True)
    positions = [
        len(starts_along(n + padding.sum(), (k - 1) * gap + 1, step, "drop"))
        for n, k, gap, padding, step in axes
    ]
    # Small enough for every order of summing to be exact.
    x = rng.integers(-3, 4, shape)
    weights = rng.integers(-3, 4, (*batch, groups, taps, *positions))
    grad = rng.integers(-3, 4, (*batch, channels, *positions))
    source = sources(shape, **window)[0].reshape(*batch, groups, -1, taps, *positions)
    spread = np.expand_dims(weights, len(batch) + 1)
    grads = grad.reshape(*batch, groups, -1, 1, *positions)
    filtered = (gather(x, source) * spread).sum(-rank - 1).reshape(grad.shape)
    by_weights = (gather(x, source) * grads).sum(-rank - 2)
    for function, arrays, others, expected in (
        (plica.local_filter, (x, weights), (), filtered),
        (
            private("_local_filter_x"),
            (grad, weights),
            [shape],
            scatter(shape, source, spread * grads),
        ),
        (private("_local_filter_weights"), (grad, x), [weights.shape], by_weights),
        (functools.partial(plica.local_correlation, groups=groups), (grad, x), (), by_weights),
    ):
        arrays, expected = [each.astype(dtype) for each in arrays], expected.astype(dtype)
        np.testing.assert_array_equal(device.call(function, *arrays, *others, **window), expected)
        inexact = [each * dtype.type(1.37) for each in arrays]
        out = scattered(rng, expected.shape, dtype)
        device.call(
            function, *(rearranged(rng, each) for each in inexact), *others, **window, out=out
        )
        assert_written(out, device.call(function, *inexact, *others, **window))


@settings(max_examples=2 * settings().max_examples)
@given(geometries(plain_edges=True), st.sampled_from(FLOATS), seeds)
def test_any_geometry(device, geometry, dtype, rng):
    shape, window = geometry
    if rng.random() < 0.5:
        window["stride"] = np.ones_like(window["stride"])
    channels = shape[-len(window["kernel_size"]) - 1]
    groups = rng.choice([each for each in (1, 2, 3, 9) if channels % each == 0])
    check_all_three(device, rng, shape, window, groups, dtype)


@pytest.mark.parametrize("mode", ["zeros", "reflect"])
@pytest.mark.parametrize(
    ("shape", "kernel", "groups"),
    [
        ((2, 40, 12, 28), (7, 7), 2),
        ((1, 3, 24, 24), (11, 11), 1),
        ((5, 1500), (37,), 1),
        ((1, 35, 9, 12), (5, 5), 1),
    ],
)
def test_wide_groups_kernels_and_rows(device, rng, shape, kernel, groups, mode):
    kernel = np.array(kernel)
    window = {"kernel_size": kernel, "dilation": kernel * 0 + 1}
    window |= {"padding": np.stack([kernel // 2] * 2, 1), "stride": kernel * 0 + 1}
    check_all_three(device, rng, shape, window | {"padding_mode": mode}, groups, np.dtype("f"))


@pytest.mark.parametrize("mode", ["zeros", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_images_of_several_tiles(device, rng, dtype, mode):
    kernel, gap = rng.integers(2, 5, 2), rng.integers(1, 4, 2)
    padding = rng.integers(0, (kernel - 1) * gap + 2, (2, 2))
    window = {"kernel_size": kernel, "dilation": gap, "padding": padding, "stride": gap * 0 + 1}
    shape = (1, rng.choice([5, 16, 19]), *rng.permutation([rng.integers(11, 40), 530]))
    check_all_three(device, rng, shape, window | {"padding_mode": mode}, 1, dtype)


def test_padding_far_wider_than_the_image(device):
    ones = np.ones((1, 9, 4, 4), "f")
    window = {"kernel_size": 3, "dilation": 10**6, "padding": 10**6, "padding_mode": "replicate"}
    got = device.call(private("_local_filter_x"), ones[:, 0], ones, (1, 4, 4), **window)
    assert got.tolist() == [np.outer([5, 1, 1, 5], [5, 1, 1, 5]).tolist()]


def test_an_infinity_reaches_only_the_windows_that_hold_it(device):
    x = np.float32([[0, 0, 0, 0, 0, np.inf, 0, 0, 0, 0, 0, 0]])
    got = device.call(plica.local_filter, x, np.ones((1, 3, 12), "f"), (3,), padding=1)
    assert got.tolist() == [[0] * 4 + [np.inf] * 3 + [0] * 5]


def test_dtypes_are_promoted():
    x, weights = np.uint8([[200, 100, 50]]), np.full((1, 2, 2), 2)
    for own, dtype in ((weights, "d"), (weights.astype("f"), "f"), (weights.tolist(), "d")):
        assert_same_bits(plica.local_filter(x, own, (2,)), np.array([[600, 300]], dtype))
    assert plica.local_filter(x.astype("f"), weights * 1.0, (2,)).dtype == np.float64


@pytest.mark.measures_memory
def test_it_allocates_only_its_result():
    x, weights = np.ones((8, 200, 200), "f"), np.ones((1, 25, 200, 200), "f")
    tracemalloc.start()
    plica.local_filter(x, weights, 5, padding=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert x.nbytes <= peak < 1.05 * x.nbytes


@pytest.mark.parametrize(
    ("shape", "error", "words"),
    [
        ((2, 1, 9, 3, 3), ValueError, r"expected \(2, 1, 4, 3, 3\)"),
        ((2, 4, 4, 3, 3), ValueError, "4 groups; expected a divisor of x's 6"),
        ((2, 0, 4, 3, 3), ValueError, "0 groups"),
        ((2, 4, 3, 3), ValueError, "weights has shape"),
    ],
)
def test_refusals(shape, error, words):
    with pytest.raises(error, match=words):
        plica.local_filter(np.ones((2, 6, 4, 4)), np.ones(shape), 2)
    with pytest.raises(TypeError, match="weights has dtype complex128"):
        plica.local_filter(np.ones((2, 6, 4, 4)), np.ones(shape, complex), 2)


def test_a_correlation_names_what_does_not_fit():
    x = np.ones((1, 4, 6, 6))
    with pytest.raises(ValueError, match=r"a has shape .* expected \(1, 4, 4, 4\)"):
        plica.local_correlation(x, x, 3)
    with pytest.raises(ValueError, match="groups is 3"):
        plica.local_correlation(x, x, 3, padding=1, groups=3)
