"""A call of each kind of operator, for the tests of each framework."""

import math

import numpy as np
import torch
from torch.nn import functional

import plica

WINDOW = ([2, 3], [2, 1], [1, 0], [1, 2])

# name: (input shape, other arguments, the same in plain PyTorch)
OPERATORS = {
    "lgamma": ((2, 3), (), torch.lgamma),
    "digamma": ((2, 3), (), torch.digamma),
    "trigamma": ((2, 3), (), lambda x: torch.polygamma(1, x)),
    "polygamma": ((2, 3), (3,), lambda x: torch.polygamma(3, x)),
    "triu": ((2, 3, 4), (1,), lambda x: x.triu(1)),
    "tril": ((3, 4), (-1,), lambda x: x.tril(-1)),
    "unfold": ((2, 2, 3, 5), WINDOW, lambda x: functional.unfold(x, *WINDOW)),
    "fold": ((2, 6, 6), ([3, 5], *WINDOW), lambda x: functional.fold(x, (3, 5), *WINDOW)),
    "unfold_backward": (
        (3, 2, 3),
        ([8, 2], 0, 3, 2),
        lambda x: torch.ops.aten.unfold_backward(x, [8, 2], 0, 3, 2),
    ),
}


WEIGHT = np.arange(1.0, 7).reshape(2, 3) / 4
PATCHES = {"padding": [(1, 0), (2, 1)], "padding_mode": "reflect", "layout": "patches"}


def linear(function, shape):
    """A linear function of NumPy arrays, as a product with its matrix."""
    constant = function(np.zeros(shape))
    finite = np.isfinite(constant)
    basis = np.eye(math.prod(shape)).reshape(-1, *shape)
    rows = [
        np.subtract(function(each), constant, where=finite, out=np.zeros(finite.shape))
        for each in basis
    ]
    return lambda x: (
        torch.tensordot(x.flatten(), x.new_tensor(np.array(rows)), 1) + x.new_tensor(constant)
    )


def nb(x, mu, theta, logits=None):
    plain = (x + theta).lgamma() - theta.lgamma() - (x + 1).lgamma()
    plain = plain - theta * (mu / theta).log1p() - x * (theta / mu).log1p()
    if logits is None:
        return plain
    return torch.where(x == 0, (plain.exp() + logits.exp()).log(), plain) - logits.exp().log1p()


def kl(a, b, axis):
    a, b = (
        torch.distributions.Dirichlet(each.movedim(axis, -1), False)
        for each in torch.broadcast_tensors(a, b)
    )
    return torch.distributions.kl_divergence(a, b)


def with_zeros(x):
    counts = (x[0] > 1) * 3
    return counts.to(x.dtype) if isinstance(x, torch.Tensor) else counts.astype(x.dtype)


# name: (input shape, plica's call, the same in plain PyTorch unless it is linear)
CALLS = {
    "band": ((3, 4), lambda x, **out: plica.band(x, 1, 0, fill=2, **out), None),
    "triu_pack": ((2, 3, 4), lambda x, **out: plica.triu_pack(x, 1, **out), None),
    "tril_unpack": ((2, 5), lambda x, **out: plica.tril_unpack(x, 3, 2, fill=-1.5, **out), None),
    "symmetric": ((2, 6), lambda x, **out: plica.triu_unpack(x, 3, 3, symmetric=True, **out), None),
    "local_correlation": (
        (2, 2, 3),
        lambda x, **out: plica.local_correlation(
            x, x + 1, (2,), padding=(1, 0), padding_mode="circular", **out
        ),
        lambda x: torch.stack([x * (x + 1).roll(1, -1), x * (x + 1)], 2).sum(1, keepdim=True),
    ),
    "unfold 3-d": (
        (1, 1, 2, 3, 2),
        lambda x, **out: plica.unfold(x, (2, 2, 1), padding=1, padding_mode="circular", **out),
        None,
    ),
    "unfold patches": ((2, 2, 3), lambda x, **out: plica.unfold(x, (2, 3), **PATCHES, **out), None),
    "fold patches": (
        (1, 8, 1, 2, 3),
        lambda x, **out: plica.fold(
            x, (2, 3), (2, 3), **PATCHES, reduce="mean", weight=WEIGHT, **out
        ),
        None,
    ),
    "fold weighted": (
        (12, 2),
        lambda x, **out: plica.fold(
            x, (3, 4), (2, 3), stride=(2, 1), reduce="mean", weight=WEIGHT, **out
        ),
        None,
    ),
    "overlap_add": (
        (2, 2, 3),
        lambda x, **out: plica.overlap_add(x, 2, reduce="mean", weight=WEIGHT[0], **out),
        None,
    ),
    "unfold shifted": (
        (1, 3, 5, 2),
        lambda x, **out: plica.unfold(x, (2, 3), stride=3, edge="shift", channel_axis=3, **out),
        None,
    ),
    "fold channels last": (
        (2, 2, 3, 2),
        lambda x, **out: plica.fold(
            x,
            (1, 4),
            (2, 3),
            stride=2,
            edge="pad",
            layout="patches",
            channel_axis=-1,
            reduce="least_squares",
            weight=WEIGHT,
            **out,
        ),
        None,
    ),
    "overlap_add shifted": (
        (2, 2, 3),
        lambda x, **out: plica.overlap_add(x, 2, reduce="mean", edge="shift", length=4, **out),
        None,
    ),
    "overlap_add by its weight": (
        (2, 3),
        lambda x, **out: plica.overlap_add(x, 3, reduce="least_squares", weight=x[0] + 1, **out),
        lambda x: (x / (x[0] + 1)).flatten(),
    ),
    "fold by its weight": (
        (4, 2),
        lambda x, **out: plica.fold(x, (2, 3), 2, reduce="mean", weight=x[:2] + 1, **out),
        lambda x: (
            functional.fold(x * (x[:2] + 1).reshape(4, 1), (2, 3), 2)
            / functional.fold((x[:2] + 1).reshape(4, 1).expand(4, 2), (2, 3), 2)
        ),
    ),
    "local_filter": (
        (2, 2, 3),
        lambda x, **out: plica.local_filter(
            x, x[:, None], (2,), padding=(1, 0), padding_mode="circular", **out
        ),
        lambda x: x.roll(1, -1) * x[:, :1] + x * x[:, 1:],
    ),
    "lbeta": (
        (2, 3),
        lambda x, **out: plica.lbeta(x, x[0], **out),
        lambda x: x.lgamma() + x[0].lgamma() - (x + x[0]).lgamma(),
    ),
    "log_rising": (
        (2, 3),
        lambda x, **out: plica.log_rising(x[:, :1], x, **out),
        lambda x: (x[:, :1] + x).lgamma() - x[:, :1].lgamma(),
    ),
    "log_binomial": (
        (2, 3),
        lambda x, **out: plica.log_binomial(x[0] * 4, x[1], **out),
        lambda x: (4 * x[0] + 1).lgamma() - (x[1] + 1).lgamma() - (4 * x[0] - x[1] + 1).lgamma(),
    ),
    "nb_log_prob": ((3, 2), lambda x, **out: plica.nb_log_prob(*x, **out), lambda x: nb(*x)),
    "zinb_log_prob": (
        (4, 3),
        lambda x, **out: plica.nb_log_prob(with_zeros(x), *x[1:], **out),
        lambda x: nb(with_zeros(x), *x[1:]),
    ),
    "gamma": ((2, 3), plica.gamma, lambda x: x.lgamma().exp()),
    "gamma_log_prob": (
        (3, 2),
        lambda x, **out: plica.gamma_log_prob(
            x, x[0], 0.1, sum_over=0, where=x[:, :1] > 1, dtype=x.dtype, **out
        ),
        lambda x: (
            (x[0] * math.log(0.1) + (x[0] - 1) * x.log() - 0.1 * x - x[0].lgamma()) * (x[:, :1] > 1)
        ).sum(0),
    ),
    "dirichlet_log_prob": (
        (2, 2, 3),
        lambda x, **out: plica.dirichlet_log_prob(x, x[0, 0], sum_over=-1, dtype=x.dtype, **out),
        lambda x: (
            ((x[0, 0] - 1) * x.log() - x[0, 0].lgamma()).sum((1, 2)) + 2 * x[0, 0].sum().lgamma()
        ),
    ),
    "dirichlet_expectation": (
        (3, 2),
        lambda x, **out: plica.dirichlet_expectation(x, 0, **out),
        lambda x: x.digamma() - x.sum(0).digamma(),
    ),
    "dirichlet_kl": (
        (3, 2),
        lambda x, **out: plica.dirichlet_kl(x, x[:, :1] * 2, 0, **out),
        lambda x: kl(x, x[:, :1] * 2, 0),
    ),
}


def core_call(name, arguments):
    if name == "polygamma":
        return lambda x, **out: plica.polygamma(*arguments, x, **out)
    return lambda x, **out: getattr(plica, name)(x, *arguments, **out)


CALLS |= {
    name: (shape, core_call(name, arguments), plain)
    for name, (shape, arguments, plain) in OPERATORS.items()
}
