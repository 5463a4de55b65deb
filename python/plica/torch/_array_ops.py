"""PyTorch, as the rules of plica/_rules see it."""

from typing import Any

import torch
from torch import Tensor

from plica._catalogue import OPERATORS, is_only_on_cpu
from plica._rules.array_ops import ArrayOps
from plica.torch import _metal
from plica.torch._calls import call
from plica.torch._kernels import device_among


def _derivative(name: str, *given: Any) -> Any:
    device, p = device_among(given), OPERATORS[name].named(given)
    if not (
        sum(p.orders) > 1 if device.type == _metal.DEVICE else is_only_on_cpu(OPERATORS[name], p)
    ):
        return call(name, *given)
    return call(name, *(each.cpu() if isinstance(each, Tensor) else each for each in given)).to(
        device
    )


def _real_dtype(*dtypes: torch.dtype) -> torch.dtype:
    is_wide = any(each in (torch.float64, torch.complex128) for each in dtypes)
    return torch.float64 if is_wide else torch.float32


OPS = ArrayOps(
    call=call,
    derivative=_derivative,
    is_array=lambda x: isinstance(x, Tensor) and x.layout == torch.strided,
    astype=lambda x, dtype: x.to(dtype),
    real_dtype=_real_dtype,
    is_whole=lambda dtype: not (dtype.is_floating_point or dtype.is_complex),
    ones=lambda dtype, given: torch.ones((), dtype=dtype, device=device_among(tuple(given))),
    broadcast_to=lambda x, shape: x.expand(shape),
    broadcast_shapes=torch.broadcast_shapes,
    sum_to=lambda x, shape: x.sum_to_size(shape),
    moveaxis=torch.movedim,
    expand_dims=torch.unsqueeze,
    where=torch.where,
    log=torch.log,
    stack=torch.stack,
    zeros_like=torch.zeros_like,
    stop_gradient=torch.detach,
    slide=lambda x, *window: x.unfold(*window),
)
