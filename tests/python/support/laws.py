"""The distributions' two tails in mpmath, and arguments to try them on."""

from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np

import plica


def gamma_tails(a, x):
    return [mp.gammainc(a, *ends, regularized=True) for ends in ((0, x), (x, mp.inf))]


def beta_tails(a, b, odds):
    return [
        mp.betainc(a, b, 0, odds / (1 + odds), regularized=True),
        mp.betainc(b, a, 0, 1 / (1 + odds), regularized=True),
    ]


def student(x, df, loc, scale):
    t = (x - loc) / scale
    within, beyond = beta_tails(mp.mpf(0.5), df / 2, t * t / df)
    return [beyond / 2, (1 + within) / 2][:: 1 if t < 0 else -1]


def binomial(k, n, odds):
    return beta_tails(mp.floor(k) + 1, n - mp.floor(k), odds)[::-1]


def negative_binomial(k, odds, theta, zi_logits):
    upper, lower = beta_tails(mp.floor(k) + 1, theta, odds)
    zeros, rest = 1 / (1 + mp.exp(-zi_logits)), 1 / (1 + mp.exp(zi_logits))
    return [zeros + rest * lower, rest * upper]


def sized(least, most):
    return lambda rng, count: np.exp(rng.uniform(np.log(least), np.log(most), count))


def real(deviation):
    return lambda rng, count: rng.normal(0, deviation, count)


def trials(rng, count):
    return np.ceil(sized(1, 400)(rng, count))


def extra_zeros(rng, count):
    return np.where(rng.random(count) < 0.5, -np.inf, rng.normal(-1, 3, count))


class Law(NamedTuple):
    name: str
    tails: Callable  # the lower and the upper one
    parameters: dict

    @property
    def counts(self):
        return self.name in ("poisson", "binomial", "nb")

    def entry(self, kind):
        others = [each for each in self.parameters if each in ("log_rate", "log_mu", "logits")]
        return "_by_".join([f"{self.name}_{kind}", *others])

    def function(self, kind):
        """With all its parameters by position."""

        def call(first, *parameters, **keywords):
            named = dict(zip(self.parameters, parameters, strict=True))
            return getattr(plica, f"{self.name}_{kind}")(first, **named, **keywords)

        return call

    def draw(self, rng, count, dtype):
        return [each(rng, count).astype(dtype) for each in self.parameters.values()]


SHAPE = sized(0.05, 300)
ALL = {
    law.entry("cdf"): law
    for law in (
        Law(
            "gamma", lambda x, a, r: gamma_tails(a, x * r), {"concentration": SHAPE, "rate": SHAPE}
        ),
        Law("beta", lambda x, a, b: beta_tails(a, b, x / (1 - x)), {"a": SHAPE, "b": SHAPE}),
        Law("student_t", student, {"df": sized(0.3, 300), "loc": real(1), "scale": SHAPE}),
        Law("poisson", lambda k, r: gamma_tails(mp.floor(k) + 1, r)[::-1], {"rate": SHAPE}),
        Law(
            "poisson",
            lambda k, r: gamma_tails(mp.floor(k) + 1, mp.exp(r))[::-1],
            {"log_rate": real(2)},
        ),
        Law(
            "binomial",
            lambda k, n, p: binomial(k, n, p / (1 - p)),
            {"n": trials, "p": sized(0.003, 0.999)},
        ),
        Law(
            "binomial", lambda k, n, z: binomial(k, n, mp.exp(z)), {"n": trials, "logits": real(4)}
        ),
        Law(
            "nb",
            lambda k, mu, theta, zi: negative_binomial(k, mu / theta, theta, zi),
            {"mu": sized(0.01, 100), "theta": sized(0.2, 1e4), "zi_logits": extra_zeros},
        ),
        Law(
            "nb",
            lambda k, z, theta, zi: negative_binomial(k, mp.exp(z) / theta, theta, zi),
            {"log_mu": real(2), "theta": sized(0.2, 1e4), "zi_logits": extra_zeros},
        ),
        Law(
            "nb",
            lambda k, z, theta, zi: negative_binomial(k, mp.exp(z), theta, zi),
            {"logits": real(1.5), "theta": sized(0.1, 50), "zi_logits": extra_zeros},
        ),
    )
}
ENTRIES = {
    law.entry(kind): law.function(kind) for law in ALL.values() for kind in ("cdf", "quantile")
}
