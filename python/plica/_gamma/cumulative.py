"""The CDFs and quantiles of the distributions, with the parameters of their log probabilities.

`upper` means P(X > x) in place of P(X <= x), and `log` that this chance is a logarithm, going in or
coming out. A CDF takes `sum_over` and `where` as a likelihood does, so a censored one is one call.

The quantile of a count is the least whole number whose CDF reaches the chance. It is a float, and
its gradient is 0. A parameter or a chance outside its domain gives NaN.
"""

from typing import Any

from plica._arrays.dispatch import Array, apply
from plica._catalogue import LOG_TAIL, UPPER_TAIL
from plica._gamma.likelihoods import Axes, negative_binomial, one_of

__all__ = [
    "beta_cdf",
    "beta_quantile",
    "binomial_cdf",
    "binomial_quantile",
    "gamma_cdf",
    "gamma_quantile",
    "nb_cdf",
    "nb_quantile",
    "poisson_cdf",
    "poisson_quantile",
    "student_t_cdf",
    "student_t_quantile",
]


def _tail(upper: bool, log: bool) -> int:
    return (UPPER_TAIL if upper else 0) + (LOG_TAIL if log else 0)


def gamma_cdf(
    x: Array,
    concentration: Array,
    rate: Array = 1,
    *,
    upper: bool = False,
    log: bool = False,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The CDF of a gamma distribution.

    >>> plica.gamma_cdf([900], 3, upper=True, log=True)
    array([-887.08613543])
    """
    arguments = x, concentration, rate, _tail(upper, log), sum_over, where, dtype
    return apply("gamma_cdf", arguments, out)


def gamma_quantile(
    p: Array,
    concentration: Array,
    rate: Array = 1,
    *,
    upper: bool = False,
    log: bool = False,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The quantile of a gamma distribution.

    >>> plica.gamma_quantile([0.05, 0.95], 2.5)
    array([0.57273811, 5.53524885])
    """
    arguments = p, concentration, rate, _tail(upper, log), None, where, dtype
    return apply("gamma_quantile", arguments, out)


def beta_cdf(
    x: Array,
    a: Array,
    b: Array,
    *,
    upper: bool = False,
    log: bool = False,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The CDF of Beta(a, b).

    >>> plica.beta_cdf([-1, 0.25, 1], 1.5, 3)
    array([0.        , 0.39746094, 1.        ])
    """
    arguments = x, a, b, _tail(upper, log), sum_over, where, dtype
    return apply("beta_cdf", arguments, out)


def beta_quantile(
    p: Array,
    a: Array,
    b: Array,
    *,
    upper: bool = False,
    log: bool = False,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The quantile of Beta(a, b).

    >>> plica.beta_quantile([-2000], 5000, 45001, log=True).round(7)
    array([0.0362357])
    """
    arguments = p, a, b, _tail(upper, log), None, where, dtype
    return apply("beta_quantile", arguments, out)


def student_t_cdf(
    x: Array,
    df: Array,
    loc: Array = 0,
    scale: Array = 1,
    *,
    upper: bool = False,
    log: bool = False,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The CDF of Student's t.

    >>> plica.student_t_cdf([0, 1], 1)
    array([0.5 , 0.75])
    """
    arguments = x, df, loc, scale, _tail(upper, log), sum_over, where, dtype
    return apply("student_t_cdf", arguments, out)


def student_t_quantile(
    p: Array,
    df: Array,
    loc: Array = 0,
    scale: Array = 1,
    *,
    upper: bool = False,
    log: bool = False,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The quantile of Student's t.

    >>> plica.student_t_quantile(0.975, [1, 10, np.inf]).round(3)
    array([12.706,  2.228,  1.96 ])
    """
    arguments = p, df, loc, scale, _tail(upper, log), None, where, dtype
    return apply("student_t_quantile", arguments, out)


def poisson_cdf(
    x: Array,
    rate: Array = None,
    *,
    log_rate: Array = None,
    upper: bool = False,
    log: bool = False,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The CDF of Poisson's distribution.

    >>> plica.poisson_cdf([-1, 3, 3.5], 2).round(4)
    array([0.    , 0.8571, 0.8571])
    """
    by, mean = one_of(rate=rate, log_rate=log_rate)
    arguments = x, mean, _tail(upper, log), sum_over, where, dtype
    return apply("poisson_cdf" + by, arguments, out)


def poisson_quantile(
    p: Array,
    rate: Array = None,
    *,
    log_rate: Array = None,
    upper: bool = False,
    log: bool = False,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The quantile of Poisson's distribution.

    >>> plica.poisson_quantile([0, 0.9, 1], 4)
    array([ 0.,  7., inf])
    """
    by, mean = one_of(rate=rate, log_rate=log_rate)
    arguments = p, mean, _tail(upper, log), None, where, dtype
    return apply("poisson_quantile" + by, arguments, out)


def binomial_cdf(
    k: Array,
    n: Array,
    p: Array = None,
    *,
    logits: Array = None,
    upper: bool = False,
    log: bool = False,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The CDF of a binomial distribution.

    >>> plica.binomial_cdf([0, 1, 2], 2, 0.5)
    array([0.25, 0.75, 1.  ])
    """
    by, chance = one_of(p=p, logits=logits)
    arguments = k, n, chance, _tail(upper, log), sum_over, where, dtype
    return apply("binomial_cdf" + by, arguments, out)


def binomial_quantile(
    q: Array,
    n: Array,
    p: Array = None,
    *,
    logits: Array = None,
    upper: bool = False,
    log: bool = False,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The quantile of a binomial distribution, at the chance `q`.

    >>> plica.binomial_quantile([0.9, 1], 20, 0.3)
    array([ 9., 20.])
    """
    by, chance = one_of(p=p, logits=logits)
    arguments = q, n, chance, _tail(upper, log), None, where, dtype
    return apply("binomial_quantile" + by, arguments, out)


def nb_cdf(
    x: Array,
    mu: Array = None,
    theta: Array = None,
    zi_logits: Array = None,
    *,
    log_mu: Array = None,
    logits: Array = None,
    upper: bool = False,
    log: bool = False,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The CDF of a negative binomial, with the parameters of `nb_log_prob`.

    >>> plica.nb_cdf([0, 1], 2, 2)
    array([0.25, 0.5 ])
    """
    by, *parameters = negative_binomial(mu, theta, zi_logits, log_mu, logits)
    arguments = x, *parameters, _tail(upper, log), sum_over, where, dtype
    return apply("nb_cdf" + by, arguments, out)


def nb_quantile(
    p: Array,
    mu: Array = None,
    theta: Array = None,
    zi_logits: Array = None,
    *,
    log_mu: Array = None,
    logits: Array = None,
    upper: bool = False,
    log: bool = False,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The quantile of a negative binomial, with the parameters of `nb_log_prob`.

    >>> plica.nb_quantile([0.1, 0.9], 7.5, 5)
    array([ 3., 13.])
    """
    by, *parameters = negative_binomial(mu, theta, zi_logits, log_mu, logits)
    arguments = p, *parameters, _tail(upper, log), None, where, dtype
    return apply("nb_quantile" + by, arguments, out)
