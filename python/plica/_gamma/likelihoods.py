"""Differences of lgamma, and log probabilities with their sum, each in one stable pass.

The arguments broadcast. Counts need not be whole, and may be integers of any width. An outcome that
cannot occur gives -inf, and a parameter outside its domain NaN.

`sum_over` is an axis of the unsummed result, a tuple of them, or "all". Where the boolean `where`
is false, an element is left out of the sum and the gradients; unsummed, it is 0, or stays as it was
in `out`. The floating arrays set the result's dtype, unless `dtype` does.
A sum has at least 32 bits.
"""

import math
from typing import Any, Literal, SupportsIndex

from plica._arguments import integer
from plica._arrays.dispatch import Array, apply

__all__ = [
    "beta_binomial_log_prob",
    "beta_log_prob",
    "binomial_log_prob",
    "dirichlet_expectation",
    "dirichlet_kl",
    "dirichlet_log_prob",
    "dirichlet_multinomial_log_prob",
    "gamma_log_prob",
    "lbeta",
    "log_binomial",
    "log_rising",
    "nb_log_prob",
    "poisson_log_prob",
    "student_t_log_prob",
]

Axes = SupportsIndex | tuple[SupportsIndex, ...] | Literal["all"] | None


def one_of(**alternatives: Array) -> tuple[str, Array]:
    """The one that is given, and what it adds to the name of the catalogue's function."""
    given = [name for name, value in alternatives.items() if value is not None]
    if len(given) != 1:
        raise TypeError(
            f"given {' and '.join(given) or 'none'}; "
            f"expected exactly one of {', '.join(alternatives)}"
        )
    return "" if given[0] == next(iter(alternatives)) else f"_by_{given[0]}", alternatives[given[0]]


def negative_binomial(
    mu: Array, theta: Array, zi_logits: Array, log_mu: Array, logits: Array
) -> tuple[str, Array, Array, Array]:
    """What one_of gives, theta, and the logit of an extra zero."""
    by, mean = one_of(mu=mu, log_mu=log_mu, logits=logits)
    if theta is None:
        raise TypeError("theta is missing; expected the inverse dispersion")
    return by, mean, theta, -math.inf if zi_logits is None else zi_logits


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
    """The log of the absolute value of n choose k, as the gamma function extends it.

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


def nb_log_prob(
    x: Array,
    mu: Array = None,
    theta: Array = None,
    zi_logits: Array = None,
    *,
    log_mu: Array = None,
    logits: Array = None,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log probability of the count `x` under a negative binomial.

    Its mean is `mu` ≥ 0 and its variance mu + mu² / theta, so `theta` = inf gives Poisson's. In
    place of `mu`, give `log_mu`, or `logits` = log(mu / theta) as in PyTorch. With `zi_logits`, the
    count is an extra zero with probability sigmoid(zi_logits). `x` may be a CSR matrix.

    >>> plica.nb_log_prob([3], 2.5, [1.0, 1e7])
    array([-2.26217968, -1.54288741])
    >>> plica.nb_log_prob([[0, 3], [1, 0]], log_mu=0, theta=[1, 2], sum_over=1).round(4)
    array([-3.4136, -2.1972])
    """
    by, mean, *_ = negative_binomial(mu, theta, zi_logits, log_mu, logits)
    if zi_logits is None:
        return apply("nb_log_prob" + by, (x, mean, theta, -1, sum_over, where, dtype), out)
    return apply("zinb_log_prob" + by, (x, mean, theta, zi_logits, -1, sum_over, where, dtype), out)


def poisson_log_prob(
    x: Array,
    rate: Array = None,
    *,
    log_rate: Array = None,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log probability of the count `x`, which may be CSR, at a `rate` or its logarithm.

    >>> plica.poisson_log_prob([0, 3], 2.0)
    array([-2.        , -1.71231793])
    """
    by, mean = one_of(rate=rate, log_rate=log_rate)
    return apply("poisson_log_prob" + by, (x, mean, -1, sum_over, where, dtype), out)


def binomial_log_prob(
    k: Array,
    n: Array,
    p: Array = None,
    *,
    logits: Array = None,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log probability of `k` successes in `n` trials, each of chance `p` or sigmoid(logits).

    >>> np.exp(plica.binomial_log_prob([0, 1, 2], 2, 0.5))
    array([0.25, 0.5 , 0.25])
    """
    by, chance = one_of(p=p, logits=logits)
    return apply("binomial_log_prob" + by, (k, n, chance, -1, sum_over, where, dtype), out)


def beta_binomial_log_prob(
    k: Array,
    n: Array,
    a: Array,
    b: Array,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log probability of `k` successes in `n` trials, whose chance is drawn from Beta(a, b).

    >>> np.exp(plica.beta_binomial_log_prob([0, 1, 2, 3], 3, 1, 1))
    array([0.25, 0.25, 0.25, 0.25])
    """
    return apply("beta_binomial_log_prob", (k, n, a, b, -1, sum_over, where, dtype), out)


def gamma_log_prob(
    x: Array,
    concentration: Array,
    rate: Array,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log density of a gamma distribution, whose mean is concentration / rate.

    >>> plica.gamma_log_prob([0.0, 2.0], 1, 3)
    array([ 1.09861229, -4.90138771])
    """
    return apply("gamma_log_prob", (x, concentration, rate, -1, sum_over, where, dtype), out)


def beta_log_prob(
    x: Array,
    a: Array,
    b: Array,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log density of Beta(a, b).

    >>> np.exp(plica.beta_log_prob([0.25, 0.5], 2, 2))
    array([1.125, 1.5  ])
    """
    return apply("beta_log_prob", (x, a, b, -1, sum_over, where, dtype), out)


def student_t_log_prob(
    x: Array,
    df: Array,
    loc: Array = 0,
    scale: Array = 1,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log density of Student's t with `df` degrees of freedom, which may be inf.

    >>> plica.student_t_log_prob([1.0], [1, np.inf])
    array([-1.83787707, -1.41893853])
    """
    return apply("student_t_log_prob", (x, df, loc, scale, -1, sum_over, where, dtype), out)


def dirichlet_log_prob(
    x: Array,
    alpha: Array,
    axis: SupportsIndex = -1,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log density of Dir(alpha) along `axis`, which the result lacks. `x` is not normalised.

    >>> np.exp(plica.dirichlet_log_prob([[0.25, 0.75], [0.5, 0.5]], [2, 2]))
    array([1.125, 1.5  ])
    """
    return apply(
        "dirichlet_log_prob", (x, alpha, integer("axis", axis), sum_over, where, dtype), out
    )


def dirichlet_multinomial_log_prob(
    x: Array,
    alpha: Array,
    axis: SupportsIndex = -1,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The log probability of the counts along `axis`, given their total, under Dir(alpha).

    >>> np.exp(plica.dirichlet_multinomial_log_prob([[2, 1], [0, 1]], [1, 1]))
    array([0.25, 0.5 ])
    """
    return apply(
        "dirichlet_multinomial_log_prob",
        (x, alpha, integer("axis", axis), sum_over, where, dtype),
        out,
    )


def dirichlet_kl(
    a: Array,
    b: Array,
    axis: SupportsIndex = -1,
    *,
    sum_over: Axes = None,
    where: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """KL(Dir(a) ‖ Dir(b)) along `axis`, which the result lacks.

    >>> plica.dirichlet_kl([[1, 1], [2, 2]], [1, 1])
    array([0.       , 0.1250928])
    """
    return apply("dirichlet_kl", (a, b, integer("axis", axis), sum_over, where, dtype), out)
