"""The incomplete gamma and beta functions, their logarithms and their inverses.

They have SciPy's argument order and special values. The arguments broadcast, and have first and
second derivatives. The log forms take `sum_over`, as likelihoods do.
"""

from typing import Any

from plica._arrays.dispatch import Array, apply
from plica._gamma.likelihoods import Axes

__all__ = [
    "betainc",
    "betaincc",
    "betainccinv",
    "betaincinv",
    "gammainc",
    "gammaincc",
    "gammainccinv",
    "gammaincinv",
    "log_betainc",
    "log_betaincc",
    "log_gammainc",
    "log_gammaincc",
]


def gammainc(
    a: Array, x: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The regularised lower incomplete gamma function P: the CDF of Gamma(a) at x.

    >>> plica.gammainc(2.5, [0, 2, 9])
    array([0.        , 0.45058405, 0.9970536 ])
    """
    return apply("gammainc", (a, x, -1, None, where, dtype), out)


def gammaincc(
    a: Array, x: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The upper one, Q = 1 - P, which keeps its digits where it is small.

    >>> plica.gammaincc(3, [1, 90])
    array([9.19698603e-01, 3.39314063e-36])
    """
    return apply("gammaincc", (a, x, -1, None, where, dtype), out)


def log_gammainc(
    a: Array,
    x: Array,
    *,
    sum_over: Axes = None,
    out: Array = None,
    where: Array = None,
    dtype: Any = None,
) -> Array:
    """The logarithm of gammainc. It stays finite far into the tail.

    >>> plica.log_gammainc([900], 3)
    array([-4240.72112052])
    """
    return apply("log_gammainc", (a, x, -1, sum_over, where, dtype), out)


def log_gammaincc(
    a: Array,
    x: Array,
    *,
    sum_over: Axes = None,
    out: Array = None,
    where: Array = None,
    dtype: Any = None,
) -> Array:
    """The logarithm of gammaincc. It stays finite far into the tail.

    >>> plica.log_gammaincc([3], 900)
    array([-887.08613543])
    """
    return apply("log_gammaincc", (a, x, -1, sum_over, where, dtype), out)


def gammaincinv(
    a: Array, p: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The x at which gammainc(a, x) is p: the quantile of Gamma(a).

    >>> plica.gammaincinv(2.5, [0.05, 0.95])
    array([0.57273811, 5.53524885])
    """
    return apply("gammaincinv", (a, p, -1, None, where, dtype), out)


def gammainccinv(
    a: Array, q: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The x at which gammaincc(a, x) is q.

    >>> plica.gammainccinv(2.5, [0.05, 1e-300])
    array([  5.53524885, 700.32029283])
    """
    return apply("gammainccinv", (a, q, -1, None, where, dtype), out)


def betainc(
    a: Array, b: Array, x: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The regularised incomplete beta function: the CDF of Beta(a, b) at x.

    >>> plica.betainc(1.5, 3, [0.25, 1])
    array([0.39746094, 1.        ])
    """
    return apply("betainc", (a, b, x, -1, None, where, dtype), out)


def betaincc(
    a: Array, b: Array, x: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """1 - betainc, which keeps its digits where it is small.

    >>> plica.betaincc(2, 50, [0.01, 0.9])
    array([9.07509101e-01, 4.60000000e-49])
    """
    return apply("betaincc", (a, b, x, -1, None, where, dtype), out)


def log_betainc(
    a: Array,
    b: Array,
    x: Array,
    *,
    sum_over: Axes = None,
    out: Array = None,
    where: Array = None,
    dtype: Any = None,
) -> Array:
    """The logarithm of betainc. It stays finite far into the tail.

    >>> plica.log_betainc(800, 20, [0.125])
    array([-1578.18360393])
    """
    return apply("log_betainc", (a, b, x, -1, sum_over, where, dtype), out)


def log_betaincc(
    a: Array,
    b: Array,
    x: Array,
    *,
    sum_over: Axes = None,
    out: Array = None,
    where: Array = None,
    dtype: Any = None,
) -> Array:
    """The logarithm of betaincc. It stays finite far into the tail.

    >>> plica.log_betaincc(20, 800, [0.875])
    array([-1578.18360393])
    """
    return apply("log_betaincc", (a, b, x, -1, sum_over, where, dtype), out)


def betaincinv(
    a: Array, b: Array, p: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The x at which betainc(a, b, x) is p: the quantile of Beta(a, b).

    >>> plica.betaincinv(8, 4, [0.025, 0.975])
    array([0.39025744, 0.89073656])
    """
    return apply("betaincinv", (a, b, p, -1, None, where, dtype), out)


def betainccinv(
    a: Array, b: Array, q: Array, *, out: Array = None, where: Array = None, dtype: Any = None
) -> Array:
    """The x at which betaincc(a, b, x) is q.

    >>> plica.betainccinv(8, 4, [0.025])
    array([0.89073656])
    """
    return apply("betainccinv", (a, b, q, -1, None, where, dtype), out)
