"""The likelihoods' gradients as plain formulas. PyTorch differentiates these for higher orders.

Each takes float64 tensors: the inputs, broadcast to one shape, and the result's gradient.
"""

from typing import Any

import torch
from torch import Tensor


def _psi(x: Tensor) -> Any:
    return torch.ops.plica.digamma(x)


def _trigamma(x: Tensor) -> Any:
    return torch.ops.plica.trigamma(x)


def lbeta(a: Tensor, b: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    at_sum = _psi(a + b)
    return [grad * (_psi(each) - at_sum) for each in (a, b)]


def log_rising(x: Tensor, k: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    at_end = _psi(x + k)
    return [grad * (at_end - _psi(x)), grad * at_end]


def log_binomial(n: Tensor, k: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    inside = (k >= 0) & (k <= n)
    grad, k = grad * inside, torch.where(inside, k, 0)
    at_others = _psi(n - k + 1)
    return [grad * (_psi(n + 1) - at_others), grad * (at_others - _psi(k + 1))]


def _finite(theta: Tensor) -> Tensor:
    return theta.clamp(max=1e100)


def nb_log_prob(x: Tensor, mu: Tensor, theta: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    theta = _finite(theta)
    at_end = _psi(x + theta)
    positive_mu = torch.where((x == 0) & (mu == 0), 1, mu)
    return [
        grad * (at_end - _psi(x + 1) + torch.log(positive_mu / (theta + mu))),
        grad * (x / positive_mu - (x + theta) / (theta + mu)),
        grad * (at_end - _psi(theta) - torch.log1p(mu / theta) + (mu - x) / (theta + mu)),
    ]


def zinb_log_prob(
    x: Tensor, mu: Tensor, theta: Tensor, z: Tensor, grad: Tensor, axis: int
) -> list[Tensor]:
    at_zero = -_finite(theta) * torch.log1p(mu / _finite(theta))
    own = torch.where(x == 0, torch.sigmoid(at_zero - z), 1)
    return [*nb_log_prob(x, mu, theta, grad * own, axis), grad * (torch.sigmoid(-z) - own)]


def dirichlet_expectation(alpha: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    return [grad * _trigamma(alpha) - grad.sum(axis, True) * _trigamma(alpha.sum(axis, True))]


def dirichlet_kl(a: Tensor, b: Tensor, grad: Tensor, axis: int) -> list[Tensor]:
    expectation = torch.ops.plica.dirichlet_expectation
    slopes = dirichlet_expectation(a, a - b, axis)[0], expectation(b, axis) - expectation(a, axis)
    return [grad.unsqueeze(axis) * each for each in slopes]
