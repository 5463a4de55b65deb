"""Bands with a fill, packed triangles and segsum."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_triangle import batches, diagonals, sides

import plica
from arrays import (
    FLOATS,
    ONE_OF_EACH_SIZE,
    assert_same_bits,
    assert_written,
    random_bits,
    random_numbers,
    rearranged,
    scattered,
    seeds,
    sometimes_broadcast,
)
from plica._arrays import dispatch

dtypes = st.sampled_from(ONE_OF_EACH_SIZE)


def offsets(rows, cols):
    return np.arange(cols) - np.arange(rows)[:, None]


def any_fill(rng, dtype):
    return dtype.type(rng.integers(1, 99) * (np.pi - 1j if dtype.kind == "c" else 1))


@given(batches, sides, sides, diagonals, diagonals, dtypes, seeds)
def test_band(device, batch, rows, cols, lower, upper, dtype, rng):
    x = rearranged(rng, random_bits(rng, (*batch, rows, cols), dtype))
    fill, offset = any_fill(rng, dtype), offsets(rows, cols)
    expected = np.where((-offset <= lower) & (offset <= upper), x, fill)
    assert_same_bits(device.call(plica.band, x, lower, upper, fill=fill), expected)
    assert_same_bits(
        device.call(plica.triu, x, upper, fill=fill), np.where(offset >= upper, x, fill)
    )
    assert_same_bits(
        device.call(plica.tril, x, upper, fill=fill), np.where(offset <= upper, x, fill)
    )
    device.call(plica.band, x, lower, upper, fill=fill, out=x)
    assert_written(x, expected)


@given(st.booleans(), batches, sides, sides, diagonals, dtypes, seeds)
def test_pack_and_unpack(device, upper, batch, rows, cols, diagonal, dtype, rng):
    pack, unpack = (
        (plica.triu_pack, plica.triu_unpack) if upper else (plica.tril_pack, plica.tril_unpack)
    )
    x = sometimes_broadcast(rng, rearranged(rng, random_bits(rng, (*batch, rows, cols), dtype)))
    kept = offsets(rows, cols) >= diagonal if upper else offsets(rows, cols) <= diagonal
    fill = any_fill(rng, dtype)
    for function, arguments, keywords, expected in (
        (pack, (x, diagonal), {}, x[..., kept]),
        (
            unpack,
            (rearranged(rng, x[..., kept]), rows, cols, diagonal),
            {"fill": fill},
            np.where(kept, x, fill),
        ),
    ):
        assert_same_bits(device.call(function, *arguments, **keywords), expected)
        out = scattered(rng, expected.shape, dtype)
        device.call(function, *arguments, **keywords, out=out)
        assert_written(out, expected)


@pytest.mark.parametrize("shape", [(1500, 1301), (9000, 27, 27)])
def test_packing_on_threads(device, rng, shape):
    x = rng.random(shape, np.float32)
    packed = device.call(plica.tril_pack, x, -1)
    assert_same_bits(packed, x[..., offsets(*shape[-2:]) < 0])
    assert_same_bits(device.call(plica.tril_unpack, packed, *shape[-2:], -1), np.tril(x, -1))


def test_a_corner_of_a_huge_matrix_is_instant():
    x = np.broadcast_to(np.float32(7), (2**30, 2**30))
    assert (
        plica.tril_pack(x, 2 - 2**30).tolist() == plica.triu_pack(x, 2**30 - 2).tolist() == [7] * 3
    )


@given(batches, st.integers(0, 40) | st.just(1100), st.sampled_from(FLOATS), seeds)
def test_segsum(device, batch, length, dtype, rng):
    x = rearranged(rng, random_numbers(rng, (*batch[: 2 * (length < 99)], length), dtype))
    x = abs(x) if rng.random() < 0.5 else x
    offset = offsets(length, length)
    terms = np.where(offset < 0, x.astype(np.longdouble)[..., None], 0)
    got = device.call(plica.segsum, x)
    assert (got[..., offset > 0] == -np.inf).all()
    error = abs(np.where(offset > 0, 0, got.astype(np.longdouble)) - terms.cumsum(-2))
    ulp = 2.0 ** np.frexp(abs(terms).cumsum(-2))[1] * float(ml_dtypes.finfo(dtype).eps) / 2
    assert (error <= 2 * ulp).all()
    out = scattered(rng, got.shape, dtype)
    device.call(plica.segsum, x, out=out)
    assert_written(out, got)


def test_a_long_segsum_does_not_drift(device):
    got = device.call(plica.segsum, np.full(2048, -0.01, np.float32))
    np.testing.assert_allclose(got[-1, 0], -20.47, 1e-7)


def segsum_backward(grad, out=None):
    return dispatch.apply("_segsum_backward", (grad,), out)


@given(batches, st.integers(0, 70), st.sampled_from(FLOATS), seeds)
def test_the_gradient_of_segsum(device, batch, length, dtype, rng):
    below = offsets(length, length) < 0
    whole = rng.integers(-3, 4, (*batch, length, length)) * below
    expected = ((whole.cumsum(-1) - whole) * ~below.T).sum(-2).astype(dtype)
    grad = np.where(below, whole, np.nan).astype(dtype)
    np.testing.assert_array_equal(device.call(segsum_backward, grad), expected)
    out = scattered(rng, expected.shape, dtype)
    device.call(segsum_backward, rearranged(rng, grad), out=out)
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("shape", [(4200, 4200), (3, 700, 260, 260)])
def test_the_gradient_of_large_segsums(device, shape):
    k = np.arange(shape[-1])
    got = device.call(segsum_backward, np.broadcast_to(np.float32(1), shape))
    assert (got == k * (shape[-1] - k)).all()


def test_segsum_does_not_cancel(device):
    assert device.call(plica.segsum, np.float32([0, -1e30, 1e-9, -np.inf, 1]))[2, 1] == np.float32(
        1e-9
    )


@pytest.mark.parametrize(
    ("fill", "dtype"),
    [
        (-np.inf, "i"),
        (0.5, "i"),
        (256, "B"),
        (np.int64(-1), "B"),
        (2, "?"),
        (1e6, "e"),
        (1j, "f"),
        ("long", "S2"),
    ],
)
def test_a_fill_that_the_dtype_cannot_hold_is_refused(fill, dtype):
    with pytest.raises(ValueError, match="fill is"):
        plica.tril(np.ones((2, 2), dtype), fill=fill)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: plica.band(x, 0, 0, fill=[1, 2]), TypeError, "fill is"),
        (lambda x: plica.band(x, 0, 0, fill="1"), TypeError, "fill is"),
        (lambda x: plica.tril_pack(x[0]), ValueError, "two axes"),
        (lambda x: plica.tril_unpack(x, 3, 3), ValueError, "last axis of 6"),
        (lambda x: plica.tril_unpack(x, -1, 3), ValueError, "rows is -1"),
        (
            lambda x: plica.tril_unpack(x[:, :0], 2**40, 2**40, -(2**50)),
            ValueError,
            "fits in int64",
        ),
        (lambda x: plica.segsum(x[0, 0]), ValueError, "one axis"),
        (lambda x: plica.segsum(x * 1j), TypeError, "complex128"),
        (lambda x: plica.segsum(x[0], out=x), ValueError, "overlaps"),
    ],
)
def test_refusals(call, error, words):
    with pytest.raises(error, match=words):
        call(np.ones((3, 3)))


@given(st.booleans(), batches, st.sampled_from([0, 1, 2, 7, 64, 67, 150, 600]), dtypes, seeds)
def test_symmetric_unpack(device, upper, batch, side, dtype, rng):
    gap, fill = int(rng.choice([0, 0, 1, 1, 3, 70, 2**62])), any_fill(rng, dtype)
    x = random_bits(rng, (*batch[: side < 100], side, side), dtype)
    offset = offsets(side, side) * (1 if upper else -1)
    expected = np.where(offset >= gap, x, np.where(offset <= -gap, x.swapaxes(-1, -2), fill))
    unpack = plica.triu_unpack if upper else plica.tril_unpack
    arguments = rearranged(rng, x[..., offset >= gap]), side, side, gap if upper else -gap
    assert_same_bits(device.call(unpack, *arguments, fill=fill, symmetric=True), expected)
    out = scattered(rng, expected.shape, dtype)
    device.call(unpack, *arguments, fill=fill, symmetric=True, out=out)
    assert_written(out, expected)


def test_what_cannot_be_symmetric():
    with pytest.raises(ValueError, match="expected a square"):
        plica.triu_unpack(np.ones(5), 2, 3, symmetric=True)
    with pytest.raises(ValueError, match="diagonal is 1; expected 0 or less"):
        plica.tril_unpack(np.ones(4), 2, 2, 1, symmetric=True)
