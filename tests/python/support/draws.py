"""Holds draws against their distribution's CDF."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special, stats

import plica

# A right sampler fails one of a thousand cases less often than once in a thousand seeds.
LEAST_P = 1e-6


class Case(NamedTuple):
    name: str
    parameters: tuple
    law: Callable  # gives something with a `cdf`, and for counts a `pmf`
    keywords: tuple = ()

    def __str__(self):
        return "-".join(map(str, (self.name, *self.parameters, *self.keywords)))

    def draw(self, device, count, dtype, seed, scale=1):
        """`scale` plants a bias in the first parameter."""
        first, *others = self.parameters
        keywords = {"shape": count, "rng": seed, **dict.fromkeys(self.keywords, True)}
        if hasattr(self.law(*self.parameters), "pmf") and max(self.parameters) > 2**20:
            keywords["dtype"] = np.int64
        function = getattr(plica, f"{self.name}_sample")
        if "dtype" in keywords:
            return device.call(function, np.array(first * scale, dtype), *others, **keywords)
        return device.call(
            function, np.array(first * scale, dtype), *others, **keywords, dtype=dtype
        )


class LogGamma(NamedTuple):
    a: float

    def cdf(self, y):
        """Where exp underflows, the lower tail is a power."""
        power = np.exp(np.minimum(self.a * y, 0) - special.gammaln(self.a + 1))
        return np.where(y < -40, power, plica.gammainc(self.a, np.exp(y)))


class Normal(NamedTuple):
    """For counts so large that the skew is all that is left of the difference."""

    mean: float
    variance: float
    skew: float

    def cdf(self, k):
        z = (k - self.mean + 0.5) / math.sqrt(self.variance)
        return special.ndtr(z - self.skew / 6 * (z * z - 1))

    def pmf(self, k):
        return self.cdf(k) - self.cdf(k - 1)


class Table(NamedTuple):
    chances: np.ndarray

    def cdf(self, k):
        return np.cumsum(self.chances)[k.astype(int)]

    def pmf(self, k):
        return self.chances[k.astype(int)]


def poisson(rate):
    return stats.poisson(rate) if rate < 1e9 else Normal(rate, rate, rate**-0.5)


def binomial(n, p):
    variance = n * p * (1 - p)
    return (
        stats.binom(n, p)
        if variance < 1e9
        else Normal(n * p, variance, (1 - 2 * p) / variance**0.5)
    )


def negative_binomial(mu, theta, zi_logits=-np.inf):
    law = stats.nbinom(theta, theta / (theta + mu))
    chances = law.pmf(np.arange(law.isf(1e-13))) * special.expit(-zi_logits)
    chances[0] += special.expit(zi_logits)
    return Table(chances)


def beta_binomial(n, a, b):
    return Table(stats.betabinom(n, a, b).pmf(np.arange(n + 1)))


def _cases(name, law, *all_parameters, keywords=()):
    return [
        Case(name, each if type(each) is tuple else (each,), law, keywords)
        for each in all_parameters
    ]


# Both sides of each border between methods, and between the tiers.
CASES = [
    *_cases("gamma", stats.gamma, 0.125, 1 - 2**-10, 1, 1.5, 30, 2**20, 2**21, 1.25 * 2**40),
    *_cases("gamma", LogGamma, 2**-20, 2**-45, 0.5, 8, keywords=("log",)),
    *_cases("beta", stats.beta, (0.25, 3), (1, 1), (2, 0.75), (300, 2**21)),
    *_cases("student_t", stats.t, 0.25, (1, 2, 3), 2.5, 2.0**45),
    *_cases("poisson", poisson, 2**-7, 1, 9.875, 10, 10.125, 100, 2**16, 2**16 + 8, 2.0**50),
    *_cases(
        "binomial", binomial, (1, 0.25), (19, 0.5), (20, 0.5), (1000, 0.9921875), (1000, 0.625)
    ),
    *_cases("binomial", binomial, (2**24, 0.25), (2.0**50, 2**-48), (2.0**50, 0.375)),
    *_cases("nb", negative_binomial, (0.5, 0.125), (40, 3), (8, 2**30), (5, 2, -1)),
    *_cases("beta_binomial", beta_binomial, (12, 2**-7, 2**-6), (400, 2, 5)),
]


def uniforms_of(case, draws, seed):
    """Uniform if the draws are right. A rounded draw is spread over its own step."""
    law, spread = case.law(*case.parameters), np.random.default_rng(seed).random(draws.shape)
    wide = draws.astype(np.float64)
    if not hasattr(law, "pmf"):
        step = np.spacing(np.abs(draws)).astype(np.float64)
        found = law.cdf(wide + (spread - 0.5) * step)
        near = abs(wide) < 1024 * step  # next to 0, the CDF is no straight line over a step
        low, high = (law.cdf(wide[near] + side * step[near]) for side in (-0.5, 0.5))
        found[near] = low + spread[near] * (high - low)
        return found
    values, places = np.unique(wide, return_inverse=True)
    return law.cdf(values)[places] - spread * law.pmf(values)[places]


def edges_for(count):
    """64 even bins, of which the two outer ones are halved while they expect 30 draws."""
    tail = 2.0 ** -np.arange(int(math.log2(count / 30)), 6, -1)
    return np.concatenate([[0], tail, np.arange(1, 64) / 64, 1 - tail[::-1], [1]])


class Tally:
    def __init__(self, count):
        self.edges, self.found, self.products = edges_for(count), 0, np.zeros(3)

    def add(self, uniforms):
        assert not np.isnan(uniforms).any()
        self.found += np.histogram(uniforms.clip(0, 1), self.edges)[0]
        centred = uniforms - 0.5
        self.products += [centred @ np.roll(centred, lag) for lag in (1, 2, 16)]
        return self

    def p_values(self):
        """Of the bins, and of the neighbours' strongest correlation."""
        count = self.found.sum()
        z = np.abs(self.products).max() * 12 / math.sqrt(count)
        return stats.chisquare(self.found, np.diff(self.edges) * count).pvalue, 6 * special.ndtr(-z)
