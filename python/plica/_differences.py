"""Differences of lgamma and digamma, each in one pass and without cancellation.

The arguments broadcast, and may be integers. The floating arrays among them set the result's dtype,
unless `dtype` does. Where `where` is false, the result is 0, or `out` stays as it was.
"""

from typing import Any, SupportsIndex

from plica._arguments import integer
from plica._arrays import Array, apply

__all__ = ["dirichlet_expectation", "lbeta", "log_binomial", "log_rising"]


def lbeta(
    a: Array, b: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The logarithm of the absolute value of the beta function.

    >>> plica.lbeta(np.float32([2]), 1e8).round(4)
    array([-36.8414], dtype=float32)
    """
    return apply("lbeta", (a, b, -1, None, where, dtype), out)


def log_rising(
    x: Array, k: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """lgamma(x + k) - lgamma(x), the logarithm of the absolute value of Pochhammer's symbol.

    >>> np.exp(plica.log_rising(3, [0, 1, 2]))
    array([ 1.,  3., 12.])
    """
    return apply("log_rising", (x, k, -1, None, where, dtype), out)


def log_binomial(
    n: Array, k: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The logarithm of the absolute value of n choose k. It is -inf for a whole k < 0 or k > n ≥ 0.

    >>> np.exp(plica.log_binomial(4, [0, 1, 2, 5]))
    array([1., 4., 6., 0.])
    """
    return apply("log_binomial", (n, k, -1, None, where, dtype), out)


def dirichlet_expectation(alpha: Array, axis: SupportsIndex = -1, *, out: Array = None) -> Array:
    """digamma(alpha) - digamma(the sum of alpha along `axis`): the mean of log p under Dir(alpha).

    >>> plica.dirichlet_expectation([1, 2])
    array([-1.5, -0.5])
    """
    return apply("dirichlet_expectation", (alpha, integer("axis", axis)), out)
