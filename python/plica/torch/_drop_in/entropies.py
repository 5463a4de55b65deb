"""Entropies and divergences, in terms that do not cancel. Each takes the parameters and a dtype."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions

from plica._arrays.dispatch import apply
from plica._gamma import likelihoods, special


def _at_unit_rate(a: Tensor) -> Any:
    return apply("_gamma_entropy", (a, -1), None)


def _gamma(a: Tensor, rate: Tensor, dtype: torch.dtype) -> Any:
    return _at_unit_rate(a.to(dtype)) - rate.to(dtype).log()


def _dirichlet(alpha: Tensor, dtype: torch.dtype) -> Any:
    """That of its gammas, less that of their sum and the change of variables."""
    alpha = alpha.to(dtype)
    total = alpha.sum(-1)
    return (_at_unit_rate(alpha).sum(-1) - _at_unit_rate(total)) - (
        alpha.shape[-1] - 1
    ) * special.digamma(total)


def _student(df: Tensor, _loc: Tensor, scale: Tensor, dtype: torch.dtype) -> Any:
    half = df.to(dtype) / 2
    fall = likelihoods.dirichlet_expectation(_pair(half, torch.full_like(half, 0.5)))[..., 0]
    return -(half + 0.5) * fall - likelihoods.student_t_log_prob(0, df, 0, scale, dtype=dtype)


def _pair(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a, b], -1)


ENTROPIES: dict[Any, Callable[..., Any]] = {
    distributions.Gamma: _gamma,
    distributions.Beta: lambda a, b, dtype: _dirichlet(_pair(a, b), dtype),
    distributions.Dirichlet: _dirichlet,
    distributions.StudentT: _student,
}
DIVERGENCES: dict[Any, Callable[..., Any]] = {
    distributions.Gamma: lambda *own, dtype: apply(
        "_gamma_kl", (*own, -1, None, None, dtype), None
    ),
    distributions.Beta: lambda a, b, c, d, dtype: likelihoods.dirichlet_kl(
        _pair(a, b), _pair(c, d), dtype=dtype
    ),
    distributions.Dirichlet: likelihoods.dirichlet_kl,
}
