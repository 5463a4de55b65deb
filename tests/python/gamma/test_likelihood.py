"""The fused likelihoods: their bounds, limits, dtypes and layouts."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import likelihoods as lk
import plica
from arrays import FLOATS, assert_same_bits, assert_written, rearranged, scattered, seeds

INF, NAN = math.inf, math.nan
both_widths = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@both_widths
@pytest.mark.parametrize("name", lk.ALL)
def test_errors_stay_within_their_bounds(torch_device, name, dtype):
    pytest.importorskip("torch")
    from likelihood_errors import worst_errors

    worst = worst_errors(name, dtype, torch_device, 200)
    assert {what: found for what, found in worst.items() if not found[0] <= 32} == {}


def by(function, *names):
    return lambda *arrays: function(**dict(zip(names, arrays, strict=True)))


NB_BY_LOG = by(plica.nb_log_prob, "x", "log_mu", "theta")
NB_BY_LOGITS = by(plica.nb_log_prob, "x", "logits", "theta")
BINOMIAL_BY_LOGITS = by(plica.binomial_log_prob, "k", "n", "logits")


@both_widths
@pytest.mark.parametrize(
    ("function", "arguments", "right"),
    [
        (plica.lbeta, (2, 1e8), -36.8413615),
        (plica.lbeta, (0, 2), INF),
        (plica.lbeta, (2, INF), -INF),
        (plica.lbeta, (-1, 2), INF),
        (plica.lbeta, (-4, 2), -2.48490665),
        (plica.lbeta, (-1.5, 0.5), -INF),
        (plica.lbeta, (1e-40, 1), 92.10340372),
        (plica.log_rising, (1e30, 2), 138.15510558),
        (plica.log_rising, (0, 0), 0),
        (plica.log_rising, (0, 1), -INF),
        (plica.log_rising, (INF, 1), INF),
        (plica.log_rising, (3, -1), -math.log(2)),
        (plica.log_rising, (25, 1e-7), 3.19874255e-7),
        (plica.log_rising, (300, -0.5), -2.85063985),
        (plica.log_binomial, (50, 1e-18), 4.49920534e-18),
        (plica.log_binomial, (2e-10, 1e-10), 1.6449340666e-20),
        (plica.log_binomial, (7, 7), 0),
        (plica.log_binomial, (7, 8), -INF),
        (plica.log_binomial, (7, -1), -INF),
        (plica.log_binomial, (7, 7.5), math.lgamma(8) - math.lgamma(8.5) - math.lgamma(0.5)),
        (plica.log_binomial, (-1, 0), NAN),
        (plica.nb_log_prob, (3, 2.5, 1e7), -1.5428874),
        (plica.nb_log_prob, (3, 2.5, INF), 3 * math.log(2.5) - 2.5 - math.log(6)),
        (plica.nb_log_prob, (0, 2.5, INF), -2.5),
        (plica.nb_log_prob, (0, 0, 2), 0),
        (plica.nb_log_prob, (1, 0, 2), -INF),
        (plica.nb_log_prob, (-1, 1, 2), -INF),
        (plica.nb_log_prob, (1, -1, 2), NAN),
        (plica.nb_log_prob, (1, 1, 0), NAN),
        (plica.nb_log_prob, (0, 2.5, INF, -INF), -2.5),
        (plica.nb_log_prob, (0, 1, 2, INF), 0),
        (plica.nb_log_prob, (1, 1, 2, INF), -INF),
        (plica.nb_log_prob, (1, 0, 2, 0), -INF),
        (plica.dirichlet_expectation, ([1, 0],), [0, -INF]),
        (plica.dirichlet_expectation, ([1, 2, 0],), [-1.5, -0.5, -INF]),
        (plica.dirichlet_expectation, ([0, 0],), [NAN, NAN]),
        (NB_BY_LOG, (2, -120, 5), -240.510826),
        (NB_BY_LOG, (2, -1e4, 5), -20000.510826),
        (NB_BY_LOG, (0, 1e4, 1), -1e4),
        (NB_BY_LOG, (0, -INF, 1), 0),
        (NB_BY_LOGITS, (0, 1, 0), 0),
        (NB_BY_LOGITS, (2, 1, 0), -INF),
        (plica.poisson_log_prob, (0, 0), 0),
        (plica.poisson_log_prob, (1, 0), -INF),
        (plica.poisson_log_prob, (-0.5, 1), -INF),
        (plica.poisson_log_prob, (1, -1), NAN),
        (plica.binomial_log_prob, (1.2e6, 4e6, 0.3), -7.7395172),
        (plica.binomial_log_prob, (0, 3, 0), 0),
        (plica.binomial_log_prob, (3, 3, 1), 0),
        (plica.binomial_log_prob, (2, 3, 1), -INF),
        (plica.binomial_log_prob, (4, 3, 0.5), -INF),
        (plica.binomial_log_prob, (1, 3, 1.5), NAN),
        (BINOMIAL_BY_LOGITS, (3, 3, INF), 0),
        (BINOMIAL_BY_LOGITS, (2, 3, 1e4), math.log(3) - 1e4),
        (plica.beta_binomial_log_prob, (4e5, 1e6, 20, 30), -12.0701818),
        (plica.beta_binomial_log_prob, (0, 0, 2, 3), 0),
        (plica.beta_binomial_log_prob, (0, 1, 1e-20, 1), -1e-20),
        (plica.beta_binomial_log_prob, (2, 1, 2, 3), -INF),
        (plica.gamma_log_prob, (0, 1, 2), math.log(2)),
        (plica.gamma_log_prob, (0, 1, 1), 0),
        (plica.beta_log_prob, (0, 1, 1), 0),
        (plica.gamma_log_prob, (0, 0.5, 2), INF),
        (plica.gamma_log_prob, (0, 2, 2), -INF),
        (plica.gamma_log_prob, (-1, 2, 2), -INF),
        (plica.gamma_log_prob, (1, 0, 2), NAN),
        (plica.beta_log_prob, (0, 1, 3), math.log(3)),
        (plica.beta_log_prob, (1, 2, 0.5), INF),
        (plica.beta_log_prob, (1.5, 2, 2), -INF),
        (plica.student_t_log_prob, (1, INF, 0, 1), -1.41893853),
        (plica.student_t_log_prob, (INF, 3, 0, 1), -INF),
        (plica.student_t_log_prob, (0, 3, 0, 0), NAN),
        (plica.dirichlet_log_prob, ([0, 1], [1, 3]), math.log(3)),
        (plica.dirichlet_log_prob, ([0, 1], [2, 3]), -INF),
        (plica.dirichlet_log_prob, ([2, 2], [2, 2]), math.log(24)),
        (plica.dirichlet_multinomial_log_prob, ([0, 0], [2, 3]), 0),
        (plica.dirichlet_multinomial_log_prob, ([0, 1], [1e-20, 1]), -1e-20),
        (plica.dirichlet_multinomial_log_prob, ([-1, 2], [2, 3]), -INF),
        (plica.dirichlet_expectation, ([5],), [0]),
        (plica.dirichlet_kl, ([1e9, 3], [1e9, 3]), 0),
        (plica.dirichlet_kl, ([1, 2], [3, -1]), NAN),
    ],
)
def test_limits_and_the_domain(device, dtype, function, arguments, right):
    arrays = [np.array([each], dtype) for each in arguments]
    np.testing.assert_allclose(device.call(function, *arrays)[0], right, rtol=5e-7)
    for i in range(len(arrays)):
        assert np.isnan(device.call(function, *arrays[:i], arrays[i] + NAN, *arrays[i + 1 :])).all()


@pytest.mark.parametrize(
    ("function", "arguments", "right"),
    [
        (plica.dirichlet_kl, ([0.5, 1e300], [3, 3]), 2072.7618),
        (plica.dirichlet_kl, ([1.7e308, 1e20], [1, 1e-300]), 712.382),
        (plica.nb_log_prob, (0, 1e151, 1e151), -6.931472e150),
        (plica.nb_log_prob, (0, 1e150, 4e150, -INF), -8.925742e149),
        (plica.gamma_log_prob, (1 + 2**-47, 2.0**100, 2.0**100), 1.7384205),
    ],
)
def test_huge_parameters(device, function, arguments, right):
    got = device.call(function, *(np.array([each], np.float64) for each in arguments))
    np.testing.assert_allclose(got, right, rtol=1e-6)


@both_widths
@pytest.mark.parametrize(
    ("function", "peer"),
    [
        (plica.lbeta, special.betaln),
        (plica.log_rising, lambda x, k: np.log(abs(special.poch(x, k)))),
        (plica.log_binomial, lambda n, k: np.log(abs(special.binom(n, k)))),
    ],
)
def test_negative_arguments_give_scipys_values(device, function, peer, dtype):
    first, second = np.meshgrid(*[np.arange(-6, 6, 0.25)] * 2)
    with np.errstate(divide="ignore"):
        expected = peer(first, second)
    got = device.call(function, first.astype(dtype), second.astype(dtype))
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ["lbeta", "log_rising", "log_binomial"])
def test_negative_arguments_keep_the_bound_and_their_gradients(torch_device, rng, name):
    torch = pytest.importorskip("torch")
    function, exact = lk.ALL[name][:2]
    points = 10 ** rng.uniform(-3, 9, (2, 200)) * rng.choice([-1, 1], (2, 200))
    points[1, :60] = rng.uniform(-3, 3, 60) - points[0, :60]
    got = function(*torch.tensor(points, device=torch_device)).tolist()
    assert (
        max(
            lk.error(y, lk.exactly(exact, *x), np.float64)
            for x, y in zip(points.T, got, strict=True)
        )
        <= 32
    )
    few = torch.tensor(
        [[-2.3, -0.4, 3.6, -5.2], [1.1, -1.3, -4.2, 7.6]], dtype=torch.float64, device=torch_device
    )
    assert torch.autograd.gradcheck(lambda x: function(*x), few.requires_grad_())
    assert torch.autograd.gradgradcheck(lambda x: function(*x), few)


@both_widths
@pytest.mark.parametrize(
    "name",
    [each for each in lk.ALL if each.startswith(("nb", "zinb", "poisson", "binomial", "beta_bin"))],
)
def test_a_discrete_log_probability_is_never_positive(device, rng, name, dtype):
    assert (
        device.call(lk.ALL[name].call, *np.array(lk.ALL[name].sample(rng, 20000), dtype)) <= 0
    ).all()


def test_a_second_derivative_near_the_poisson_limit(torch_device):
    torch = pytest.importorskip("torch")
    alpha = torch.tensor(1e-7, dtype=torch.float64, device=torch_device, requires_grad=True)
    (first,) = torch.autograd.grad(plica.nb_log_prob(7, 3, 1 / alpha), alpha, create_graph=True)
    assert torch.autograd.grad(first, alpha)[0].item() == pytest.approx(-45.9999375, abs=1e-3)


def test_log_binomial_keeps_the_digits_of_long_integers(device):
    out = device.call(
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
def test_layout_and_broadcasting_change_no_bit(device, chosen, shape, dtype, rng):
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
        expected = device.call(function, *(np.moveaxis(each, axis, -1).copy() for each in full))
        expected = np.moveaxis(expected, -1, axis) if count == 1 else np.asarray(expected)
    else:
        expected = device.call(function, *(each.ravel()[::-1].copy() for each in full))[
            ::-1
        ].reshape(shape)
    inputs = [rearranged(rng, each) for each in inputs]
    assert_same_bits(device.call(function, *inputs, **keywords), expected)
    out = scattered(rng, expected.shape, dtype)
    device.call(function, *inputs, **keywords, out=out)
    assert_written(out, expected)
    if function is not plica.dirichlet_kl:
        assert_same_bits(device.call(function, *full, **keywords, out=full[0]), expected)


@both_widths
@pytest.mark.parametrize("length", [16, 100, 257, 700, 5000])
def test_long_dirichlet_axes(device, rng, dtype, length):
    a, b = rng.integers(1, 9, (2, 3, length)).astype(dtype) / 4
    assert (
        lk.error(device.call(plica.dirichlet_kl, a, b)[2], lk.exactly(lk.kl, a[2], b[2]), dtype)
        <= 32
    )
    exact = lk.exactly(lambda row: lk.psi(row[-1]) - lk.psi(sum(row)), a[2])
    assert lk.error(device.call(plica.dirichlet_expectation, a)[2, -1], exact, dtype) <= 8


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_counts_and_numbers_do_not_set_the_dtype(device, dtype):
    x, mu = np.arange(5), np.full(5, 2.5, dtype)
    expected = plica.nb_log_prob(x.astype(float), 2.5, 1e7)
    got = device.call(plica.nb_log_prob, x, mu, 1e7)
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
