"""plica behind the log probabilities that Pyro's classes do not inherit from PyTorch's."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from plica._gamma import likelihoods
from plica._patches import Patches
from plica.torch import _internals
from plica.torch._drop_in import devices, stock_dtypes
from plica.torch._drop_in.distributions import (
    binomial_log_prob,
    of_parameters,
    parameters_of,
    widest,
)


def _gamma_poisson(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
    a = self.concentration.to(widest(self.rate))
    return likelihoods.nb_log_prob(x, a / self.rate, self.concentration, dtype=dtype)


def _beta_binomial(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
    shapes = self.concentration1, self.concentration0
    return likelihoods.beta_binomial_log_prob(x, self.total_count, *shapes, dtype=dtype)


def _dirichlet_multinomial(self: Any, x: Tensor, dtype: torch.dtype) -> Any:
    return likelihoods.dirichlet_multinomial_log_prob(x, self.concentration, dtype=dtype)


def _own_parameters(self: Any) -> dict[str, Any]:
    return {name: getattr(self, name) for name in self.arg_constraints}


_LOG_PROBS: dict[str, tuple[Callable[..., Any], Callable[[Any], Any]]] = {
    "Binomial": (binomial_log_prob, parameters_of),
    "Poisson": (of_parameters(likelihoods.poisson_log_prob), _own_parameters),
    "GammaPoisson": (_gamma_poisson, _own_parameters),
    "BetaBinomial": (_beta_binomial, _own_parameters),
    "DirichletMultinomial": (_dirichlet_multinomial, _own_parameters),
}


def _patched(kind: Any, fused: Callable[..., Any], parameters: Callable[[Any], Any]) -> Any:
    stock = stock_dtypes.remember(kind, "log_prob", kind.log_prob)

    @functools.wraps(stock)
    def log_prob(self: Any, value: Any) -> Any:
        given = parameters(self)
        if not all(map(devices.has_kernels, [*given.values(), value])):
            return stock(self, value)
        if (dtype := stock_dtypes.of_method(kind, "log_prob", given, value)) is None:
            return stock(self, value)
        _internals.validate(self, value)
        return devices.or_stock(
            lambda: fused(self, value, dtype), lambda: stock(self, value), value.device
        )

    return log_prob


def _patch(patches: Patches) -> None:
    for name, own in _LOG_PROBS.items():
        kind = getattr(sys.modules["pyro.distributions"], name)
        patches.replace(kind, "log_prob", _patched(kind, *own))


PATCHES = Patches(_patch, after="pyro.distributions")
