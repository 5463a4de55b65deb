"""Operators that only saved graphs still hold: the backward passes of plica 0.1."""

from functools import partial
from typing import Any

import torch

from plica._catalogue import OPERATORS
from plica.torch import _calls
from plica.torch._operators import library

_NAMES = (
    "lbeta",
    "log_rising",
    "log_binomial",
    "nb_log_prob",
    "zinb_log_prob",
    "dirichlet_expectation",
    "dirichlet_kl",
)


def _slopes(name: str, *arguments: Any) -> Any:
    """One for each input, of the shape that the inputs broadcast to, and of at least 32 bits."""
    *inputs, grad, axis, wanted = arguments
    dtype = torch.promote_types(grad.dtype, torch.float32)
    inputs = torch.broadcast_tensors(
        *(each.to(torch.promote_types(each.dtype, dtype)) for each in inputs)
    )
    found = _calls.call(f"_{name}_gradients", *inputs, axis, None, None, None, grad, wanted)
    unwanted = (grad.new_zeros((), dtype=dtype).expand(inputs[0].shape) for _ in inputs)
    slopes = tuple(
        next(unwanted) if each is None else each.to(dtype).contiguous()
        for each in found[: len(inputs)]
    )
    return slopes if len(slopes) > 1 else slopes[0]


for _name in _NAMES:
    _inputs = OPERATORS[_name].names[: OPERATORS[_name].required - 1]
    _tensors = ", ".join(f"Tensor {each}" for each in _inputs)
    _returns = ", ".join(["Tensor"] * len(_inputs))
    library.define(
        f"_{_name}_slopes({_tensors}, Tensor grad, int axis, int wanted) -> ({_returns})"
    )
    library.impl(f"_{_name}_slopes", partial(_slopes, _name), "CompositeImplicitAutograd")
