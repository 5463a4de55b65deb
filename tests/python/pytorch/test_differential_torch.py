"""All that the PyTorch drop-in replaces, beside stock, on calls drawn from a seed."""

import contextlib
import os
import zlib

import mpmath as mp
import numpy as np
import pytest
import torch
from torch import distributions as d
from torch.nn import functional
from torch.testing import assert_close

import differential
import likelihoods as lk
import plica.torch
from differential import AMOUNT, COUNT, REAL, SHAPE, SHARE, Argument, Outcome
from plica._gamma import cumulative
from pyro_import import distributions as pyro

SEED = int(os.environ.get("PLICA_TEST_SEED", "0"))
FLOATS = [torch.float32] * 4 + [torch.float64] * 4 + [torch.float16, torch.bfloat16]
WHOLE = [torch.int64, torch.int32, torch.uint8]
TRIALS = Argument(lambda rng, shape: rng.integers(9, 60, shape), (9,), is_whole=True)
ODDS = SHARE._replace(ends=(0, 1e-9))


def xlog(weight, x):
    return weight * mp.log(x) if weight else mp.mpf(0)


def binomial(k, n, p):
    return lk.log_binomial(n, k) + xlog(k, p) + xlog(n - k, 1 - p)


def negative_binomial(k, n, p):
    return lk.lg(n + k) - lk.lg(n) - lk.lg(k + 1) + xlog(k, p) + n * mp.log1p(-p)


def dirichlet(x, alpha):
    return lk.lg(sum(alpha)) + sum(xlog(a - 1, p) - lk.lg(a) for p, a in zip(x, alpha, strict=True))


def lower_gamma(a, x):
    return mp.gammainc(a, 0, x, regularized=True)


def pair(*parts):
    return torch.stack(torch.broadcast_tensors(*parts), -1)


def log_prob(kind, *names):
    return lambda x, *given, **flag: kind(**dict(zip(names, given, strict=True)), **flag).log_prob(
        x
    )


def divergence(make):
    return lambda a, b, c, e, **flag: d.kl_divergence(make(a, b, **flag), make(c, e, **flag))


def two_classes(a, b, **flag):
    return d.Dirichlet(pair(a, b), **flag)


def plain(function):
    return lambda *given, **_: function(*given)


CASES = {
    "lgamma": (plain(torch.lgamma), lk.lg, [REAL._replace(ends=(0, 1, 2, -1))]),
    "digamma": (plain(torch.digamma), mp.digamma, [REAL._replace(ends=(0, 1, -1))]),
    "polygamma": (plain(lambda x: x.polygamma(2)), lambda x: mp.polygamma(2, x), [SHAPE]),
    "igamma": (plain(torch.igamma), lower_gamma, [SHAPE, AMOUNT]),
    "igammac": (plain(torch.igammac), lambda a, x: 1 - lower_gamma(a, x), [SHAPE, AMOUNT]),
    "Poisson": (
        log_prob(d.Poisson, "rate"),
        lambda k, rate: xlog(k, rate) - rate - lk.lg(k + 1),
        [COUNT, AMOUNT],
    ),
    "Binomial": (log_prob(d.Binomial, "total_count", "probs"), binomial, [COUNT, TRIALS, SHARE]),
    "Binomial by logits": (
        log_prob(d.Binomial, "total_count", "logits"),
        lambda k, n, z: binomial(k, n, lk.sigmoid(z)),
        [COUNT, TRIALS, REAL],
    ),
    "NegativeBinomial": (
        log_prob(d.NegativeBinomial, "total_count", "probs"),
        negative_binomial,
        [COUNT, SHAPE, ODDS],
    ),
    "NegativeBinomial by logits": (
        log_prob(d.NegativeBinomial, "total_count", "logits"),
        lambda k, n, z: negative_binomial(k, n, lk.sigmoid(z)),
        [COUNT, SHAPE, REAL],
    ),
    "Gamma": (
        log_prob(d.Gamma, "concentration", "rate"),
        lambda x, a, rate: a * mp.log(rate) + xlog(a - 1, x) - rate * x - lk.lg(a),
        [AMOUNT, SHAPE, SHAPE],
    ),
    "Gamma.cdf": (
        lambda x, a, rate, **flag: d.Gamma(a, rate, **flag).cdf(x),
        lambda x, a, rate: lower_gamma(a, rate * x),
        [AMOUNT, SHAPE, SHAPE._replace(usual=differential.sized(-1, 1))],
    ),
    "Beta": (
        log_prob(d.Beta, "concentration1", "concentration0"),
        lambda x, a, b: dirichlet([x, 1 - x], [a, b]),
        [SHARE, SHAPE, SHAPE],
    ),
    "StudentT": (
        log_prob(d.StudentT, "df", "loc", "scale"),
        lk.student,
        [REAL, SHAPE, REAL, SHAPE],
    ),
    "Dirichlet": (
        lambda x, y, a, b, **_: two_classes(a, b, validate_args=False).log_prob(pair(x, y)),
        lambda x, y, a, b: dirichlet([x, y], [a, b]),
        [SHARE, SHARE, SHAPE, SHAPE],
    ),
    "Gamma's entropy": (
        lambda a, rate, **flag: d.Gamma(a, rate, **flag).entropy(),
        lambda a, rate: a - mp.log(rate) + lk.lg(a) + (1 - a) * mp.digamma(a),
        [SHAPE] * 2,
    ),
    "Beta's entropy": (
        lambda a, b, **flag: d.Beta(a, b, **flag).entropy(),
        lambda a, b: -lk.kl((a, b), (1, 1)),
        [SHAPE] * 2,
    ),
    "StudentT's entropy": (
        lambda df, scale, **flag: d.StudentT(df, 0, scale, **flag).entropy(),
        lambda df, scale: (
            (df + 1) / 2 * (mp.digamma((df + 1) / 2) - mp.digamma(df / 2))
            - lk.student(0, df, 0, scale)
        ),
        [SHAPE] * 2,
    ),
    "Gamma's KL": (
        divergence(d.Gamma),
        lambda a, r, b, s: (
            (a - b) * mp.digamma(a) - lk.lg(a) + lk.lg(b) + b * mp.log(r / s) + a * (s - r) / r
        ),
        [SHAPE] * 4,
    ),
    "Pyro's Binomial": (
        log_prob(pyro.Binomial, "total_count", "probs"),
        binomial,
        [COUNT, TRIALS, SHARE],
    ),
    "Pyro's GammaPoisson": (
        log_prob(pyro.GammaPoisson, "concentration", "rate"),
        lambda k, a, rate: negative_binomial(k, a, 1 / (1 + rate)),
        [COUNT, SHAPE, SHAPE],
    ),
    "Pyro's BetaBinomial": (
        log_prob(pyro.BetaBinomial, "total_count", "concentration1", "concentration0"),
        lk.ALL["beta_binomial_log_prob"].exact,
        [COUNT, TRIALS, SHAPE, SHAPE],
    ),
    "Pyro's DirichletMultinomial": (
        lambda k, m, a, b, **_: pyro.DirichletMultinomial(pair(a, b), validate_args=False).log_prob(
            pair(k, m)
        ),
        lambda k, m, a, b: lk.ALL["beta_binomial_log_prob"].exact(k, k + m, a, b),
        [COUNT, COUNT, SHAPE, SHAPE],
    ),
    "Beta's KL": (divergence(d.Beta), lambda *a: lk.kl(a[:2], a[2:]), [SHAPE] * 4),
    "Dirichlet's KL": (divergence(two_classes), lambda *a: lk.kl(a[:2], a[2:]), [SHAPE] * 4),
}


def attempt(function, *arguments):
    with contextlib.suppress(RuntimeError, ValueError, TypeError, IndexError):
        return function(*arguments)


def gradients(result, leaves):
    found = torch.autograd.grad(result.sum(), leaves, create_graph=True, materialize_grads=True)
    return list(found)


def outcome(call, tensors, moving, validates):
    tensors = [x.clone().requires_grad_(i in moving) for i, x in enumerate(tensors)]
    leaves = [tensors[i] for i in moving]
    value = attempt(lambda: call(*tensors, validate_args=validates))
    first = None if value is None else attempt(gradients, value, leaves)
    second = first and attempt(gradients, sum(each.double().sum() for each in first), leaves)
    return Outcome(value, first, second)


def to_numpy(x):
    return x.double().numpy(force=True)


def drawn(rng, argument, device):
    dtypes = FLOATS + WHOLE * (3 if argument.is_whole else argument is SHAPE and rng.random() < 0.2)
    values = argument.draw(rng, differential.SHAPES[rng.integers(len(differential.SHAPES))])
    dtype = dtypes[rng.integers(len(dtypes))]
    values = values if dtype.is_floating_point else np.ceil(values).clip(0, 100)
    return torch.tensor(values).to(device, dtype)


def check_case(name, device, count):
    call, exact, arguments = CASES[name]
    rng, judged = np.random.default_rng([SEED, zlib.crc32(name.encode())]), 0
    for _ in range(count):
        tensors = [drawn(rng, each, device) for each in arguments]
        if "Binomial" in name:
            tensors[1] = tensors[1].to(tensors[2].dtype)  # as the constructor rounds it
        floats = [i for i, x in enumerate(tensors) if x.is_floating_point()]
        moving, validates = [i for i in floats if rng.random() < 0.7], rng.random() < 0.5
        stock = outcome(call, tensors, moving, validates)
        with plica.torch.enabled(distributions=True):
            ours = outcome(call, tensors, moving, validates)
        if stock.value is None:
            continue
        truth = differential.reference(exact, arguments, list(map(to_numpy, tensors)), moving)
        eps = max(torch.finfo(x.dtype).eps for x in (stock.value, *(tensors[i] for i in moving)))
        try:
            judged += differential.compare(stock, ours, truth, eps, to_numpy)
        except AssertionError as error:
            raise AssertionError(f"{name} at {tensors}, moving {moving}: {error}") from None
    assert judged > count / 2


@pytest.mark.parametrize("name", CASES)
def test_functions_and_distributions(torch_device, name):
    check_case(name, torch_device, int(os.environ.get("PLICA_TEST_EXAMPLES", "30")))


def test_a_planted_rounding_is_caught(monkeypatch):
    exact = cumulative.apply

    def rounded(name, arguments, out):
        return exact(name, (arguments[0].half().double(), *arguments[1:]), out)

    monkeypatch.setattr(cumulative, "apply", rounded)
    with pytest.raises(AssertionError, match="the value is"):
        check_case("Gamma.cdf", "cpu", 30)


MOVERS = {
    "triu": lambda x, k: x.triu(k[0] - 2),
    "tril": lambda x, k: x.mT.tril(k[0] - 2),
    "triu_indices": lambda x, k: torch.triu_indices(k[0], k[1], k[2] - 2, device=x.device),
    "tril_indices": lambda x, k: torch.tril_indices(
        *k[:2], k[2] - 2, device=x.device, dtype=x.dtype
    ),
    "unfold": lambda x, k: functional.unfold(x, k[:2], k[2], k[3] - 1, k[4]),
    "fold": lambda x, k: functional.fold(
        x, (x.shape[-2] + k[0] - 1, k[1]), (x.shape[-2], 1), 1, 0, 1
    ),
    "unfold_backward": lambda x, k: torch.ops.aten.unfold_backward(
        x, [*x.shape[:-2], (x.shape[-2] - 1) * k[0] + x.shape[-1]], -1, x.shape[-1], k[0]
    ),
}


@pytest.mark.parametrize("name", MOVERS)
def test_triangles_and_windows(torch_device, name):
    """Small whole numbers, whose sums are exact in any order."""
    rng, judged = np.random.default_rng([SEED, zlib.crc32(name.encode())]), 0
    dtypes = [*FLOATS, *WHOLE * 2, torch.bool, torch.complex64]
    for _ in range(150):
        sizes = rng.integers(1, 4, 5).tolist()
        shape = [*rng.integers(0 if rng.random() < 0.1 else 1, 7, rng.integers(2, 5))]
        shape[-1] = sizes[0] * sizes[1] if name == "fold" else shape[-1]
        x = torch.tensor(rng.integers(0, 3, shape)).to(
            torch_device, dtypes[rng.integers(len(dtypes))]
        )

        def squared(x, sizes=sizes, **_):
            result = MOVERS[name](x, sizes)
            return result * result if result.requires_grad else result

        moving = [0] * (x.dtype in (torch.float32, torch.float64))
        stock = outcome(squared, [x], moving, False)
        with plica.torch.enabled():
            ours = outcome(squared, [x], moving, False)
        for theirs, own in zip(stock, ours, strict=True):
            if theirs is not None:
                assert_close(own, theirs, rtol=0, atol=0)
                judged += 1
    assert judged > 20
