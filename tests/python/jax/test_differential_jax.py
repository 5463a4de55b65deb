"""All that the JAX drop-in replaces, beside stock, on calls drawn from a seed."""

import contextlib
import os
import zlib

import jax
import jax.numpy as jnp
import mpmath as mp
import numpy as np
import numpyro.distributions as d
import pytest
from jax.scipy import special

import differential
import likelihoods as lk
import plica.jax
from differential import AMOUNT, COUNT, REAL, SHAPE, SHARE, Outcome
from plica.jax._drop_in import functions

SEED = int(os.environ.get("PLICA_TEST_SEED", "0"))
DTYPES = [jnp.float32] * 3 + [jnp.float64] * 3 + [jnp.float16, jnp.bfloat16, jnp.int32]
QUICKLY = {"xla_backend_optimization_level": 0}  # each program runs once
SMALL = SHAPE._replace(usual=differential.sized(-1, 1.5))


def lower_gamma(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def method(name, kind):
    return lambda x, *parameters: getattr(kind(*parameters, validate_args=False), name)(x)


def exact_of(name):
    return lk.ALL[name].exact


TRIALS = COUNT._replace(usual=lambda rng, shape: rng.integers(9, 60, shape), ends=())
CASES = {
    "Gamma": (method("log_prob", d.Gamma), exact_of("gamma_log_prob"), [AMOUNT, SHAPE, SHAPE]),
    "Beta": (method("log_prob", d.Beta), exact_of("beta_log_prob"), [SHARE, SHAPE, SHAPE]),
    "StudentT": (method("log_prob", d.StudentT), lk.student, [REAL, SHAPE, REAL, SHAPE]),
    "Binomial": (
        method("log_prob", d.BinomialProbs),
        lambda k, p, n: exact_of("binomial_log_prob")(k, n, p),
        [COUNT, SHARE, TRIALS],
    ),
    "GammaPoisson": (
        method("log_prob", d.GammaPoisson),
        lambda k, a, rate: exact_of("nb_log_prob")(k, a / rate, a),
        [COUNT, SHAPE, SHAPE],
    ),
    "Gamma.cdf": (
        method("cdf", d.Gamma),
        lambda x, a, rate: lower_gamma(a, x * rate) if a > 0 < rate else mp.nan,
        [AMOUNT, SMALL, SMALL],
    ),
    "lgamma": (special.gammaln, lk.lg, [REAL._replace(ends=(0, 1, 2, -1))]),
    "digamma": (special.digamma, mp.digamma, [REAL._replace(ends=(0, 1, -1))]),
    "polygamma": (lambda x: special.polygamma(2, x), lambda x: mp.polygamma(2, x), [SHAPE]),
    "igamma": (special.gammainc, lower_gamma, [SMALL, AMOUNT]),
    "igammac": (special.gammaincc, lambda a, x: 1 - lower_gamma(a, x), [SMALL, AMOUNT]),
    "betainc": (
        special.betainc,
        lambda a, b, x: mp.betainc(a, b, 0, x, regularized=True),
        [SMALL, SMALL, SHARE],
    ),
}


def outcome(call, arrays, moving):
    def first(*given):
        return jax.grad(lambda *own: call(*own).sum(), moving)(*given)

    def second(*given):
        return jax.grad(lambda *own: sum(x.astype(float).sum() for x in first(*own)), moving)(
            *given
        )

    def attempt(function):
        with contextlib.suppress(NotImplementedError, ValueError, TypeError):
            return jax.jit(lambda *given: function(*given), compiler_options=QUICKLY)(*arrays)

    return Outcome(attempt(call), *(attempt(each) if moving else None for each in (first, second)))


def to_numpy(x):
    return np.asarray(x, float)


@pytest.mark.usefixtures("jax_in_float64", "jax_device")
@pytest.mark.parametrize("name", CASES)
def test_beside_stock(name, monkeypatch):
    monkeypatch.setattr(functions, "_pays", lambda *_: True)  # these arrays are small
    call, exact, arguments = CASES[name]
    rng, calls = np.random.default_rng([SEED, zlib.crc32(name.encode())]), []
    for _ in range(int(os.environ.get("PLICA_TEST_EXAMPLES", "6"))):
        shapes = (differential.SHAPES[i] for i in rng.integers(6, size=len(arguments)))
        dtypes = (DTYPES[i] for i in rng.integers(len(DTYPES), size=len(arguments)))
        drawn = zip(arguments, shapes, dtypes, strict=True)
        arrays = [jnp.asarray(each.draw(rng, shape)).astype(dtype) for each, shape, dtype in drawn]
        floats = [i for i, x in enumerate(arrays) if x.dtype != jnp.int32]
        calls.append((arrays, [i for i in floats if i == floats[-1] or rng.random() < 0.3]))
    stocks, judged = [outcome(call, *each) for each in calls], 0
    with plica.jax.enabled(distributions=True):
        for (arrays, moving), stock in zip(calls, stocks, strict=True):
            if stock.value is None:
                continue
            truth = differential.reference(exact, arguments, list(map(to_numpy, arrays)), moving)
            coarse = (stock.value, *(arrays[i] for i in moving))
            eps = max(float(jnp.finfo(x.dtype).eps) for x in coarse)
            judged += differential.compare(
                stock, outcome(call, arrays, moving), truth, eps, to_numpy
            )
    assert judged > len(calls) / 2


def test_numpyro_where_it_cancels_or_has_nothing():
    shares, counts = jnp.array([0.25, 0.75]), jnp.array([3e6, 7e6])
    with plica.jax.enabled(distributions=True):
        found = [
            (d.Binomial(10**7, 0.25).log_prob(2_500_000), -8.14100),
            (d.GammaPoisson(1e6, 1e5).log_prob(value=10), -2.07857),
            (d.NegativeBinomialLogits(5, np.log(1.5)).icdf(0.9), 13),
            (d.BetaBinomial(1, 1, 10**7).log_prob(counts[0]), -16.1181),
            (d.DirichletMultinomial(jnp.ones(2), 10**7).log_prob(counts), -16.1181),
            (d.Dirichlet(jnp.full(2, 2.0)).log_prob(shares), np.log(1.125)),
            (d.Poisson(4).icdf(0.9), 7),
            (d.StudentT(1).icdf(0.75), 1),
        ]
        slopes = jax.grad(special.betainc, (0, 1, 2))(1.0, 1.0, 0.5)
    np.testing.assert_allclose(*zip(*found, strict=True), rtol=3e-6)
    np.testing.assert_allclose(slopes, [-np.log(2) / 2, np.log(2) / 2, 1], rtol=1e-6)
    with pytest.raises(NotImplementedError):
        d.Poisson(4).icdf(0.9)
