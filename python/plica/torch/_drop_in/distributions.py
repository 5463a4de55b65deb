"""plica's likelihoods, CDFs, quantiles and entropies behind torch.distributions."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, distributions
from torch.distributions.utils import clamp_probs

from plica._gamma import cumulative, likelihoods
from plica._patches import Patches
from plica.torch import _internals
from plica.torch._drop_in import devices, entropies, stock_dtypes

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


def widest(like: Tensor) -> torch.dtype:
    return torch.float32 if like.is_mps else torch.float64


def chance_of(self: Any) -> dict[str, Any]:
    """A binomial's, as it was given, under plica's keyword."""
    return {"logits": self.logits} if _internals.was_given_logits(self) else {"p": self.probs}


def binomial_log_prob(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
    chance = chance_of(self)
    if "p" in chance:
        chance["p"] = _trainable(self.probs, x, x < self.total_count)
    return likelihoods.binomial_log_prob(x, self.total_count, **chance, dtype=dtype)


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


def of_parameters(function: Callable[..., Any]) -> Method:
    return lambda self, x, dtype: function(x, *parameters_of(self).values(), dtype=dtype)


_LOG_PROBS: dict[Any, Method] = {
    distributions.NegativeBinomial: _negative_binomial,
    distributions.Poisson: of_parameters(likelihoods.poisson_log_prob),
    distributions.Binomial: binomial_log_prob,
    distributions.Gamma: of_parameters(likelihoods.gamma_log_prob),
    distributions.Beta: of_parameters(likelihoods.beta_log_prob),
    distributions.StudentT: of_parameters(likelihoods.student_t_log_prob),
    distributions.Dirichlet: of_parameters(likelihoods.dirichlet_log_prob),
}


def _cumulative(kind: Any, function: Callable[..., Any]) -> Method:
    def binomial(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
        return function(x, self.total_count, **chance_of(self), dtype=dtype)

    def negative_binomial(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
        if _internals.was_given_logits(self):
            return function(x, theta=self.total_count, logits=self.logits, dtype=dtype)
        # By the mean, a chance of 0 has a finite gradient. A count of 0 gives a mean of 0.
        probs = self.probs.to(widest(self.probs))
        mu, is_zero = self.total_count * (probs / (1 - probs)), self.total_count == 0
        return function(x, mu, torch.where(is_zero, 1, self.total_count), dtype=dtype)

    own = {distributions.Binomial: binomial, distributions.NegativeBinomial: negative_binomial}
    return own.get(kind) or of_parameters(function)


_CUMULATIVE: dict[type, tuple[Callable[..., Any], Callable[..., Any]]] = {
    distributions.Gamma: (cumulative.gamma_cdf, cumulative.gamma_quantile),
    distributions.Beta: (cumulative.beta_cdf, cumulative.beta_quantile),
    distributions.StudentT: (cumulative.student_t_cdf, cumulative.student_t_quantile),
    distributions.Poisson: (cumulative.poisson_cdf, cumulative.poisson_quantile),
    distributions.Binomial: (cumulative.binomial_cdf, cumulative.binomial_quantile),
    distributions.NegativeBinomial: (cumulative.nb_cdf, cumulative.nb_quantile),
}
# On mps, PyTorch's own is far cheaper, but has no gradient in the concentration.
_LEFT_TO_STOCK: dict[Any, Callable[[Any], bool]] = {
    (distributions.Gamma, "cdf"): lambda x: x.rate.is_mps and not x.concentration.requires_grad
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
    leaves = _LEFT_TO_STOCK.get((kind, name), lambda _: False)
    takes_numbers = name != "log_prob" or kind is distributions.Gamma

    @functools.wraps(stock)
    def method(self: Any, value: Any) -> Any:
        parameters = parameters_of(self)
        like, x = list(parameters.values())[-1], value
        if not all(map(devices.has_kernels, parameters.values())) or leaves(self):
            return stock(self, value)
        if takes_numbers and not isinstance(x, Tensor):
            x = torch.as_tensor(x, dtype=widest(like), device=like.device)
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


def _summary(
    kind: Any, name: str, stock: Callable[..., Any], ours: Callable[..., Any]
) -> Callable[..., Any]:
    """Of one distribution or two. `ours` takes all their parameters."""
    stock_dtypes.remember(kind, name, stock)

    @functools.wraps(stock)
    def summary(*laws: Any) -> Any:
        each = [parameters_of(law) for law in laws]
        given = [x for own in each for x in own.values()]
        if not all(map(devices.has_kernels, given)) or len({x.device for x in given}) > 1:
            return stock(*laws)
        if (dtype := stock_dtypes.of_summary(kind, name, *each)) is None:
            return stock(*laws)
        wide = torch.promote_types(dtype, widest(given[0]) if name == "entropy" else torch.float32)
        return devices.or_stock(
            lambda: ours(*given, dtype=wide).to(dtype), lambda: stock(*laws), given[0].device
        )

    return summary


def _patch(patches: Patches) -> None:
    for kind, fused in _LOG_PROBS.items():
        patches.replace(kind, "log_prob", _patched(kind, "log_prob", fused))
    for kind, functions in _CUMULATIVE.items():
        for name, function in zip(("cdf", "icdf"), functions, strict=True):
            patches.replace(kind, name, _patched(kind, name, _cumulative(kind, function)))
    for kind in (distributions.Binomial, distributions.NegativeBinomial):
        patches.replace(kind, "expand", _expand(kind.expand))
    for kind, entropy in entropies.ENTROPIES.items():
        patches.replace(kind, "entropy", _summary(kind, "entropy", kind.entropy, entropy))
    for kind, divergence in entropies.DIVERGENCES.items():
        register, stock = distributions.register_kl(kind, kind), _internals.registered_kl(kind)
        patches.on_undo(functools.partial(register, stock))
        register(_summary(kind, "kl", stock, divergence))


PATCHES = Patches(_patch)
