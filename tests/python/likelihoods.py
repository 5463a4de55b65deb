"""The fused likelihoods as plain formulas in mpmath, and samples of their arguments."""

import math

import mpmath as mp
import numpy as np

import plica
from reference import ulp_error

lg, psi = mp.loggamma, mp.digamma


def _nb(x, mu, theta, z=None):
    plain = lg(x + theta) - lg(theta) - lg(x + 1) - theta * mp.log1p(mu / theta)
    plain -= x * mp.log1p(theta / mu)
    if z is None:
        return plain
    return (mp.log(mp.exp(z) + mp.exp(plain)) if x == 0 else plain) - mp.log1p(mp.exp(z))


def _nb_slopes(x, mu, theta, z=None):
    slopes = [
        psi(x + theta) - psi(x + 1) - mp.log1p(theta / mu),
        x / mu - (x + theta) / (mu + theta),
        psi(x + theta) - psi(theta) - mp.log1p(mu / theta) + (mu - x) / (mu + theta),
    ]
    if z is None:
        return slopes
    own = 1 / (1 + mp.exp(z - _nb(x, mu, theta))) if x == 0 else 1
    return [*(own * each for each in slopes), 1 / (1 + mp.exp(z)) - own]


def expectation(alpha):
    shared = psi(sum(alpha))
    return [psi(each) - shared for each in alpha]


def expectation_slopes(alpha, grad):
    shared = sum(grad) * mp.psi(1, sum(alpha))
    return [g * mp.psi(1, a) - shared for a, g in zip(alpha, grad, strict=True)]


def kl(a, b):
    terms = (lg(q) - lg(p) + (p - q) * e for p, q, e in zip(a, b, expectation(a), strict=True))
    return lg(sum(a)) - lg(sum(b)) + sum(terms)


def kl_slopes(a, b):
    by_b = [q - p for p, q in zip(expectation(a), expectation(b), strict=True)]
    return [*expectation_slopes(a, [p - q for p, q in zip(a, b, strict=True)]), *by_b]


# name: (plica's function, the exact value, the exact partial derivatives)
ELEMENTWISE = {
    "lbeta": (
        plica.lbeta,
        lambda a, b: lg(a) + lg(b) - lg(a + b),
        lambda a, b: [psi(a) - psi(a + b), psi(b) - psi(a + b)],
    ),
    "log_rising": (
        plica.log_rising,
        lambda x, k: lg(x + k) - lg(x),
        lambda x, k: [psi(x + k) - psi(x), psi(x + k)],
    ),
    "log_binomial": (
        plica.log_binomial,
        lambda n, k: lg(n + 1) - lg(k + 1) - lg(n - k + 1),
        lambda n, k: [psi(n + 1) - psi(n - k + 1), psi(n - k + 1) - psi(k + 1)],
    ),
    "nb": (plica.nb_log_prob, _nb, _nb_slopes),
    "zinb": (plica.nb_log_prob, _nb, _nb_slopes),
}


def parameters(rng, shape):
    """From 1e-6 to 1e9, half of them near 1."""
    return 10 ** np.where(
        rng.random(shape) < 0.5, rng.uniform(-6, 9, shape), rng.uniform(-2, 2, shape)
    )


def counts(rng, shape):
    return np.floor(10 ** (rng.uniform(-0.1, 1, shape) * rng.choice([1.3, 6], shape)))


def sample(name, rng, count, dtype):
    """The arguments, as rows. Some lie where the plain formula's terms cancel most."""
    first, second, whole = parameters(rng, count), parameters(rng, count), counts(rng, count)
    hard = rng.random(count) < 0.4
    if name == "lbeta":
        columns = first, second
    elif name == "log_rising":
        k = np.where(
            hard, rng.uniform(0, 11, count), np.where(rng.random(count) < 0.5, whole, second)
        )
        columns = (
            np.where(
                hard,
                np.clip(1 / np.exp([math.lgamma(each + 1e-9) for each in k.clip(0, 11)]), 1e-6, 9),
                first,
            ),
            k,
        )
    elif name == "log_binomial":
        columns = whole + np.where(hard, counts(rng, count), first), whole
    else:
        spread = np.sqrt(whole + whole**2 / second) * rng.standard_normal(count)
        mu = np.where(hard, abs(whole + spread).clip(1e-6, 1e9), first)
        columns = (whole, mu, second, rng.normal(0, 6, count))[: 3 + (name == "zinb")]
    return np.array(columns, dtype)


def dirichlet_sample(rng, length, dtype):
    """Two rows: of any sizes, or of one size and close to each other."""
    if rng.random() < 0.5:
        return parameters(rng, (2, length)).astype(dtype)
    a = parameters(rng, 1) * rng.uniform(0.5, 2, length)
    return np.array([a, a * np.exp(10 ** rng.uniform(-5, 0) * rng.standard_normal(length))], dtype)


def exactly(function, *arguments):
    with mp.workprec(200):
        return function(
            *(np.vectorize(mp.mpf, "O")(np.asarray(each, float))[()] for each in arguments)
        )


def error(got, exact, dtype, floor=1):
    """In ULP of max(|result|, floor)."""
    return ulp_error(got, exact, dtype, max(abs(exact), floor))
