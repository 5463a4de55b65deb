"""The catalogue's functions as plain formulas in mpmath, and samples of their arguments."""

import math
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np

import plica
from reference import ulp_error

PRECISION = 700
psi = mp.digamma


def lg(x):
    return mp.loggamma(x).real


def sigmoid(z):
    return 1 / (1 + mp.exp(-z))


def lbeta(a, b):
    return lg(a) + lg(b) - lg(a + b)


def log_binomial(n, k):
    return lg(n + 1) - lg(k + 1) - lg(n - k + 1)


def nb(x, mu, theta, z=None):
    plain = lg(x + theta) - lg(theta) - lg(x + 1) - theta * mp.log1p(mu / theta)
    plain -= x * mp.log1p(theta / mu)
    if z is None:
        return plain
    # Not x == 0, so that a difference quotient in x stays on one side.
    return (mp.log(mp.exp(z) + mp.exp(plain)) if abs(x) < 1e-50 else plain) - mp.log1p(mp.exp(z))


def poisson(x, rate):
    return x * mp.log(rate) - rate - lg(x + 1)


def binomial(k, n, p):
    return log_binomial(n, k) + k * mp.log(p) + (n - k) * mp.log1p(-p)


def student(x, df, loc, scale):
    spread = mp.log1p(((x - loc) / scale) ** 2 / df)
    return -lbeta(df / 2, mp.mpf(0.5)) - mp.log(df) / 2 - mp.log(scale) - (df + 1) / 2 * spread


def expectation(alpha):
    of_total = psi(sum(alpha))
    return [psi(each) - of_total for each in alpha]


def kl(a, b):
    terms = (lg(q) - lg(p) + (p - q) * e for p, q, e in zip(a, b, expectation(a), strict=True))
    return lg(sum(a)) - lg(sum(b)) + sum(terms)


def dirichlet(x, alpha):
    return lg(sum(alpha)) + sum((a - 1) * mp.log(p) - lg(a) for p, a in zip(x, alpha, strict=True))


def multinomial(x, alpha):
    each = sum(lg(a + k) - lg(a) - lg(k + 1) for k, a in zip(x, alpha, strict=True))
    return each + lg(sum(x) + 1) + lg(sum(alpha)) - lg(sum(alpha) + sum(x))


def parameters(rng, shape):
    """From 1e-30 to 1e12. A third are near 1, and a third from 1e-6 up."""
    return 10 ** rng.uniform(
        *np.moveaxis(np.array([[-30, 12], [-6, 12], [-2, 2]])[rng.integers(3, size=shape)], -1, 0)
    )


def counts(rng, shape):
    """Most are whole."""
    whole = np.floor(10 ** (rng.uniform(-0.1, 1, shape) * rng.choice([1.3, 6, 12], shape)))
    return np.where(rng.random(shape) < 0.15, parameters(rng, shape), whole)


def _near(rng, centre, deviation, other, least=1e-30, most=1e12):
    """Half lie where the plain formula's terms cancel most."""
    close = abs(centre + deviation * rng.normal(0, 2, centre.shape)).clip(least, most)
    return np.where(rng.random(centre.shape) < 0.5, close, other)


def _chances(rng, n):
    small = parameters(rng, n)
    return (small / (1 + small)).clip(0, 1 - 1e-7)


def _rising(rng, n):
    k = rng.uniform(0, 29, n)
    at_root = np.exp([-math.lgamma(each + 1e-9) for each in k]).clip(1e-30, 9)
    hard = rng.random(n) < 0.3
    return np.where(hard, at_root, parameters(rng, n)), np.where(hard, k, counts(rng, n))


def _nb(rng, n):
    x, theta = counts(rng, n), parameters(rng, n)
    return x, _near(rng, x, np.sqrt(x + x**2 / theta), parameters(rng, n)), theta


def _poisson(rng, n):
    x = counts(rng, n)
    return x, _near(rng, x, np.sqrt(x), parameters(rng, n))


def _binomial(rng, n):
    k, m = counts(rng, n), counts(rng, n)
    total = k + m + 1e-30
    return (
        k,
        k + m,
        _near(rng, k / total, np.sqrt(k * m / total**3), _chances(rng, n), most=1 - 1e-7),
    )


def _beta_binomial(rng, n):
    k, total, p = _binomial(rng, n)
    size, alike = parameters(rng, n), rng.random(n) < 0.5
    return (
        k,
        total,
        *(np.where(alike, (each * size).clip(1e-30), parameters(rng, n)) for each in (p, 1 - p)),
    )


def _gamma(rng, n):
    a, rate = parameters(rng, (2, n))
    return _near(rng, a / rate, np.sqrt(a) / rate, parameters(rng, n)), a, rate


def _beta(rng, n):
    a, b = parameters(rng, (2, n))
    deviation = np.sqrt(a * b / (a + b + 1)) / (a + b)
    return _near(rng, a / (a + b), deviation, _chances(rng, n), most=1 - 1e-7), a, b


def _student(rng, n):
    df, loc, scale = parameters(rng, (3, n))
    loc *= rng.integers(-1, 2, n)
    return _near(rng, loc, scale * 10 ** rng.uniform(0, 2, n), parameters(rng, n)), df, loc, scale


def _rows(rng, length):
    """Two rows: of any sizes, or of one size and close to each other."""
    if rng.random() < 0.5:
        return parameters(rng, (2, length))
    a = parameters(rng, 1) * rng.uniform(0.5, 2, length)
    return a, a * np.exp(10 ** rng.uniform(-5, 0) * rng.standard_normal(length))


def _dirichlet(rng, length):
    alpha, other = _rows(rng, length)
    return (other / other.sum()).clip(1e-30), alpha


def _multinomial(rng, length):
    alpha, other = _rows(rng, length)
    alike = np.round(other / other.sum() * counts(rng, 1))
    return alike if rng.random() < 0.5 else counts(rng, length) * (rng.random(length) < 0.7), alpha


class Likelihood(NamedTuple):
    call: Callable
    exact: Callable
    sample: Callable  # from a generator and a count, or the length of a row
    from_logarithm: bool = False  # so its value may err as a derivative may


def _variants(name, call, exact, sample, index, forms):
    """`forms` has, for each keyword, functions of the arguments to it and back."""

    def variant(keyword, there, back):
        def sampled(rng, n):
            columns = sample(rng, n)
            return (*columns[:index], there(*columns), *columns[index + 1 :])

        def called(*given, **keywords):
            later = dict(zip(("theta", "zi_logits"), given[index + 1 :], strict=False))
            return call(*given[:index], **{keyword: given[index]}, **later, **keywords)

        return Likelihood(
            called, lambda *a: exact(*a[:index], back(*a), *a[index + 1 :]), sampled, True
        )

    found = {f"{name}_by_{keyword}": variant(keyword, *form) for keyword, form in forms.items()}
    return {name: Likelihood(call, exact, sample), **found}


_LOG = lambda _, mean, *rest: np.log(mean), lambda _, log, *rest: mp.exp(log)
_NB_FORMS = {
    "log_mu": _LOG,
    "logits": (
        lambda _, mu, theta, *z: np.log(mu / theta),
        lambda _, odds, theta, *z: theta * mp.exp(odds),
    ),
}
_LOGITS = {"logits": (lambda k, n, p: np.log(p / (1 - p)), lambda k, n, z: sigmoid(z))}

ELEMENTWISE = {
    "lbeta": Likelihood(plica.lbeta, lbeta, lambda rng, n: parameters(rng, (2, n))),
    "log_rising": Likelihood(plica.log_rising, lambda x, k: lg(x + k) - lg(x), _rising),
    "log_binomial": Likelihood(plica.log_binomial, log_binomial, lambda *a: _binomial(*a)[1::-1]),
    **_variants("nb_log_prob", plica.nb_log_prob, nb, _nb, 1, _NB_FORMS),
    **_variants(
        "zinb_log_prob",
        plica.nb_log_prob,
        nb,
        lambda rng, n: (*_nb(rng, n), rng.normal(0, 15, n)),
        1,
        _NB_FORMS,
    ),
    **_variants(
        "poisson_log_prob", plica.poisson_log_prob, poisson, _poisson, 1, {"log_rate": _LOG}
    ),
    **_variants("binomial_log_prob", plica.binomial_log_prob, binomial, _binomial, 2, _LOGITS),
    "beta_binomial_log_prob": Likelihood(
        plica.beta_binomial_log_prob,
        lambda k, n, a, b: log_binomial(n, k) + lbeta(a + k, b + (n - k)) - lbeta(a, b),
        _beta_binomial,
    ),
    "gamma_log_prob": Likelihood(
        plica.gamma_log_prob,
        lambda x, a, rate: a * mp.log(rate * x) - mp.log(x) - rate * x - lg(a),
        _gamma,
    ),
    "beta_log_prob": Likelihood(
        plica.beta_log_prob, lambda x, a, b: dirichlet([x, 1 - x], [a, b]), _beta
    ),
    "student_t_log_prob": Likelihood(plica.student_t_log_prob, student, _student),
}
ALONG_AXIS = {
    "dirichlet_expectation": Likelihood(
        plica.dirichlet_expectation, expectation, lambda *a: _rows(*a)[:1]
    ),
    "dirichlet_kl": Likelihood(plica.dirichlet_kl, kl, _rows),
    "dirichlet_log_prob": Likelihood(plica.dirichlet_log_prob, dirichlet, _dirichlet),
    "dirichlet_multinomial_log_prob": Likelihood(
        plica.dirichlet_multinomial_log_prob, multinomial, _multinomial
    ),
}
ALL = ELEMENTWISE | ALONG_AXIS


def exactly(function, *arguments):
    with mp.workprec(PRECISION):
        return function(
            *(np.vectorize(mp.mpf, "O")(np.asarray(each, float))[()] for each in arguments)
        )


def error(got, exact, dtype, floor=1):
    """In ULP of max(|result|, floor)."""
    return ulp_error(got, exact, dtype, max(abs(exact), floor))
