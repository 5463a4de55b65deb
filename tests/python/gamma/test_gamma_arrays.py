"""Special values, dtypes and layouts."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plica
from arrays import (
    FLOATS,
    INTEGERS,
    assert_same_bits,
    assert_written,
    rearranged,
    scattered,
    seeds,
    sometimes_broadcast,
)
from reference import LGAMMA, gamma_function

INF, NAN = math.inf, math.nan
orders = st.sampled_from([LGAMMA, 0, 1, 2, 5])
shapes = st.lists(st.sampled_from([0, 1, 1, 2, 3, 4, 5, 8, 17, 40]), max_size=3) | st.sampled_from(
    [[3, 2, 1, 2, 3, 2], [3, 700], [700, 3], [5000], [70, 70]]
)


def arguments(rng, shape, dtype):
    x = rng.uniform(-6, 30, shape) * rng.choice([1, 1e-3], shape)
    return np.asarray(x).astype(dtype)


def without_payloads(y):
    return np.where(np.isnan(y), np.array(NAN, y.dtype), y)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("order", [LGAMMA, 0, 1, 2, 3, 8, 255, 256])
def test_special_values(device, order, dtype):
    x = [0.0, -0.0, -1, -4, -1024, INF, -INF, NAN]
    if order == LGAMMA:
        expected = [INF] * 7 + [NAN]
    elif order == 0:
        expected = [-INF, INF, NAN, NAN, NAN, INF, NAN, NAN]
    else:
        sign = 1 if order % 2 else -1
        expected = [sign * INF] * 5 + [sign * 0.0, NAN, NAN]
    got = device.call(gamma_function(order), np.array(x, dtype))
    assert_same_bits(without_payloads(got), np.array(expected, dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numbers_too_large_for_a_fraction_are_poles(device, dtype):
    x = np.array([-(2.0**60), np.finfo(dtype).min], dtype)
    assert device.call(plica.trigamma, x).tolist() == [INF, INF]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_lgamma_of_one_and_two_is_plus_zero(device, dtype):
    assert_same_bits(device.call(plica.lgamma, np.array([1, 2], dtype)), np.zeros(2, dtype))


@pytest.mark.parametrize(("order", "function"), [(0, plica.digamma), (1, plica.trigamma)])
def test_low_orders_are_the_named_functions(device, rng, order, function):
    x = arguments(rng, 100, np.float32)
    assert_same_bits(device.call(plica.polygamma, order, x), device.call(function, x))


@given(orders, shapes, st.sampled_from(FLOATS), st.sampled_from(FLOATS), seeds)
def test_layout_and_position_change_no_bit(device, order, shape, dtype, out_dtype, rng):
    function = gamma_function(order)
    x = sometimes_broadcast(
        rng, rearranged(rng, np.abs(arguments(rng, shape, dtype), dtype=dtype)[...])
    )
    shuffle = rng.permutation(x.size)
    flat = np.empty(x.size, dtype)
    flat[shuffle] = device.call(function, x.ravel()[shuffle])
    expected = flat.reshape(shape)
    assert_same_bits(device.call(function, x), expected)

    out = scattered(rng, shape, out_dtype)
    assert device.call(function, x, out=out) is out
    with np.errstate(over="ignore"):
        converted = expected.astype(np.float64).astype(out_dtype)
    if (dtype, out_dtype.name) == (np.float64, "bfloat16"):  # ml_dtypes rounds twice
        np.testing.assert_allclose(out.astype(float), converted.astype(float), rtol=2**-7)
    else:
        assert_written(out, converted)


@given(orders, shapes, st.sampled_from(FLOATS), seeds)
def test_in_place(device, order, shape, dtype, rng):
    x = rearranged(rng, arguments(rng, shape, dtype))
    expected = np.asarray(device.call(gamma_function(order), x.copy()))
    device.call(gamma_function(order), x, out=x)
    assert_written(x, expected)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("order", [LGAMMA, 0, 1, 4])
def test_large_arrays_agree_with_small_ones_and_with_the_cpu(device, rng, order, dtype):
    function = gamma_function(order)
    block = arguments(rng, 211, dtype)
    x = np.tile(block, 20001)
    small = function(block) if device.has_float64 else device.call(function, block)
    expected = np.tile(without_payloads(small), 20001)
    for part in (slice(None), slice(1, None), slice(None, None, 3), slice(2**20)):
        assert_same_bits(without_payloads(device.call(function, x[part])), expected[part])


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integers_give_float64(device, dtype):
    x = np.array([0, 1, 2, 7, 100, np.iinfo(dtype).max if dtype.kind != "b" else 1], dtype)
    expected = device.call(plica.trigamma, x.astype(np.float64))
    assert_same_bits(device.call(plica.trigamma, x), expected)
    assert_same_bits(device.call(plica.trigamma, x[::2]), expected[::2])
    narrow = device.call(plica.trigamma, x, out=np.empty(6, np.float16))
    assert_same_bits(narrow, expected.astype(np.float16))


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("step", [1, 2])
def test_the_result_keeps_the_order_of_the_axes(device, axes, step):
    x = np.ones((3, 4, 10))[..., ::step].transpose(axes)
    result = device.call(plica.lgamma, x)
    assert np.argsort(result.strides).tolist() == np.argsort(x.strides).tolist()


def test_sixty_four_axes():
    x = np.arange(1.0, 9).reshape((2,) * 3 + (1,) * 61)[::-1]
    assert_same_bits(plica.digamma(x).ravel(), plica.digamma(x.ravel()))


def test_many_axes_that_cannot_be_merged(device):
    sliced = np.arange(1.0, 3**11 + 1).reshape((3,) * 11)[(slice(2),) * 11]
    assert_same_bits(device.call(plica.digamma, sliced), plica.digamma(sliced.copy()))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("span", [(-30, -1.3), (1.1, 30)], ids=["tiny", "huge"])
def test_alike_neighbours_and_short_rows_change_no_bit(device, rng, dtype, span):
    x = (10 ** rng.uniform(*span, (4096, 2))).astype(dtype)
    x[:, 1] = 3
    among_others = device.call(plica.lgamma, x)[:, 0]
    assert_same_bits(device.call(plica.lgamma, x[:, 0].copy()), among_others)
    rows = x[:4095].reshape(-1, 10)[:, ::2]
    assert_same_bits(device.call(plica.lgamma, rows).ravel(), among_others[:4095])
