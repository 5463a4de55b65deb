"""The rule for torch.vmap."""

from typing import Any

import torch
from torch import Tensor

from plica._catalogue import Operator
from plica._rules import batching
from plica.torch import _calls, _shapes
from plica.torch._array_ops import OPS
from plica.torch._kernels import device_among


def _sample(value: Any, axis: int | None) -> Any:
    if not isinstance(value, Tensor):
        return value
    shape = [size for i, size in enumerate(value.shape) if i != axis]
    return torch.empty(shape, dtype=value.dtype, device="meta")


def batched(operator: Operator, info: Any, given_axes: tuple[Any, ...], *given: Any) -> Any:
    arguments = _calls.from_schema(operator, given)
    axes = [
        each if isinstance(each, int) else None for each in (*given_axes, *[None] * len(arguments))
    ]
    axes = axes[: len(arguments)]
    # With the mapped axis, a sample that has too few would pass.
    samples = tuple(map(_sample, arguments, axes))
    sample = _shapes.result(operator, samples)
    device = device_among(arguments)
    arguments = tuple(each.to(device) if OPS.is_array(each) else each for each in arguments)
    result = batching.batched(OPS, operator, info.batch_size, axes, arguments, sample)
    if not isinstance(result, tuple):
        return result, 0
    nothing = torch.empty(info.batch_size, 0, device=device)
    return tuple(nothing if each is None else each for each in result), (0,) * len(result)
