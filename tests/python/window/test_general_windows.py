"""Windows over one to three axes, with any padding, layout, weight and reduction."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import plica
from arrays import (
    FLOATS,
    INTEGERS,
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
from windows import NUMPY_MODES, gather, geometries, scatter, size_of, sources


@settings(max_examples=2 * settings().max_examples)
@given(geometries(), st.sampled_from(ONE_OF_EACH_SIZE), seeds)
def test_unfold_against_a_padded_copy(device, geometry, dtype, rng):
    shape, window = geometry
    x = rearranged(rng, random_bits(rng, shape, dtype))
    expected = gather(x, sources(shape, **window)[0])
    assert_same_bits(device.call(plica.unfold, x, **window), expected)
    out = scattered(rng, expected.shape, dtype)
    device.call(plica.unfold, x, **window, out=out)
    assert_written(out, expected)


@settings(max_examples=2 * settings().max_examples)
@given(geometries(), st.sampled_from(NUMBERS), seeds)
def test_fold_is_the_adjoint(device, geometry, dtype, rng):
    shape, window = geometry
    size = size_of(shape, window)
    source, _ = sources(shape, **window)
    whole = rng.integers(0, 3, source.shape)  # small enough for every order of summing to be exact
    expected = scatter(shape, source, whole).astype(dtype)
    got = device.call(plica.fold, whole.astype(dtype), size, **window, dtype=dtype)
    assert_same_bits(got, expected)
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
    st.sampled_from(["sum", "mean", "least_squares"]),
    seeds,
)
def test_weights_and_means(device, geometry, dtype, weighs, reduce, rng):
    shape, window = geometry
    size = size_of(shape, window)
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
    if reduce != "sum":
        total = scatter(shape, source, each if reduce == "mean" else each**2)
        expected, scale = (
            np.divide(a, total, out=0 * a, where=total != 0) for a in (expected, scale)
        )

    keywords = window | {
        "reduce": reduce,
        "weight": rearranged(rng, weight) if weighs else None,
    }
    got = device.call(plica.fold, cols, size, **keywords)
    assert got.dtype == dtype
    tolerance = {"e": 1e-3, "E": 8e-3, "f": 3e-6, "d": 1e-14}[
        dtype.char if dtype.itemsize == 2 else dtype.char.lower()
    ]
    assert (abs(got.astype(complex) - expected) <= tolerance * (scale + 1e-4)).all()
    out = scattered(rng, shape, dtype)
    device.call(plica.fold, rearranged(rng, cols), size, **keywords, out=out)
    assert_written(out, got)


@given(geometries(), st.sampled_from(INTEGERS), seeds)
def test_a_mean_of_integers_is_exact(device, geometry, dtype, rng):
    shape, window = geometry
    source, _ = sources(shape, **window)
    cols = random_numbers(rng, source.shape, dtype)
    totals, counts = (
        scatter(shape, source, each.astype(object)) for each in (cols + 0, source * 0 + 1)
    )
    nearest = np.frompyfunc(lambda total, count: round(Fraction(total, count or 1)), 2, 1)
    out = scattered(rng, shape, dtype)
    device.call(plica.fold, cols, size_of(shape, window), **window, reduce="mean", out=out)
    assert_written(out, nearest(totals, counts).astype(dtype))


@given(
    geometries(),
    st.sampled_from(["BH", "Bi", "?B", "bl", "IL", "hf", "Be", "ef", "fd", "FD"]),
    seeds,
)
def test_a_wider_sum(device, geometry, codes, rng):
    shape, window = geometry
    source, _ = sources(shape, **window)
    cols = rng.integers(-128 * (codes[0] == "b"), 128, source.shape).astype(codes[0])
    expected = scatter(shape, source, cols.real.astype(np.int64)).astype(codes[1])
    got = device.call(plica.fold, cols, size_of(shape, window), **window, dtype=codes[1])
    assert_same_bits(got, expected)


@pytest.mark.parametrize("mode", NUMPY_MODES)
@pytest.mark.parametrize("edge", ["shift", "pad"])
@pytest.mark.parametrize("size", [(21, 32), (3, 1), (8, 9)])
def test_the_windows_cover_any_image(device, rng, size, edge, mode):
    x = rng.integers(0, 256, (*size, 3), np.uint8)
    window = {"stride": 4, "edge": edge, "padding_mode": mode, "channel_axis": -1}
    for layout, weight in (("columns", None), ("patches", rng.random((8, 8)) + 0.1)):
        cols = device.call(plica.unfold, x, 8, **window, layout=layout)
        keywords = window | {"layout": layout, "weight": weight, "reduce": "mean"}
        assert_same_bits(device.call(plica.fold, cols, size, 8, **keywords), x)


@pytest.mark.parametrize("edge", ["drop", "shift", "pad"])
@pytest.mark.parametrize("length", [16, 23, 5])
def test_overlap_add_of_a_given_length(device, rng, length, edge):
    signal = rng.integers(0, 99, (2, 1, max(length, 8 * (edge == "drop")))).astype("f")
    frames = plica.unfold(signal, (8,), stride=4, edge=edge, layout="patches")[:, :, 0]
    got = device.call(
        plica.overlap_add, frames, 4, edge=edge, length=signal.shape[-1], reduce="mean"
    )
    signal[..., 20 if edge == "drop" else 99 :] = 0
    assert_same_bits(got, signal[:, 0])


def test_a_weight_with_tiny_tails_has_a_finite_gradient():
    torch = pytest.importorskip("torch")
    weight = torch.signal.windows.gaussian(64, std=4.0).requires_grad_()
    signal = plica.overlap_add(torch.ones(8, 64), 16, weight=weight, reduce="least_squares")
    assert torch.autograd.grad(signal[32:-32].sum(), weight)[0][0] == pytest.approx(6.0945, 1e-4)


def test_least_squares_finishes_an_inverse_stft(torch_device):
    torch = pytest.importorskip("torch")
    window = torch.hann_window(64, device=torch_device)
    spectrum = torch.randn(3, 33, 40, dtype=torch.complex64, device=torch_device)
    frames = torch.fft.irfft(spectrum.mT)
    got = plica.overlap_add(frames, 16, weight=window, reduce="least_squares")
    torch.testing.assert_close(got[:, 32:-32], torch.istft(spectrum, 64, 16, window=window))


@given(
    st.lists(st.integers(0, 9), max_size=2),
    st.integers(1, 30),
    st.integers(0, 40),
    st.integers(1, 50),
    st.booleans(),
    seeds,
)
def test_overlap_add(device, batch, count, size, step, mean, rng):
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
    assert_same_bits(device.call(plica.overlap_add, frames, step), plain)
    assert_same_bits(
        device.call(
            plica.overlap_add, frames, step, weight=weight, reduce="mean" if mean else "sum"
        ),
        totals,
    )


@pytest.mark.parametrize("mode", NUMPY_MODES)
@pytest.mark.parametrize("layout", ["columns", "patches"])
@pytest.mark.parametrize(
    ("size", "kernel"), [((200001,), (700,)), ((300, 411), (64, 48)), ((40, 50, 61), (8, 16, 16))]
)
def test_the_mean_of_many_tiles_gives_the_image_back(device, rng, size, kernel, layout, mode):
    x = rng.integers(0, 99, (2, *size)).astype(np.float32)
    window = {
        "padding": np.array(kernel) // 2,
        "stride": np.array(kernel) // 2,
        "padding_mode": mode,
        "layout": layout,
    }
    tiles = device.call(plica.unfold, x, kernel, **window)
    weight = rng.integers(1, 4, kernel)
    assert_same_bits(
        device.call(plica.fold, tiles, size, kernel, **window, reduce="mean", weight=weight), x
    )


def test_replicating_far_is_instant(device):
    window = {"kernel_size": (2,), "padding": 2**61, "stride": 2**61, "padding_mode": "replicate"}
    assert device.call(plica.unfold, np.array([[1, 2, 3]]), **window).tolist() == [
        [1, 1, 3],
        [1, 2, 3],
    ]
    assert device.call(plica.fold, np.ones((2, 3)), 3, **window).tolist() == [[3, 1, 2]]


def test_repeating_far_is_instant(device):
    window = {"kernel_size": (2,), "dilation": 2**50 + 1, "padding_mode": "reflect", "edge": "pad"}
    assert device.call(plica.unfold, np.array([[1, 2, 3]]), **window).tolist() == [[1], [2]]
    assert device.call(plica.fold, np.array([[5], [7]]), 3, **window).tolist() == [[5, 7, 0]]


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
            lambda x: plica.fold(x.astype(int), 6, (3,), weight=[1, 2, 3]),
            TypeError,
            "cols has dtype int64",
        ),
        (lambda x: plica.fold(x, 6, (3,), dtype="i"), TypeError, "dtype is int32"),
        (lambda x: plica.unfold(x, 2, edge="wrap"), ValueError, "edge is 'wrap'"),
        (lambda x: plica.unfold(x, 2, channel_axis=1), ValueError, "channel_axis is 1"),
        (lambda x: plica.unfold(x, 2, channel_axis=3), IndexError, "channel_axis is 3"),
        (lambda x: plica.unfold(x, 2, stride=2**63 - 1, edge="pad"), ValueError, "within int64"),
        (lambda x: plica.overlap_add(x, 2, edge="pad"), ValueError, "length is missing"),
        (lambda x: plica.overlap_add(x, 2, length=-1), ValueError, "length is -1"),
        (lambda x: plica.overlap_add(x, 2, length=10), ValueError, "expected 4 for length 10"),
        (lambda x: plica.overlap_add(x, 0), ValueError, "step is 0"),
        (lambda x: plica.overlap_add(x, 2**62), ValueError, "fits in int64"),
        (lambda x: plica.overlap_add(x[:, :0], 1), ValueError, "at least one frame"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(np.ones((2, 3, 4)))
