"""plica's likelihoods, CDFs and quantiles behind torch.distributions."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions
from torch.distributions.utils import clamp_probs

from plica._gamma import likelihoods
from plica._patches import Patches
from plica.torch import _internals
from plica.torch._drop_in import cdfs, devices, stock_dtypes

# From the distribution, the value and the result's dtype.
Method = Callable[[Any, Any, torch.dtype], Any]


def _trainable(probs: Tensor, successes: Tensor, has_failures: Any) -> Tensor:
    """A sigmoid saturates in training, and PyTorch's clamp then keeps the loss finite. It stays
    where the outcome is impossible, and its gradient of 0 where the true one nears overflow.
    """
    has_successes = successes > 0
    is_impossible = (has_successes & (probs <= 0)) | (has_failures & (probs >= 1))
    limits = torch.finfo(probs.dtype)
    least = min(limits.eps, limits.tiny**0.5)  # which leaves room for a sum and a loss scale
    is_steep = (has_successes & (probs < least)) | (has_failures & (1 - probs < least))
    inside = torch.where((probs < 0) | (probs > 1), probs.detach().clamp(0, 1), probs)
    fixed = torch.where(is_impossible, clamp_probs(probs), inside).detach()
    return torch.where(is_steep, fixed, inside)


def _binomial(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
    if _internals.was_given_logits(self):
        return likelihoods.binomial_log_prob(x, self.total_count, logits=self.logits, dtype=dtype)
    probs = _trainable(self.probs, x, x < self.total_count)
    return likelihoods.binomial_log_prob(x, self.total_count, probs, dtype=dtype)


def _negative_binomial(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
    if _internals.was_given_logits(self):
        return likelihoods.nb_log_prob(x, theta=self.total_count, logits=self.logits, dtype=dtype)
    probs = _trainable(self.probs, x, True).to(torch.promote_types(dtype, torch.float32))
    # Beside a chance of 0, the logit's infinite derivative would make the gradient NaN.
    is_certain = (x == 0) & (probs < torch.finfo(probs.dtype).eps)
    inner = torch.where(is_certain, 0.5, probs)
    logits = inner.log() - (-inner).log1p()
    general = likelihoods.nb_log_prob(x, theta=self.total_count, logits=logits, dtype=dtype)
    return torch.where(is_certain, (self.total_count * (-probs).log1p()).to(dtype), general)


def _of_parameters(function: Callable[..., Any]) -> Method:
    return lambda self, x, dtype: function(x, *parameters_of(self).values(), dtype=dtype)


_LOG_PROBS: dict[Any, Method] = {
    distributions.NegativeBinomial: _negative_binomial,
    distributions.Poisson: _of_parameters(likelihoods.poisson_log_prob),
    distributions.Binomial: _binomial,
    distributions.Gamma: _of_parameters(likelihoods.gamma_log_prob),
    distributions.Beta: _of_parameters(likelihoods.beta_log_prob),
    distributions.StudentT: _of_parameters(likelihoods.student_t_log_prob),
    distributions.Dirichlet: _of_parameters(likelihoods.dirichlet_log_prob),
}
_CONCENTRATIONS: dict[Any, Callable[[Any], Any]] = {
    distributions.Beta: lambda beta: torch.stack([beta.concentration1, beta.concentration0], -1),
    distributions.Dirichlet: lambda dirichlet: dirichlet.concentration,
}
_NAMES = {
    distributions.Poisson: ("rate",),
    distributions.Gamma: ("concentration", "rate"),
    distributions.Beta: ("concentration1", "concentration0"),
    distributions.StudentT: ("df", "loc", "scale"),
    distributions.Dirichlet: ("concentration",),
}


def parameters_of(self: Any) -> dict[str, Any]:
    """As the constructor takes them, and in the order of plica's function."""
    for kind, names in _NAMES.items():
        if isinstance(self, kind):
            return {name: getattr(self, name) for name in names}
    chance = "logits" if _internals.was_given_logits(self) else "probs"
    return {"total_count": self.total_count, chance: getattr(self, chance)}


def _patched(kind: Any, name: str, fused: Method) -> Callable[[Any, Any], Any]:
    stock = stock_dtypes.remember(kind, name, getattr(kind, name))
    takes_numbers = name != "log_prob" or kind is distributions.Gamma

    @functools.wraps(stock)
    def method(self: Any, value: Any) -> Any:
        parameters = parameters_of(self)
        like, x = list(parameters.values())[-1], value
        if not all(map(devices.has_kernels, parameters.values())):
            return stock(self, value)
        if takes_numbers and not isinstance(x, Tensor):
            x = torch.as_tensor(x, dtype=cdfs.working_dtype(like), device=like.device)
        elif name == "log_prob" and kind is distributions.Gamma and x.device != like.device:
            x = x.to(like.device, like.dtype)
        if not devices.has_kernels(x):
            return stock(self, value)
        dtype = stock_dtypes.of_method(kind, name, parameters, x if x is value else like)
        if dtype is None:
            return stock(self, value)
        if name != "icdf":
            _internals.validate(self, x)
        return devices.or_stock(
            lambda: fused(self, x, dtype), lambda: stock(self, value), like.device
        )

    return method


def _expand(stock: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch's forgets that `probs` was given, once it has made clamped logits of them."""

    @functools.wraps(stock)
    def expand(self: Any, *arguments: Any, **keywords: Any) -> Any:
        expanded = stock(self, *arguments, **keywords)
        if not _internals.was_given_logits(self):
            _internals.mark_given_probs(expanded)
        return expanded

    return expand


def _kl(kind: Any, stock: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    stock_dtypes.remember(kind, "kl", stock)

    def divergence(p: Any, q: Any) -> Any:
        own, other = parameters_of(p), parameters_of(q)
        if not all(map(devices.has_kernels, (*own.values(), *other.values()))):
            return stock(p, q)
        dtype = stock_dtypes.of_divergence(kind, own, other)
        a, b = _CONCENTRATIONS[kind](p), _CONCENTRATIONS[kind](q)
        if dtype is None or a.device != b.device:
            return stock(p, q)
        return devices.or_stock(
            lambda: likelihoods.dirichlet_kl(a, b, dtype=dtype), lambda: stock(p, q), a.device
        )

    return divergence


def _patch(patches: Patches) -> None:
    for name, table in (("log_prob", _LOG_PROBS), ("cdf", cdfs.CDFS), ("icdf", cdfs.QUANTILES)):
        for kind, fused in table.items():
            patches.replace(kind, name, _patched(kind, name, fused))
    for kind in (distributions.Binomial, distributions.NegativeBinomial):
        patches.replace(kind, "expand", _expand(kind.expand))
    for kind in _CONCENTRATIONS:
        register, stock = distributions.register_kl(kind, kind), _internals.registered_kl(kind)
        patches.on_undo(functools.partial(register, stock))
        register(_kl(kind, stock))


PATCHES = Patches(_patch)
