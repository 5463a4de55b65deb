"""plica's likelihoods, CDFs and quantiles behind NumPyro's distributions."""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax

from plica._gamma import cumulative, likelihoods
from plica._patches import Patches


def _clamped(k: Any, self: Any) -> Any:
    """As NumPyro has it, where the outcome would be impossible, or its gradient overflow."""
    probs = jnp.asarray(self.probs)
    limits = jnp.finfo(jnp.result_type(probs, float))
    is_steep = ((k > 0) & (probs < limits.tiny)) | ((k < self.total_count) & (probs >= 1))
    return jnp.where(is_steep, lax.stop_gradient(probs.clip(limits.tiny, 1 - limits.eps)), probs)


def _beta_log_prob(x: Any, a: Any, b: Any, dtype: Any) -> Any:
    """NumPyro gives the ends no gradient."""
    is_end = (x == 0) | (x == 1)
    x, a, b = (jnp.where(is_end, lax.stop_gradient(each), each) for each in (x, a, b))
    return likelihoods.beta_log_prob(x, a, b, dtype=dtype)


class _Law(NamedTuple):
    parameters: Callable[[Any], dict[str, Any]]  # as plica's functions name them
    log_prob: Callable[..., Any]
    cdf: Callable[..., Any] | None = None
    icdf: Callable[..., Any] | None = None


def _named(*same: str, **others: str) -> Callable[[Any], dict[str, Any]]:
    names = dict(zip(same, same, strict=True)) | others
    return lambda self: {ours: getattr(self, theirs) for ours, theirs in names.items()}


_SHAPES = {"a": "concentration1", "b": "concentration0"}
_BINOMIAL = likelihoods.binomial_log_prob, cumulative.binomial_cdf, cumulative.binomial_quantile
_COUNTS = likelihoods.nb_log_prob, cumulative.nb_cdf, cumulative.nb_quantile
_LAWS = {
    "Gamma": _Law(
        _named("concentration", "rate"),
        likelihoods.gamma_log_prob,
        cumulative.gamma_cdf,
        cumulative.gamma_quantile,
    ),
    "Beta": _Law(_named(**_SHAPES), _beta_log_prob, cumulative.beta_cdf, cumulative.beta_quantile),
    "StudentT": _Law(
        _named("df", "loc", "scale"),
        likelihoods.student_t_log_prob,
        cumulative.student_t_cdf,
        cumulative.student_t_quantile,
    ),
    "Poisson": _Law(
        _named("rate"),
        likelihoods.poisson_log_prob,
        cumulative.poisson_cdf,
        cumulative.poisson_quantile,
    ),
    "BinomialProbs": _Law(_named(n="total_count", p="probs"), *_BINOMIAL),
    "BinomialLogits": _Law(_named("logits", n="total_count"), *_BINOMIAL),
    "GammaPoisson": _Law(
        lambda self: {"mu": jnp.divide(self.concentration, self.rate), "theta": self.concentration},
        *_COUNTS,
    ),
    "NegativeBinomialLogits": _Law(_named("logits", theta="total_count"), *_COUNTS),
    "BetaBinomial": _Law(_named(n="total_count", **_SHAPES), likelihoods.beta_binomial_log_prob),
    "Dirichlet": _Law(_named(alpha="concentration"), likelihoods.dirichlet_log_prob),
    "DirichletMultinomial": _Law(
        _named(alpha="concentration"), likelihoods.dirichlet_multinomial_log_prob
    ),
}


def _method(law: _Law, name: str, stock: Any) -> Callable[..., Any]:
    def method(self: Any, *given: Any, **named: Any) -> Any:
        (x,) = map(jnp.asarray, (*given, *named.values()))
        parameters = {key: jnp.asarray(each) for key, each in law.parameters(self).items()}
        if name == "log_prob" and "p" in parameters:
            parameters["p"] = _clamped(x, self)
        arrays = x, *parameters.values()
        is_fixed = all(isinstance(size, int) for each in arrays for size in each.shape)
        # NumPyro's formulas widen a narrower dtype each in their own way.
        dtype = jnp.result_type(*arrays, float)
        if not is_fixed or (name == "log_prob" and dtype != jnp.result_type(float)):
            return stock(self, *given, **named)
        return getattr(law, name)(x, **parameters, dtype=dtype)

    return method


def _patch(patches: Patches) -> None:
    module = sys.modules["numpyro.distributions"]
    for kind, law in ((getattr(module, name), law) for name, law in _LAWS.items()):
        log_prob = _method(law, "log_prob", kind.log_prob)
        patches.replace(kind, "log_prob", module.util.validate_sample(log_prob))
        for name in ("cdf", "icdf") if law.cdf else ():
            patches.replace(kind, name, _method(law, name, getattr(kind, name)))


PATCHES = Patches(_patch, after="numpyro.distributions")
