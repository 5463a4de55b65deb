"""The error bounds, against mpmath."""

import functools
import math
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import mpmath as mp
import numpy as np
import pytest

import sweep
from arrays import BFLOAT16
from reference import LGAMMA, bound, exact_gamma, gamma_function, ulp_error

ORDERS = [LGAMMA, 0, 1, 2, 3, 4, 5, 8, 18, 36, 100, 175, 255, 256]


def around(points, dtype, reach=2):
    bits = np.array(points, dtype).view(f"i{np.dtype(dtype).itemsize}")
    return (bits[:, None] + np.arange(-reach, reach + 1, dtype=bits.dtype)).ravel().view(dtype)


def roots(order):
    if order == LGAMMA:
        starts = [1, 2, -2.457, -2.7477, -3.1436, -3.9553, -4.0394]
    elif order == 0:
        starts = [1.46, -0.504, -1.573, -2.61, -9.7, -1000.864]
    else:
        starts = [-0.5, -1.5, -7.5] if order in (2, 4) else []
    return [
        float(mp.findroot(lambda x: exact_gamma(order, x), (s, s + 1e-5), tol=1e-12, verify=False))
        for s in starts
    ]


def sample(order, dtype):
    rng = np.random.default_rng(order + 1)
    info = np.finfo(dtype)
    count = 150 if order < 2 else 40
    lowest = math.log2(info.smallest_subnormal)
    whole = -np.floor(2 ** rng.uniform(0, info.nmant - 2, count))
    with np.errstate(over="ignore"):
        parts = [
            2 ** rng.uniform(lowest, info.maxexp - 1e-3, count),
            -(2 ** rng.uniform(lowest, info.nmant, count)),
            2 ** rng.uniform(-6, 8, 2 * count),
            rng.uniform(-20, 0, count),
            max(order, 1) * rng.uniform(0.1, 3, count),  # where a high order is finite
            whole + rng.choice([-1, 1], count) * 2 ** rng.uniform(-info.nmant, -1, count),
            whole[:10] + 0.5,
            around(
                [0.0625, 0.25, 1.25, 1.5, 1.75, 2.5, 12, -0.5, -11, -15.5, info.smallest_normal],
                dtype,
                1,
            ),
            around(roots(order), dtype),
            [info.max, info.smallest_subnormal, -info.smallest_subnormal],
        ]
        x = np.concatenate([np.asarray(part).astype(dtype) for part in parts])
    return x[(x > 0) | (x != np.floor(x))]


@functools.cache
def truths(order, dtype, has_float64):
    x = sample(order, dtype)
    exact = [exact_gamma(order, each) for each in x]
    scales = [
        max(abs(value), abs(exact_gamma(order, 1 - each)))
        if (dtype == np.float64 or not has_float64) and each < 0
        else value
        for each, value in zip(x, exact, strict=True)
    ]
    return x, exact, scales


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", ORDERS)
def test_error_stays_within_its_bound(device, order, dtype):
    device.call(gamma_function(order), np.ones(1, dtype))  # skips before the slow part, if it must
    x, exact, scales = truths(order, dtype, device.has_float64)
    got = device.call(gamma_function(order), x)
    errors = [ulp_error(*each[:2], dtype, each[2]) for each in zip(got, exact, scales, strict=True)]
    failures = [
        (float(at), error)
        for at, error in zip(x, errors, strict=True)
        if error > bound(order, dtype, at, device.has_float64)
    ]
    assert not failures


@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
@pytest.mark.parametrize("order", [*range(LGAMMA, 9), 20, 21, 256])
def test_every_16_bit_result_is_correctly_rounded(device, order, dtype):
    """The float64 result settles all but the closest cases, and mpmath settles those."""
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    function = gamma_function(order)
    with np.errstate(all="ignore"):
        wide = function(x.astype(np.float64))
        info = ml_dtypes.finfo(dtype)
        step = np.ldexp(1.0, np.maximum(np.frexp(wide)[1] - 1, info.minexp) - info.nmant)
        steps = wide / step
        nearest = np.round(steps)
        for i in np.flatnonzero(abs(abs(steps - nearest) - 0.5) < 1e-7):
            if order <= 8 and abs(wide[i]) < 2 * float(info.max):
                with mp.workprec(500):
                    nearest[i] = math.copysign(
                        mp.nint(exact_gamma(order, x[i], 500) / step[i]), wide[i]
                    )
        expected = (nearest * step).astype(dtype)
        # Small arrays are evaluated, and large ones looked up.
        for got in (device.call(function, x), device.call(function, np.tile(x, 9))[-len(x) :]):
            is_nan = np.isnan(expected)
            np.testing.assert_array_equal(np.isnan(got), is_nan)
            distance = abs(got.view(np.uint16).astype(int) - expected.view(np.uint16))[~is_nan]
            assert distance.max() <= (0 if order <= 8 else 1)


@pytest.mark.parametrize(
    ("order", "x", "dtype", "right"),
    [
        (1, 0.75, np.float64, 2.5418796476716065),
        (1, -6.999899864196777, np.float32, 99728949),
        (0, 1.4616321325302124, np.float32, -1.20360525e-8),
        (0, -1800.99999995, np.float64, -20000022.112741681),
        (18, 400, np.float32, -5.2933137e-33),
        (36, 28, np.float32, -1.46895833e-12),
        (175, 70, np.float64, 2.2446266840019249e-7),
        (2, -30000000.25, np.float64, 124.02510672119928),
    ],
)
def test_values_that_other_libraries_miss(device, order, x, dtype, right):
    got = device.call(gamma_function(order), np.array([x], dtype))[0]
    assert ulp_error(got, right, dtype) <= bound(order, dtype, x, device.has_float64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", [LGAMMA, 0, 1, 2, 7, 30, 180])
def test_overflow_and_underflow_come_where_the_true_value_has_them(device, order, dtype):
    """Bisects for the first x at which the result changes kind, and checks both sides of it."""
    function = gamma_function(order)
    word = f"i{np.dtype(dtype).itemsize}"
    ends = np.array([np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max], dtype)
    for test in (np.isinf, lambda y: y == 0):
        low, high = map(int, ends.view(word))
        at_low = test(function(ends[:1]))[0]
        while high - low > 1:
            middle = (low + high) // 2
            same = test(function(np.array([middle], word).view(dtype)))[0] == at_low
            low, high = (middle, high) if same else (low, middle)
        x = np.array([low, high], word).view(dtype)
        for at, got in zip(x, device.call(function, x), strict=True):
            assert ulp_error(got, exact_gamma(order, at), dtype) <= bound(
                order, dtype, at, device.has_float64
            )


def test_float64_lgamma_keeps_its_relative_accuracy_on_the_left(device, rng):
    poles = -rng.integers(3, 24, 1500)
    reach = np.exp(
        -np.array([math.lgamma(1 - each) for each in poles]) * rng.uniform(0.5, 1.2, 1500)
    )
    roots_there = np.array(roots(LGAMMA)[2:])
    beside = roots_there[:, None] + 10 ** rng.uniform(-15, -1, 80) * rng.choice([-1, 1], 80)
    parts = poles + reach * rng.choice([-1, 1], 1500), beside.ravel(), around(roots_there, float)
    x = np.concatenate([*parts, rng.uniform(-6, -1, 1500), [-2.4570247382208006]])
    x = x[x % 1 != 0]
    got = device.call(gamma_function(LGAMMA), x)
    assert got[-1] == pytest.approx(5.61919236e-17, rel=1e-8, abs=0)
    errors = [ulp_error(y, exact_gamma(LGAMMA, at), float) for at, y in zip(x, got, strict=True)]
    assert max(errors) <= 16, x[np.argmax(errors)]


# Where the exhaustive sweep finds each order's worst error, on any back end.
WORST = {
    -1: [1.2449927, 1.2471393, 1.498, -1.5889916],
    0: [1.2542167, -66.795906, -0.51088864],
    1: [0.12650636, -46.551765],
    2: [0.8301746, -32.49999],
    3: [1.1356549, -12.662071],
}


@pytest.mark.parametrize("order", WORST)
def test_a_slice_of_the_sweep(device, order):
    starts = [
        *np.float32(WORST[order]).view(np.uint32) // 2**12 * 2**12,
        *range(0, 2**32, 2**25 + 2**22),
    ]
    for first in map(int, starts):
        error, x = sweep.worst_in_run(device, order, first, 2**12)
        assert error <= bound(order, np.float32, -1 if first >> 31 else 1, device.has_float64), x


def test_the_generator_reproduces_the_coefficients(tmp_path):
    root = Path(__file__).parents[3]
    subprocess.run([sys.executable, root / "tools/generate_coefficients.py", tmp_path], check=True)
    for path in (root / "include/plica/math/generated").iterdir():
        assert (tmp_path / path.name).read_text() == path.read_text()
