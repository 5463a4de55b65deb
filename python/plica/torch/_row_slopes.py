"""The gradients of the functions along an axis, as plain formulas for PyTorch to differentiate.

Each takes float64 tensors of one shape, and the axis. The last tensor is the result's gradient.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from plica.torch._calls import call


def _psi(x: Tensor) -> Any:
    return call("digamma", x)


def _mean_log(alpha: Tensor, axis: int) -> Any:
    return call("dirichlet_expectation", alpha, axis)


def _expectation(alpha: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    shared = grad.sum(axis, True) * call("trigamma", alpha.sum(axis, True))
    return [grad * call("trigamma", alpha) - shared]


def _kl(a: Tensor, b: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    return [
        grad * _expectation(a, a - b, axis)[0],
        grad * (_mean_log(b, axis) - _mean_log(a, axis)),
    ]


def _density(x: Tensor, alpha: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    x = torch.where(x == 0, 1, x)  # there the slopes are infinite or 0, and get no derivative
    return [grad * (alpha - 1) / x, grad * (x.log() - _mean_log(alpha, axis))]


def _multinomial(x: Tensor, alpha: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    posterior = _mean_log(alpha + x, axis)
    by_x = posterior + _psi(x.sum(axis, True) + 1) - _psi(x + 1)
    return [grad * by_x, grad * (posterior - _mean_log(alpha, axis))]


SLOPES: dict[str, Callable[..., list[Tensor]]] = {
    "dirichlet_expectation": _expectation,
    "dirichlet_kl": _kl,
    "dirichlet_log_prob": _density,
    "dirichlet_multinomial_log_prob": _multinomial,
}
