"""Windows over one to three axes, with any padding, layout, weight and reduction."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import plica
from arrays import (
    FLOATS,
    NUMBERS,
    ONE_OF_EACH_SIZE,
    assert_same_bits,
    assert_written,
    random_bits,
    random_numbers,
    rearranged,
    scattered,
    seeds,
)

NUMPY_MODES = {"zeros": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@st.composite
def geometries(draw):
    """(the image's shape, the keywords of unfold)"""
    rng, rank, mode = draw(seeds), draw(st.integers(1, 3)), draw(st.sampled_from([*NUMPY_MODES]))
    size = rng.integers(1, [[90], [12, 40], [6, 7, 20]][rank - 1])
    most = {"reflect": size - 1, "circular": size}.get(mode, size * 0 + 6)
    padding = rng.integers(0, np.minimum(most, 9) + 1, (2, rank)) * (rng.random(rank) < 0.7)
    dilation = rng.choice([1, 1, 1, 2, 3], rank)
    kernel = rng.integers(
        1, np.minimum((size + padding.sum(0) - 1) // dilation + 1, rng.choice([4, 12])) + 1
    )
    stride = np.where(rng.random(rank) < 0.3, kernel, rng.integers(1, 5, rank))
    if rng.random() < 0.1:  # an exact tiling
        size, padding, dilation, stride = kernel * rng.integers(1, 4, rank), 0 * padding, 1, kernel
    planes = draw(st.sampled_from([(1,), (3,), (2, 2), (1, 9)]))
    layout = draw(st.sampled_from(["columns", "patches"]))
    window = {"kernel_size": kernel, "dilation": dilation, "padding": padding.T, "stride": stride}
    return (*planes, *size), window | {"padding_mode": mode, "layout": layout}


def sources(shape, kernel_size, dilation, padding, stride, padding_mode, layout):
    """For each element of unfold's result, 1 + its flat index in the image or 0, and its tap."""
    rank = len(kernel_size)
    lead = len(shape) - rank
    numbers = np.arange(1, math.prod(shape) + 1).reshape(shape)
    padded = np.pad(numbers, [(0, 0)] * lead + padding.tolist(), NUMPY_MODES[padding_mode])
    view = np.lib.stride_tricks.sliding_window_view(
        padded, (kernel_size - 1) * dilation + 1, tuple(range(-rank, 0))
    )
    view = view[
        (..., *(slice(None, None, step) for step in (*stride, *np.broadcast_to(dilation, rank))))
    ]
    view = view.reshape(*shape[:lead], -1, *kernel_size)
    taps = np.broadcast_to(np.arange(kernel_size.prod()).reshape(kernel_size), view.shape)
    if layout == "patches":
        return [each.swapaxes(lead - 1, lead) for each in (view, taps)]
    return [
        each.reshape(*view.shape[: lead + 1], -1).mT.reshape(
            *shape[: lead - 1], -1, view.shape[lead]
        )
        for each in (view, taps)
    ]


def scatter(shape, source, terms):
    totals = np.zeros(math.prod(shape) + 1, terms.dtype)
    np.add.at(totals, source, terms)
    return totals[1:].reshape(shape)


@given(geometries(), st.sampled_from(ONE_OF_EACH_SIZE), seeds)
def test_unfold_against_a_padded_copy(device, geometry, dtype, rng):
    shape, window = geometry
    x = rearranged(rng, random_bits(rng, shape, dtype))
    expected = np.concatenate([np.zeros(1, dtype), x.ravel()])[sources(shape, **window)[0]]
    assert_same_bits(device.call(plica.unfold, x, **window), expected)
    out = scattered(rng, expected.shape, dtype)
    device.call(plica.unfold, x, **window, out=out)
    assert_written(out, expected)


@given(geometries(), st.sampled_from(NUMBERS), seeds)
def test_fold_is_the_adjoint(device, geometry, dtype, rng):
    shape, window = geometry
    size = shape[-len(window["kernel_size"]) :]
    source, _ = sources(shape, **window)
    whole = rng.integers(0, 3, source.shape)  # small enough for every order of summing to be exact
    expected = scatter(shape, source, whole).astype(dtype)
    assert_same_bits(device.call(plica.fold, whole.astype(dtype), size, **window), expected)
    out = scattered(rng, shape, dtype)
    device.call(plica.fold, rearranged(rng, whole.astype(dtype)), size, **window, out=out)
    assert_written(out, expected)
    x = rng.integers(-9, 9, shape)
    assert np.vdot(device.call(plica.unfold, x, **window), whole) == np.vdot(
        x, device.call(plica.fold, whole, size, **window)
    )


@given(
    geometries(),
    st.sampled_from([*FLOATS, np.dtype("F"), np.dtype("D")]),
    st.booleans(),
    st.booleans(),
    seeds,
)
def test_weights_and_means(full_device, geometry, dtype, weighs, mean, rng):
    shape, window = geometry
    size = shape[-len(window["kernel_size"]) :]
    source, taps = sources(shape, **window)
    cols = random_numbers(rng, source.shape, dtype)
    weight = (
        rng.integers(0, 9, window["kernel_size"]) / 4 if weighs else np.ones(window["kernel_size"])
    )
    each = weight.ravel()[taps]
    expected, scale = (
        scatter(shape, source, terms * each)
        for terms in (cols.astype(complex), abs(cols.astype(complex)))
    )
    if mean:
        total = scatter(shape, source, each)
        expected, scale = (
            np.divide(a, total, out=0 * a, where=total != 0) for a in (expected, scale)
        )

    keywords = window | {
        "reduce": "mean" if mean else "sum",
        "weight": rearranged(rng, weight) if weighs else None,
    }
    got = full_device.call(plica.fold, cols, size, **keywords)
    assert got.dtype == dtype
    tolerance = {"e": 1e-3, "E": 8e-3, "f": 3e-6, "d": 1e-14}[
        dtype.char if dtype.itemsize == 2 else dtype.char.lower()
    ]
    assert (abs(got.astype(complex) - expected) <= tolerance * (scale + 1e-4)).all()
    out = scattered(rng, shape, dtype)
    full_device.call(plica.fold, rearranged(rng, cols), size, **keywords, out=out)
    assert_written(out, got)


@given(
    st.lists(st.integers(0, 9), max_size=2),
    st.integers(1, 30),
    st.integers(0, 40),
    st.integers(1, 50),
    st.booleans(),
    seeds,
)
def test_overlap_add(full_device, batch, count, size, step, mean, rng):
    assume(size or count > 1)
    frames = rearranged(rng, random_numbers(rng, (*batch, count, size), np.dtype("f")))
    weight = rng.random(size, np.float32)
    totals = np.zeros((*batch, (count - 1) * step + size), np.float32)
    plain, weights = totals.copy(), totals.copy()
    for i in range(count):
        for sums, terms in (
            (plain, frames[..., i, :]),
            (totals, frames[..., i, :] * weight),
            (weights, weight),
        ):
            sums[..., i * step : i * step + size] += terms
    if mean:
        np.divide(totals, weights, out=totals, where=weights != 0)
    assert_same_bits(full_device.call(plica.overlap_add, frames, step), plain)
    assert_same_bits(
        full_device.call(
            plica.overlap_add, frames, step, weight=weight, reduce="mean" if mean else "sum"
        ),
        totals,
    )


@pytest.mark.parametrize("mode", NUMPY_MODES)
@pytest.mark.parametrize("layout", ["columns", "patches"])
@pytest.mark.parametrize(
    ("size", "kernel"), [((200001,), (700,)), ((300, 411), (64, 48)), ((40, 50, 61), (8, 16, 16))]
)
def test_the_mean_of_many_tiles_gives_the_image_back(full_device, rng, size, kernel, layout, mode):
    x = rng.integers(0, 99, (2, *size)).astype(np.float32)
    window = {
        "padding": np.array(kernel) // 2,
        "stride": np.array(kernel) // 2,
        "padding_mode": mode,
        "layout": layout,
    }
    tiles = full_device.call(plica.unfold, x, kernel, **window)
    weight = rng.integers(1, 4, kernel)
    assert_same_bits(
        full_device.call(plica.fold, tiles, size, kernel, **window, reduce="mean", weight=weight), x
    )


def test_replicating_far_is_instant(full_device):
    window = {"kernel_size": (2,), "padding": 2**61, "stride": 2**61, "padding_mode": "replicate"}
    assert full_device.call(plica.unfold, np.array([[1, 2, 3]]), **window).tolist() == [
        [1, 1, 3],
        [1, 2, 3],
    ]
    assert full_device.call(plica.fold, np.ones((2, 3)), 3, **window).tolist() == [[3, 1, 2]]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: plica.unfold(x, (1, 1, 1, 1)), ValueError, "kernel_size is"),
        (lambda x: plica.unfold(x[0], (1, 1, 1)), ValueError, r"expected \(N, C, D, H, W\)"),
        (lambda x: plica.unfold(x, (2,), stride=(1, 1)), ValueError, "stride is"),
        (lambda x: plica.unfold(x, 2, padding=[(1, 2, 3), 0]), ValueError, "padding is"),
        (lambda x: plica.unfold(x, 2, padding=[(0, -1), 0]), ValueError, "padding is -1"),
        (
            lambda x: plica.unfold(x, 2, padding=3, padding_mode="reflect"),
            ValueError,
            "less than the height of 3",
        ),
        (
            lambda x: plica.unfold(x, 2, padding=4, padding_mode="circular"),
            ValueError,
            "at most the height of 3",
        ),
        (
            lambda x: plica.unfold(x[..., :0], 2, padding=1, padding_mode="replicate"),
            ValueError,
            "width is 0",
        ),
        (lambda x: plica.unfold(x, 2, padding_mode="edge"), ValueError, "padding_mode is 'edge'"),
        (lambda x: plica.unfold(x, 2, layout=None), TypeError, "layout is None"),
        (lambda x: plica.fold(x, 5, (3,), layout="patches"), ValueError, "end in kernel_size"),
        (lambda x: plica.fold(x, 6, (3,), reduce="max"), ValueError, "reduce is 'max'"),
        (lambda x: plica.fold(x, 6, (3,), weight=[1, 2]), ValueError, r"weight has shape \(2,\)"),
        (lambda x: plica.fold(x, 6, (3,), weight=[1j] * 3), TypeError, "weight has dtype"),
        (
            lambda x: plica.fold(x.astype(int), 6, (3,), reduce="mean"),
            TypeError,
            "cols has dtype int64",
        ),
        (lambda x: plica.overlap_add(x, 0), ValueError, "step is 0"),
        (lambda x: plica.overlap_add(x, 2**62), ValueError, "fits in int64"),
        (lambda x: plica.overlap_add(x[:, :0], 1), ValueError, "at least one frame"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(np.ones((2, 3, 4)))
