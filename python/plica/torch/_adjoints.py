"""The adjoints of the triangle and window operators, which are linear but for their fill."""

import math
from typing import Any

import torch
from torch import Tensor

from plica import _library
from plica.torch._dtypes import weight_dtype

_ops = torch.ops.plica


def tangent(name: str, x: Tensor, arguments: tuple[Any, ...]) -> Any:
    if name == "segsum":
        return _ops.tril(_ops.segsum(x), 0)
    return getattr(_ops, name)(
        x, *((*arguments[:-1], 0) if name in _library.FILLING else arguments)
    )


def _over_weights(
    name: str, grad: Tensor, one_plane: list[int], arguments: tuple[Any, ...]
) -> Tensor:
    """`grad` over the summed weights, in the precision that the mean was taken in."""
    ones = torch.ones((), dtype=weight_dtype(grad.dtype), device=grad.device).expand(one_plane)
    weights = getattr(_ops, name)(ones, *arguments[:-2], False, arguments[-1])
    return grad * torch.where(weights == 0, 0, 1 / weights)


def _of_fold(grad: Tensor, shape: torch.Size, arguments: tuple[Any, ...]) -> Any:
    _, *window, mean, weight = arguments
    kernel, patches = window[0], window[-1]
    if mean:
        one_plane = (
            [shape[-len(kernel) - 2], 1, *kernel] if patches else [math.prod(kernel), shape[-1]]
        )
        grad = _over_weights("fold", grad, one_plane, arguments)
    windows = _ops.unfold(grad, *window)
    if weight is None:
        return windows
    return windows * (
        weight if patches else weight.flatten().repeat(shape[-2] // weight.numel())[:, None]
    )


def _of_overlap_add(grad: Tensor, shape: torch.Size, arguments: tuple[Any, ...]) -> Any:
    step, mean, weight = arguments
    if mean:
        grad = _over_weights("overlap_add", grad, list(shape[-2:]), arguments)
    frames = grad.unfold(-1, shape[-1], step)
    return frames if weight is None else frames * weight


def adjoint(name: str, grad: Tensor, shape: torch.Size, arguments: tuple[Any, ...]) -> Any:
    """`shape` is the input's."""
    if name == "unfold":
        return _ops.fold(grad, shape[-len(arguments[0]) :], *arguments, False, None)
    if name == "fold":
        return _of_fold(grad, shape, arguments)
    if name == "overlap_add":
        return _of_overlap_add(grad, shape, arguments)
    if name == "unfold_backward":
        return grad.unfold(*arguments[1:])
    if name.endswith("_pack"):
        return getattr(_ops, name.replace("pack", "unpack"))(grad, *shape[-2:], *arguments, 0)
    if name.endswith("_unpack"):
        return getattr(_ops, name.replace("unpack", "pack"))(grad, arguments[2])
    if name == "segsum":
        # x[k] is a term of the sums (i, j) with j < k <= i.
        from_left = _ops.tril(grad.cumsum(-1), -1).sum(-2)
        return from_left.roll(1, -1)
    return tangent(name, grad, arguments)
