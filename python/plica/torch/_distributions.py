"""plica's likelihoods, CDFs and quantiles behind torch.distributions."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions
from torch.distributions.utils import clamp_probs

import plica
from plica import _core
from plica.torch import _cdfs, _internals


def _binomial(self: Any, value: Tensor) -> Any:
    if _internals.was_given_logits(self):
        return plica.binomial_log_prob(value, self.total_count, logits=self.logits)
    return plica.binomial_log_prob(value, self.total_count, clamp_probs(self.probs))


def _pair(beta: Any) -> Tensor:
    return torch.stack([beta.concentration1, beta.concentration0], -1)


_LOG_PROBS: dict[Any, Callable[[Any, Any], Any]] = {
    distributions.NegativeBinomial: lambda self, x: plica.nb_log_prob(
        x, theta=self.total_count, logits=self.logits
    ),
    distributions.Poisson: lambda self, x: plica.poisson_log_prob(x, self.rate),
    distributions.Binomial: _binomial,
    distributions.Gamma: lambda self, x: plica.gamma_log_prob(x, self.concentration, self.rate),
    distributions.Beta: lambda self, x: plica.beta_log_prob(
        x, self.concentration1, self.concentration0
    ),
    distributions.StudentT: lambda self, x: plica.student_t_log_prob(
        x, self.df, self.loc, self.scale
    ),
    distributions.Dirichlet: lambda self, x: plica.dirichlet_log_prob(x, self.concentration),
}
_CONCENTRATIONS: dict[Any, Callable[[Any], Any]] = {
    distributions.Beta: _pair,
    distributions.Dirichlet: lambda dirichlet: dirichlet.concentration,
}

_HAS_CUDA = _core.built_with_cuda() and not torch.version.hip
_undoing: list[Callable[[], Any]] = []


def _has_kernels(x: Any) -> bool:
    return isinstance(x, Tensor) and (x.is_cpu or x.is_mps or (x.is_cuda and _HAS_CUDA))


def _replace(kind: Any, name: str, fused: Callable[[Any, Any], Any]) -> None:
    stock = getattr(kind, name)

    @functools.wraps(stock)
    def method(self: Any, value: Any) -> Any:
        if kind is distributions.Gamma:
            value = torch.as_tensor(value, dtype=self.rate.dtype, device=self.rate.device)
        if not _has_kernels(value):
            return stock(self, value)
        if name != "icdf":
            _internals.validate(self, value)
        return fused(self, value)

    is_own = name in vars(kind)
    _undoing.append(lambda: setattr(kind, name, stock) if is_own else delattr(kind, name))
    setattr(kind, name, method)


def _kl(kind: Any, stock: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def divergence(p: Any, q: Any) -> Any:
        a, b = _CONCENTRATIONS[kind](p), _CONCENTRATIONS[kind](q)
        return plica.dirichlet_kl(a, b) if _has_kernels(a) else stock(p, q)

    return divergence


def is_on() -> bool:
    return bool(_undoing)


def turn_on() -> None:
    for name, table in (("log_prob", _LOG_PROBS), ("cdf", _cdfs.CDFS), ("icdf", _cdfs.QUANTILES)):
        for kind, fused in table.items():
            _replace(kind, name, fused)
    for kind in _CONCENTRATIONS:
        register, stock = distributions.register_kl(kind, kind), _internals.registered_kl(kind)
        _undoing.append(functools.partial(register, stock))
        register(_kl(kind, stock))


def turn_off() -> None:
    while _undoing:
        _undoing.pop()()
