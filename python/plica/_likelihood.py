"""Differences of lgamma and digamma, each in one pass and without cancellation.

The arguments broadcast, and counts may be integers. The floating arrays among them set the result's
dtype. Outside the domain the result is NaN.
"""

from typing import Any, SupportsIndex

from plica._arguments import integer
from plica._arrays import Array, adapter_among


def _evaluate(name: str, *inputs: Array, axis: SupportsIndex = -1, out: Array) -> Any:
    return adapter_among(inputs).likelihood(name, inputs, integer("axis", axis), out)


def lbeta(a: Array, b: Array, *, out: Array = None) -> Array:
    """The logarithm of the beta function, for a, b ≥ 0.

    >>> plica.lbeta(np.float32([2]), 1e8).round(4)
    array([-36.8414], dtype=float32)
    """
    return _evaluate("lbeta", a, b, out=out)


def log_rising(x: Array, k: Array, *, out: Array = None) -> Array:
    """lgamma(x + k) - lgamma(x), for x, k ≥ 0.

    >>> np.exp(plica.log_rising(3, [0, 1, 2]))
    array([ 1.,  3., 12.])
    """
    return _evaluate("log_rising", x, k, out=out)


def log_binomial(n: Array, k: Array, *, out: Array = None) -> Array:
    """The logarithm of n choose k, for 0 ≤ k ≤ n. It is -inf for any other whole k.

    >>> np.exp(plica.log_binomial(4, [0, 1, 2, 5]))
    array([1., 4., 6., 0.])
    """
    return _evaluate("log_binomial", n, k, out=out)


def nb_log_prob(
    x: Array, mu: Array, theta: Array, zi_logits: Array = None, *, out: Array = None
) -> Array:
    """The log probability of the count `x` under a negative binomial.

    Its mean is `mu` ≥ 0 and its variance mu + mu² / theta, so `theta` = inf gives Poisson's. With
    `zi_logits`, the count is an extra zero with probability sigmoid(zi_logits).

    >>> plica.nb_log_prob([3], 2.5, [1.0, 1e7])
    array([-2.26217968, -1.54288741])
    """
    if zi_logits is None:
        return _evaluate("nb_log_prob", x, mu, theta, out=out)
    return _evaluate("zinb_log_prob", x, mu, theta, zi_logits, out=out)


def dirichlet_expectation(alpha: Array, axis: SupportsIndex = -1, *, out: Array = None) -> Array:
    """digamma(alpha) - digamma(the sum of alpha along `axis`): the mean of log p under Dir(alpha).

    >>> plica.dirichlet_expectation([1, 2])
    array([-1.5, -0.5])
    """
    return _evaluate("dirichlet_expectation", alpha, axis=axis, out=out)


def dirichlet_kl(a: Array, b: Array, axis: SupportsIndex = -1, *, out: Array = None) -> Array:
    """KL(Dir(a) ‖ Dir(b)) along `axis`, which the result lacks.

    >>> plica.dirichlet_kl([[1, 1], [2, 2]], [1, 1])
    array([0.       , 0.1250928])
    """
    return _evaluate("dirichlet_kl", a, b, axis=axis, out=out)
