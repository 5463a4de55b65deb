"""The `cdf` and `icdf` of torch.distributions, from the incomplete gamma and beta functions.

`where` keeps each infinity away from the arithmetic, where it would make a gradient NaN.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions

from plica._gamma import incomplete, likelihoods
from plica.torch import _internals

# So near the median, Student's CDF is a straight line to the last bit.
_CENTRAL = 2.0**-30


def working_dtype(like: Tensor) -> torch.dtype:
    return torch.float32 if like.is_mps else torch.float64


def _widened(formula: Callable[..., Any], *names: str) -> Callable[..., Any]:
    """The formula takes the value and these parameters, and none of its steps rounds to float32."""

    def method(self: Any, value: Tensor, dtype: torch.dtype) -> Any:
        parameters = [getattr(self, name) for name in names]
        wide = working_dtype(parameters[0])
        return formula(*[each.to(wide) for each in (value, *parameters)]).to(dtype)

    return method


def _gamma(x: Tensor, a: Tensor, rate: Tensor) -> Any:
    x = torch.where(x < 0, 0, x)
    # Here the rate changes neither the CDF nor its first two derivatives.
    is_unscaled = (x == math.inf) | ((x == 0) & (((a < 2) & (a != 1)) | (rate == math.inf)))
    return incomplete.gammainc(
        a, torch.where(is_unscaled, x, rate * torch.where(is_unscaled, 1, x))
    )


def _gamma_quantile(p: Tensor, a: Tensor, rate: Tensor) -> Any:
    return incomplete.gammaincinv(a, p) / torch.where((p == 1) & (rate > 0), 1, rate)


def _beta(x: Tensor, a: Tensor, b: Tensor) -> Any:
    return incomplete.betainc(a, b, torch.where(x < 0, 0, torch.where(x > 1, 1, x)))


def _beta_cdf(a: Any, b: Any, x: Tensor, rest: Tensor) -> Any:
    """`rest` is 1 - x. The smaller of the two has the digits."""
    is_small = x <= rest
    return incomplete.betainc(a, b, x, where=is_small) + incomplete.betaincc(
        b, a, rest, where=~is_small
    )


def _of_chances(by_probs: Callable[..., Any], by_logits: Callable[..., Any]) -> Callable[..., Any]:
    methods = (
        _widened(by_probs, "total_count", "probs"),
        _widened(by_logits, "total_count", "logits"),
    )
    return lambda self, *given: methods[_internals.was_given_logits(self)](self, *given)


def _successes(value: Tensor) -> Tensor:
    return value.detach().floor().clamp(min=0) + 1


def _poisson(value: Tensor, rate: Tensor) -> Any:
    return incomplete.gammaincc(_successes(value), rate, where=~(value < 0))


def _binomial(value: Tensor, n: Tensor, p: Tensor, q: Tensor) -> Any:
    left = n - _successes(value) + 1
    below = _beta_cdf(torch.where(left > 0, left, 1), _successes(value), q, p)
    return torch.where(value < 0, 0, torch.where(left <= 0, 1, below))


def _negative_binomial(value: Tensor, n: Tensor, p: Tensor, q: Tensor) -> Any:
    return torch.where(value < 0, 0, _beta_cdf(n, _successes(value), q, p))


def _negative_binomial_by_logits(value: Tensor, n: Tensor, logits: Tensor) -> Any:
    """Before the chance of a failure underflows, the CDF has become its n-th power."""
    most = -0.5 * math.log(torch.finfo(logits.dtype).tiny)
    kept = torch.where(logits > most, most, logits)
    beyond = torch.where(
        logits > most, logits.clamp(max=torch.finfo(logits.dtype).max ** 0.5) - most, 0
    )
    below = _negative_binomial(value, n, kept.sigmoid(), (-kept).sigmoid())
    return below * torch.where(value < math.inf, -n * beyond, 0).exp()


def _finite_df(df: Tensor) -> Tensor:
    """Past this, the distribution is normal to the last bit."""
    most = torch.finfo(df.dtype).eps ** -1.5
    return torch.where(df > most, most, df)


def _far(x: Tensor) -> float:
    """From here on, Student's tail is a power of t to the last bit, and t² nears overflow."""
    return float(torch.finfo(x.dtype).max ** 0.25)


def _log_peak(df: Tensor) -> Any:
    return likelihoods.student_t_log_prob(0, df, 0, 1)


def _log_far_tail_at_one(df: Tensor) -> Any:
    """The far tail is the exponential of this, over t to the df."""
    return _log_peak(df) + (df - 1) / 2 * df.log()


def _student(value: Tensor, df: Tensor, loc: Tensor, scale: Tensor) -> Any:
    df, is_end = _finite_df(df), value.isinf()
    t = (torch.where(is_end, loc, value) - loc) / scale
    is_central, is_far = t.abs() < _CENTRAL, t.abs() > _far(t)
    odds = torch.where(is_central | is_far, 1, t).square() / df
    tail = _beta_cdf(df / 2, 0.5, 1 / (1 + odds), odds / (1 + odds)) / 2
    log_size = torch.where(is_far, t.abs(), _far(t)).log()
    tail = torch.where(is_far, (_log_far_tail_at_one(df) - df * log_size).exp(), tail)
    line = 0.5 + torch.where(is_central, t, 0) * _log_peak(df).exp()
    inside = torch.where(is_central, line, torch.where(t < 0, tail, 1 - tail))
    return torch.where(is_end, (value > 0).to(t.dtype), inside)


def _student_quantile(value: Tensor, df: Tensor, loc: Tensor, scale: Tensor) -> Any:
    df, is_end = _finite_df(df), (value == 0) | (value == 1)
    tail = torch.where(is_end, 0.25, torch.minimum(value, 1 - value))
    log_size = (_log_far_tail_at_one(df) - tail.log()) / df
    is_central, is_far = (value - 0.5).abs() < _CENTRAL, log_size > math.log(_far(value))
    both = torch.where(is_central | is_far, 0.5, 2 * tail)
    share = incomplete.betainccinv(0.5, df / 2, both)
    is_large = (share > 0.5) & ~is_far
    rest = incomplete.betaincinv(df / 2, 0.5, both, where=is_large)
    share = torch.where(is_large | is_far, 0.5, share)
    odds = torch.where(is_large, 1 - rest, share) / torch.where(is_large, rest, 1 - share)
    size = torch.where(is_far, log_size.exp(), (df * odds).sqrt())
    t = torch.where(is_central, (value - 0.5) / _log_peak(df).exp(), size * (value - 0.5).sign())
    return torch.where(is_end, (value.detach() - 0.5) * math.inf, loc + scale * t)


_GAMMA, _BETA = ("concentration", "rate"), ("concentration1", "concentration0")
_STUDENT = "df", "loc", "scale"

CDFS: dict[Any, Callable[..., Any]] = {
    distributions.Gamma: _widened(_gamma, *_GAMMA),
    distributions.Beta: _widened(_beta, *_BETA),
    distributions.StudentT: _widened(_student, *_STUDENT),
    distributions.Poisson: _widened(_poisson, "rate"),
    distributions.Binomial: _of_chances(
        lambda k, n, p: _binomial(k, n, p, 1 - p),
        lambda k, n, z: _binomial(k, n, z.sigmoid(), (-z).sigmoid()),
    ),
    distributions.NegativeBinomial: _of_chances(
        lambda k, n, p: _negative_binomial(k, n, p, 1 - p), _negative_binomial_by_logits
    ),
}
QUANTILES: dict[Any, Callable[..., Any]] = {
    distributions.Gamma: _widened(_gamma_quantile, *_GAMMA),
    distributions.Beta: _widened(lambda p, a, b: incomplete.betaincinv(a, b, p), *_BETA),
    distributions.StudentT: _widened(_student_quantile, *_STUDENT),
}
