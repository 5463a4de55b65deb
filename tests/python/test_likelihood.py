"""The fused likelihoods: their bounds, limits, dtypes and layouts."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import likelihoods as lk
import plica
from arrays import FLOATS, assert_same_bits, assert_written, rearranged, scattered, seeds

INF, NAN = math.inf, math.nan
both_widths = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@both_widths
@pytest.mark.parametrize("name", [*lk.ELEMENTWISE, "dirichlet_expectation", "dirichlet_kl"])
def test_errors_stay_within_their_bounds(torch_device, name, dtype):
    pytest.importorskip("torch")
    from likelihood_errors import MEASURES

    value, gradient = MEASURES[name](name, dtype, torch_device, 250)
    assert value[0] <= 32
    assert gradient[0] <= (32 if name in lk.ELEMENTWISE else 256)


@both_widths
@pytest.mark.parametrize(
    ("function", "arguments", "right"),
    [
        (plica.lbeta, (2, 1e8), -36.8413615),
        (plica.lbeta, (0, 2), INF),
        (plica.lbeta, (2, INF), -INF),
        (plica.lbeta, (-1, 2), NAN),
        (plica.lbeta, (1e-40, 1), 92.10340372),
        (plica.log_rising, (1e30, 2), 138.15510558),
        (plica.log_rising, (0, 0), 0),
        (plica.log_rising, (0, 1), -INF),
        (plica.log_rising, (INF, 1), INF),
        (plica.log_rising, (2, -1), NAN),
        (plica.log_binomial, (7, 7), 0),
        (plica.log_binomial, (7, 8), -INF),
        (plica.log_binomial, (7, -1), -INF),
        (plica.log_binomial, (7, 7.5), NAN),
        (plica.log_binomial, (-1, 0), NAN),
        (plica.nb_log_prob, (3, 2.5, 1e7), -1.5428874),
        (plica.nb_log_prob, (3, 2.5, INF), 3 * math.log(2.5) - 2.5 - math.log(6)),
        (plica.nb_log_prob, (0, 2.5, INF), -2.5),
        (plica.nb_log_prob, (0, 0, 2), 0),
        (plica.nb_log_prob, (1, 0, 2), -INF),
        (plica.nb_log_prob, (-1, 1, 2), NAN),
        (plica.nb_log_prob, (1, -1, 2), NAN),
        (plica.nb_log_prob, (1, 1, 0), NAN),
        (plica.nb_log_prob, (0, 2.5, INF, -INF), -2.5),
        (plica.nb_log_prob, (0, 1, 2, INF), 0),
        (plica.nb_log_prob, (1, 1, 2, INF), -INF),
        (plica.nb_log_prob, (1, 0, 2, 0), -INF),
        (plica.dirichlet_expectation, ([1, 0],), [NAN, NAN]),
        (plica.dirichlet_expectation, ([5],), [0]),
        (plica.dirichlet_kl, ([1e9, 3], [1e9, 3]), 0),
        (plica.dirichlet_kl, ([1, 2], [3, -1]), NAN),
    ],
)
def test_limits_and_the_domain(full_device, dtype, function, arguments, right):
    arrays = [np.array([each], dtype) for each in arguments]
    np.testing.assert_allclose(full_device.call(function, *arrays)[0], right, rtol=5e-7)
    for i in range(len(arrays)):
        assert np.isnan(
            full_device.call(function, *arrays[:i], arrays[i] + NAN, *arrays[i + 1 :])
        ).all()


def test_log_binomial_keeps_the_digits_of_long_integers(full_device):
    out = full_device.call(
        plica.log_binomial, np.array([10**9 + 1]), np.array([10**9]), out=np.empty(1, np.float32)
    )
    assert out[0] == np.float32(math.log(10**9 + 1))


FUNCTIONS = [
    (plica.lbeta, 2),
    (plica.log_rising, 2),
    (plica.nb_log_prob, 3),
    (plica.nb_log_prob, 4),
    (plica.dirichlet_expectation, 1),
    (plica.dirichlet_kl, 2),
]
shapes = st.lists(st.sampled_from([1, 2, 3, 8, 17]), min_size=1, max_size=3) | st.sampled_from(
    [[3, 700], [700, 3], [0, 2], [2, 9000]]
)


@given(st.sampled_from(FUNCTIONS), shapes, st.sampled_from(FLOATS), seeds)
def test_layout_and_broadcasting_change_no_bit(full_device, chosen, shape, dtype, rng):
    function, count = chosen
    own_shapes = [
        [size if i == 0 or rng.random() < 0.6 else 1 for size in shape] for i in range(count)
    ]
    inputs = [rng.uniform(0.1, 30, each).astype(dtype) for each in rng.permutation(own_shapes)]
    full = [each.copy() for each in np.broadcast_arrays(*inputs)]
    keywords = {}
    if "dirichlet" in function.__name__:
        axis = int(rng.choice(np.flatnonzero(shape)))
        keywords = {"axis": axis}
        expected = full_device.call(
            function, *(np.moveaxis(each, axis, -1).copy() for each in full)
        )
        expected = np.moveaxis(expected, -1, axis) if count == 1 else np.asarray(expected)
    else:
        expected = full_device.call(function, *(each.ravel()[::-1].copy() for each in full))[
            ::-1
        ].reshape(shape)
    inputs = [rearranged(rng, each) for each in inputs]
    assert_same_bits(full_device.call(function, *inputs, **keywords), expected)
    out = scattered(rng, expected.shape, dtype)
    full_device.call(function, *inputs, **keywords, out=out)
    assert_written(out, expected)
    if function is not plica.dirichlet_kl:
        assert_same_bits(full_device.call(function, *full, **keywords, out=full[0]), expected)


@both_widths
@pytest.mark.parametrize("length", [16, 100, 257, 700, 5000])
def test_long_dirichlet_axes(full_device, rng, dtype, length):
    a, b = rng.integers(1, 9, (2, 3, length)).astype(dtype) / 4
    assert (
        lk.error(
            full_device.call(plica.dirichlet_kl, a, b)[2], lk.exactly(lk.kl, a[2], b[2]), dtype
        )
        <= 32
    )
    exact = lk.exactly(lambda row: lk.psi(row[-1]) - lk.psi(sum(row)), a[2])
    assert lk.error(full_device.call(plica.dirichlet_expectation, a)[2, -1], exact, dtype) <= 8


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_counts_and_numbers_do_not_set_the_dtype(full_device, dtype):
    x, mu = np.arange(5), np.full(5, 2.5, dtype)
    expected = plica.nb_log_prob(x.astype(float), 2.5, 1e7)
    got = full_device.call(plica.nb_log_prob, x, mu, 1e7)
    assert got.dtype == dtype
    np.testing.assert_allclose(
        got.astype(float), expected, rtol=2**-8 if dtype.itemsize == 2 else 1e-6
    )


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: plica.lbeta(x, x.T), ValueError, r"b has shape \(3, 2\)"),
        (lambda x: plica.nb_log_prob(x, x, 1j), TypeError, "theta has dtype complex128"),
        (lambda x: plica.lbeta(x, "2"), TypeError, "b has dtype"),
        (lambda x: plica.lbeta(x, x[0], out=x), ValueError, "out overlaps b"),
        (lambda x: plica.lbeta(x, 1, out=x[0].copy()), ValueError, "out has shape"),
        (lambda x: plica.lbeta(x, 1, out=x.astype(int)), TypeError, "out has dtype"),
        (lambda x: plica.dirichlet_expectation(x, 2), IndexError, "axis is 2"),
        (lambda x: plica.dirichlet_expectation(1.0), IndexError, "at least one axis"),
        (lambda x: plica.dirichlet_kl(x[:, :0], 1), ValueError, "at least one element"),
    ],
)
def test_refusals(call, error, words):
    x = np.ones((2, 3))
    with pytest.raises(error, match=words):
        call(x)
    assert (x == 1).all()
