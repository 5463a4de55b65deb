"""The ends of each support, infinite parameters, and concentrations past 1e15."""

import math
import os

import mpmath as mp
import numpy as np
import pytest
import torch
from scipy import special, stats
from torch import distributions as d
from torch.testing import assert_close

import likelihoods as lk
import plica
import plica.torch

INF, NAN, EULER = math.inf, math.nan, np.euler_gamma
SEED = int(os.environ.get("PLICA_TEST_SEED", "0"))


@pytest.fixture(params=[torch.float32, torch.float64], ids=["float32", "float64"])
def leaf(request, torch_device):
    """Makes tensors that need a gradient, with the drop-in on."""
    options = {"dtype": request.param, "device": torch_device, "requires_grad": True}
    with plica.torch.enabled(distributions=True):
        yield lambda *values: [torch.tensor(each, **options) for each in values]


def derivative(y, *by):
    for each in by:
        (y,) = torch.autograd.grad(y.sum(), each, create_graph=True)
    return y.tolist()


def near(value):
    return pytest.approx(value, rel=2e-6, abs=1e-12)


def test_a_vanishing_power_leaves_a_finite_gradient(leaf):
    zero, one, a, b, two = leaf(0.0, 1.0, 1.0, 1.0, 2.0)
    for log_prob in (d.Gamma(a, two).log_prob(zero), plica.gamma_log_prob(zero, a, two)):
        assert derivative(log_prob, a) == near(math.log(2) + EULER)
        assert derivative(log_prob, a, a) == near(-(math.pi**2) / 6)
    for x in (zero, one):
        for log_prob in (d.Beta(a, b).log_prob(x), plica.beta_log_prob(x, a, b)):
            assert [derivative(log_prob, each) for each in (a, b)] == near([1, 1])
    x, alpha = leaf([0, 0.25, 0.75], [1.0, 2, 3])
    right = special.psi(6) - special.psi([1, 2, 3]) + np.log([1, 0.25, 0.75])
    for log_prob in (d.Dirichlet(alpha).log_prob(x), plica.dirichlet_log_prob(x, alpha)):
        assert derivative(log_prob, alpha) == near(right)
    assert derivative(plica.poisson_log_prob(zero, 0), zero) == near(EULER)


def test_the_gradients_of_cdfs_at_the_ends(leaf):
    zero, one, three, end, half, two, rate = leaf(0.0, 1.0, 3.0, INF, 0.5, 2.0, 1.0)
    assert derivative(d.Gamma(two, rate).cdf(end) - d.Gamma(two, rate).cdf(one), rate) == near(
        -1 / math.e
    )
    mass = d.Gamma(half, rate).cdf(one) - d.Gamma(half, rate).cdf(zero)
    assert derivative(mass, rate) == near(0.20755375)
    assert derivative(mass, rate, rate) == near(-1.5 * 0.20755375)
    assert derivative(d.Gamma(one, rate).cdf(zero), zero) == 1
    assert derivative(d.Beta(one, three).cdf(zero), zero) == near(3)
    assert derivative(d.Beta(three, rate).cdf(one), one) == near(3)
    assert derivative(d.Gamma(two, three).cdf(zero), zero, zero) == near(9)
    assert derivative(d.Beta(one, three).cdf(zero), zero, zero) == near(-6)
    for value in (end, -end):
        assert [
            derivative(d.StudentT(three, one, two).cdf(value), x) for x in (three, one, two)
        ] == [0] * 3


def test_higher_derivatives_by_x(leaf):
    x, a, rate = leaf(1.5, 2.0, 1.0)
    assert derivative(d.Gamma(a, rate).cdf(x), x, x) == near(-0.11156508)
    with pytest.raises(NotImplementedError, match="gammainc"):
        derivative(plica.gammainc(a, x), a, a, a)


@pytest.mark.parametrize(
    "shapes", [(0.3,), (1,), (7.5,), (4e4,), (0.3, 2), (3, 3), (5, 3e5), (900, 70)]
)
def test_the_density_s_derivatives(torch_device, shapes):
    point = [*shapes, 1.01 * shapes[0] / (sum(shapes) if len(shapes) > 1 else 1)]
    *given, x = (
        torch.tensor(each, dtype=torch.float64, device=torch_device, requires_grad=True)
        for each in point
    )
    lower, upper, log_density = (
        (plica.gammainc, plica.gammaincc, lambda a, x: (a - 1) * mp.log(x) - x - lk.lg(a))
        if len(shapes) == 1
        else (plica.betainc, plica.betaincc, lambda a, b, x: lk.dirichlet([x, 1 - x], [a, b]))
    )
    for by in [*([i] for i in range(len(point))), [len(shapes)] * 2]:
        with mp.workdps(60):
            orders = [by.count(i) for i in range(len(point))]
            right = float(mp.diff(lambda *at: mp.exp(log_density(*at)), point, orders))
        others = [(*given, x)[i] for i in by]
        assert derivative(lower(*given, x), x, *others) == pytest.approx(right, rel=1e-11)
        assert derivative(upper(*given, x), x, *others) == pytest.approx(-right, rel=1e-11)


def test_small_chances_are_not_clamped(leaf):
    one, zero, p = leaf(1.0, 0.0, 1e-8)
    many = torch.full_like(p, 1e8)
    assert d.Binomial(many, p).log_prob(one).item() == near(-1)
    assert d.NegativeBinomial(many, p).log_prob(one).item() == pytest.approx(-1, rel=1e-5)
    for kind in (d.Binomial, d.NegativeBinomial):
        log_prob = kind(5 * one.detach(), zero).log_prob(0 * many)
        assert (log_prob.item(), derivative(log_prob, zero)) == (0, -5)


def test_a_saturated_chance_keeps_stock_s_finite_loss(torch_device):
    logits = torch.tensor([-200.0, -95, 40], device=torch_device, requires_grad=True)

    def step():
        log_prob = d.Binomial(5, logits.sigmoid()).log_prob(torch.full_like(logits, 2))
        return log_prob[::2], torch.autograd.grad(log_prob.sum(), logits)

    stock = step()
    with plica.torch.enabled(distributions=True):
        assert_close(step(), stock)


def test_student_s_limits_and_far_tails(leaf):
    df, x, p, one = leaf(INF, -2.0, 0.975, 1.0)
    assert d.StudentT(df).cdf(x).item() == near(0.022750132)
    assert d.StudentT(df).icdf(p).item() == near(1.959964)
    assert derivative(d.StudentT(df).cdf(x), x) == near(stats.norm.pdf(2))
    assert derivative(d.StudentT(df).icdf(p), df) == 0
    far = torch.finfo(x.dtype).max ** 0.6
    assert d.StudentT(one).cdf(-far).item() * far == near(1 / math.pi)
    assert d.StudentT(one).icdf(1 / far).item() / far == near(-1 / math.pi)


def test_cdfs_take_numbers_and_round_no_value(torch_device):
    one = torch.ones((), device=torch_device)
    with plica.torch.enabled(distributions=True):
        assert_close(d.Beta(2 * one, 1).icdf(0.25), one / 2)
        assert_close(d.Poisson(one).cdf(0), one / math.e)
        x = torch.tensor([0.1], dtype=torch.float64, device=torch_device)
        assert_close(d.Gamma(one, one).cdf(x), -(-x).expm1(), rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("function", "arguments", "limit"),
    [
        (plica.student_t_log_prob, (1, 3, 0, INF), -INF),
        (plica.student_t_log_prob, (1, INF, -INF, 1), -INF),
        (plica.gamma_log_prob, (1, INF, 1), -INF),
        (plica.gamma_log_prob, (1, 2, INF), -INF),
        (plica.gamma_log_prob, (0, 1, INF), INF),
        (plica.gamma_log_prob, (1, INF, INF), NAN),
        (plica.beta_log_prob, (0.5, INF, 1), -INF),
        (plica.beta_log_prob, (1, INF, 1), INF),
        (plica.beta_log_prob, (0.5, INF, INF), NAN),
        (plica.poisson_log_prob, (3, INF), -INF),
        (lambda x, log: plica.poisson_log_prob(x, log_rate=log), (0, INF), -INF),
        (plica.nb_log_prob, (3, INF, 2), -INF),
        (plica.nb_log_prob, (0, INF, INF), -INF),
        (lambda x, z, theta: plica.nb_log_prob(x, theta=theta, logits=z), (3, 0, INF), -INF),
        (lambda x, z, theta: plica.nb_log_prob(x, theta=theta, logits=z), (3, -INF, INF), NAN),
        (plica.nb_log_prob, (3, INF, 2, 0), -INF),
        (plica.binomial_log_prob, (3, INF, 0.5), -INF),
        (plica.binomial_log_prob, (0, INF, 0), 0),
        (plica.beta_binomial_log_prob, (3, 3, INF, 1), 0),
        (plica.beta_binomial_log_prob, (1, 3, 1, INF), -INF),
        (plica.beta_binomial_log_prob, (1, 3, INF, INF), NAN),
    ],
)
def test_an_infinite_parameter_gives_the_limit(leaf, function, arguments, limit):
    given = leaf(*arguments)
    value = function(*given)
    np.testing.assert_equal(value.item(), limit)
    np.testing.assert_equal(
        [derivative(value, x) for x in given], [NAN if limit != limit else 0] * len(given)
    )


def test_extra_zeros_outlast_an_infinite_mean(leaf):
    given = leaf(0, INF, 2, 0)
    value = plica.nb_log_prob(*given)
    assert value.item() == near(-math.log(2))
    assert [derivative(value, x) for x in given] == [0, 0, 0, 0.5]


def test_binomial_coefficients_of_any_n(device):
    n, k = np.float32([[0.5, 0.5, 2, 0.5], [2, 40, 3, -1]])
    right = [math.log(1 / 8), float(mp.log(-mp.binomial(0.5, 40))), -INF, -INF]
    np.testing.assert_allclose(device.call(plica.log_binomial, n, k), right, 1e-6)


def test_a_subnormal_quantile(torch_device):
    p = torch.tensor([1e-139, 1e-60, 1e-175], dtype=torch.float64, device=torch_device)
    got = plica.betaincinv(10, 1e305, p).numpy(force=True)
    right = special.gammaincinv(10, p.cpu().numpy()) / 1e305
    assert got[0] == pytest.approx(5.7013e-319, rel=1e-5, abs=0)
    np.testing.assert_allclose(got, right, rtol=1e-13, atol=1e-323)


def huge_rows(rng, name):
    """Of one size or many, and with a second row that is equal, close or unrelated."""
    length, top = rng.choice([2, 2, 3, 5, 40]), rng.choice([18, 25, 40, 100, 290])
    size = rng.uniform(15, top)
    alpha = 10 ** (size - rng.choice([0.3, 5, size + 2]) * rng.random(length))
    alpha[rng.integers(length)] = 10**size
    spread = rng.choice([0, 1, 1e-3, 1e-9]) if rng.random() < 0.6 else np.minimum(alpha**-0.5, 1)
    other = alpha * np.exp(spread * rng.standard_normal(length))
    if name == "dirichlet_expectation":
        return [alpha]
    if name == "dirichlet_kl":
        return [alpha, other * rng.choice([1, 1, 2, 3, 1e-12])][:: rng.choice([1, -1])]
    if name == "dirichlet_log_prob":
        return [np.maximum(other / other.sum(), rng.choice([1e-300, 1e-17])), alpha]
    counts = np.round(other / other.sum() * lk.counts(rng, 1))
    return [counts + (rng.random(length) < 0.2) * lk.counts(rng, length), alpha]


@pytest.mark.parametrize("name", lk.ALONG_AXIS)
def test_dirichlet_functions_keep_their_bound_past_1e15(torch_device, name, monkeypatch):
    monkeypatch.setattr(lk, "PRECISION", 2200)
    rng, likelihood = np.random.default_rng(SEED), lk.ALONG_AXIS[name]
    for _ in range(int(os.environ.get("PLICA_TEST_EXAMPLES", "80"))):
        rows = huge_rows(rng, name)
        got = likelihood.call(*(torch.tensor(x, device=torch_device) for x in rows)).ravel()[0]
        exact = np.ravel(lk.exactly(likelihood.exact, *rows))[0]
        assert lk.error(got.item(), exact, np.float64) <= 32, [x.tolist() for x in rows]


@pytest.mark.parametrize("size", [1e17, 1e160, 1e306])
def test_gamma_and_beta_densities_at_huge_shapes(torch_device, size, monkeypatch):
    monkeypatch.setattr(lk, "PRECISION", 2200)
    for name, point in [
        ("gamma_log_prob", [size, size, 1]),
        ("gamma_log_prob", [size * (1 + 1e-9), size, 1]),
        ("gamma_log_prob", [size / 2, size, 1]),
        ("beta_log_prob", [0.5, size, size]),
        ("beta_log_prob", [0.25, size, 3 * size]),
        ("beta_log_prob", [2 / size, 3, size]),
    ]:
        likelihood = lk.ELEMENTWISE[name]
        got = likelihood.call(*torch.tensor(point, dtype=torch.float64, device=torch_device))
        assert lk.error(got.item(), lk.exactly(likelihood.exact, *point), np.float64) <= 32, point


@pytest.mark.parametrize(
    ("logit", "dtype", "count"),
    [
        (-82, torch.float32, 1),
        (-8, torch.float16, 1),
        (7.5, torch.float16, 1),
        (-5.3, torch.float16, 100),
    ],
)
def test_a_steep_chance_leaves_the_logit_s_gradient_finite(logit, dtype, count):
    z = torch.tensor(float(logit), dtype=dtype, requires_grad=True)
    x = torch.full((1000 if count == 1 else 1,), count, dtype=dtype)

    def gradient():
        return derivative(d.Binomial(100, z.sigmoid()).log_prob(x), z)

    stock = gradient()
    with plica.torch.enabled(distributions=True):
        assert gradient() == pytest.approx(stock, rel=0.01)


def test_expanding_keeps_small_chances(leaf):
    one, p = leaf(1.0, 1e-8)
    counts = d.NegativeBinomial(1e8 * one, p)
    assert counts.logits < 0  # they are now cached
    assert counts.expand((1,)).log_prob(one).item() == pytest.approx(-1, rel=1e-5)


def test_an_infinite_neighbour_spoils_no_gradient(leaf):
    two, rate, p, z, zero, end = leaf(2.0, 1.0, [1.0, 0.5], 800.0, 0.0, INF)
    assert derivative(d.Gamma(two, rate).icdf(p)[1], rate) == near(-1.67834699)
    assert d.Gamma(two, end).cdf(zero) == 0
    below = d.NegativeBinomial(rate.detach() / 1024, logits=z).cdf(two)
    assert below.item() == near(float(mp.betainc(1 / 1024, 3, 0, mp.exp(-800), regularized=True)))
    assert derivative(below, z) == near(-below.item() / 1024)
