"""The `cdf` and `icdf` of torch.distributions, from the incomplete gamma and beta functions."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions

import plica
from plica.torch import _internals

# So near the median, Student's CDF is a straight line to the last bit.
_CENTRAL = 2.0**-30


def _beta_cdf(a: Any, b: Any, x: Tensor, rest: Tensor) -> Any:
    """`rest` is 1 - x. The smaller of the two has the digits."""
    is_small = x <= rest
    return plica.betainc(a, b, x, where=is_small) + plica.betaincc(b, a, rest, where=~is_small)


def _chances(self: Any) -> tuple[Tensor, Tensor]:
    if _internals.was_given_logits(self):
        return self.logits.sigmoid(), (-self.logits).sigmoid()
    return self.probs, 1 - self.probs


def _successes(value: Tensor) -> Tensor:
    return value.detach().floor().clamp(min=0) + 1


def _poisson(self: Any, value: Tensor) -> Any:
    return plica.gammaincc(_successes(value), self.rate, where=~(value < 0))


def _binomial(self: Any, value: Tensor) -> Any:
    (p, q), left = _chances(self), self.total_count - _successes(value) + 1
    below = _beta_cdf(torch.where(left > 0, left, 1), _successes(value), q, p)
    return torch.where(value < 0, 0, torch.where(left <= 0, 1, below))


def _negative_binomial(self: Any, value: Tensor) -> Any:
    p, q = _chances(self)
    return torch.where(value < 0, 0, _beta_cdf(self.total_count, _successes(value), q, p))


def _peak(df: Tensor) -> Any:
    return plica.student_t_log_prob(0, df, 0, 1).exp()


def _student(self: Any, value: Tensor) -> Any:
    t = (value - self.loc) / self.scale
    is_central = t.abs() < _CENTRAL
    odds = torch.where(is_central, 1, t).square() / self.df
    tail = _beta_cdf(self.df / 2, 0.5, 1 / (1 + odds), 1 / (1 + 1 / odds)) / 2
    line = 0.5 + torch.where(is_central, t, 0) * _peak(self.df)
    return torch.where(is_central, line, torch.where(t < 0, tail, 1 - tail))


def _student_quantile(self: Any, value: Tensor) -> Any:
    is_central, half = (value - 0.5).abs() < _CENTRAL, self.df / 2
    both = torch.where(is_central, 0.5, 2 * torch.minimum(value, 1 - value))
    near = plica.betainccinv(0.5, half, both)
    is_far = near > 0.5
    far = plica.betaincinv(half, 0.5, both, where=is_far)
    odds = torch.where(is_far, 1 - far, near) / torch.where(is_far, far, 1 - near)
    size = (self.df * odds).sqrt()
    t = torch.where(is_central, (value - 0.5) / _peak(self.df), size * (value - 0.5).sign())
    return self.loc + self.scale * t


CDFS: dict[Any, Callable[[Any, Any], Any]] = {
    distributions.Gamma: lambda self, x: plica.gammainc(
        self.concentration, self.rate * x.clamp(min=0)
    ),
    distributions.Beta: lambda self, x: plica.betainc(
        self.concentration1, self.concentration0, x.clamp(0, 1)
    ),
    distributions.StudentT: _student,
    distributions.Poisson: _poisson,
    distributions.Binomial: _binomial,
    distributions.NegativeBinomial: _negative_binomial,
}
QUANTILES: dict[Any, Callable[[Any, Any], Any]] = {
    distributions.Gamma: lambda self, p: plica.gammaincinv(self.concentration, p) / self.rate,
    distributions.Beta: lambda self, p: plica.betaincinv(
        self.concentration1, self.concentration0, p
    ),
    distributions.StudentT: _student_quantile,
}
