"""Results without values, for fake and meta tensors."""

import math
from typing import Any

import torch
from torch import Tensor

from plica import _library
from plica.torch import _kernels


def is_symbolic(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(type(each) is not int and is_symbolic(each) for each in value)
    return isinstance(value, (torch.SymInt, torch.SymFloat))


def _unfolded(
    shape: Any,
    kernel: Any,
    dilation: Any,
    before: Any,
    stride: Any,
    after: Any,
    _mode: int,
    patches: bool,
) -> list[Any]:
    *batch, channels = shape[: -len(kernel)]
    axes = zip(
        shape[-len(kernel) :], kernel, dilation, before, after or before, stride, strict=True
    )
    windows = math.prod(
        (n + a + b - gap * (k - 1) - 1) // step + 1 for n, k, gap, a, b, step in axes
    )
    return (
        [*batch, windows, channels, *kernel]
        if patches
        else [*batch, channels * math.prod(kernel), windows]
    )


def _lower_count(rows: Any, cols: Any, diagonal: int) -> Any:
    def staircase(n: Any) -> Any:
        return torch.sym_max(n, 0) * (torch.sym_max(n, 0) + 1) // 2

    return (
        staircase(rows + diagonal)
        - staircase(diagonal)
        - staircase(rows + diagonal - cols)
        + staircase(diagonal - cols)
    )


def _symbolic_shape(name: str, x: Tensor, arguments: tuple[Any, ...]) -> list[Any]:
    shape = x.shape
    if name == "unfold":
        return _unfolded(shape, *arguments)
    if name == "fold":
        size, kernel, *_, patches, _, _ = arguments
        if patches:
            return [*shape[: -len(kernel) - 2], shape[-len(kernel) - 1], *size]
        return [*shape[:-2], shape[-2] // math.prod(kernel), *size]
    if name == "overlap_add":
        return [*shape[:-2], (shape[-2] - 1) * arguments[0] + shape[-1]]
    if name == "tril_pack":
        return [*shape[:-2], _lower_count(shape[-2], shape[-1], arguments[0])]
    if name == "triu_pack":
        return [*shape[:-2], _lower_count(shape[-1], shape[-2], -arguments[0])]
    if name.endswith("unpack"):
        return [*shape[:-1], *arguments[:2]]
    if name == "segsum":
        return [*shape, shape[-1]]
    return list(arguments[0] if name == "unfold_backward" else shape)


def result(name: str, x: Tensor, *arguments: Any) -> Tensor:
    """Symbolic sizes are checked when they are known, by the real kernel."""
    weights = [each.shape for each in arguments if isinstance(each, Tensor)]
    if not is_symbolic((x.shape, x.stride(), arguments, weights)):
        return _kernels.new_result(name, x, arguments)
    if name in _library.GAMMA:
        return torch.sigmoid(x)  # any elementwise function has our dtype and strides
    return x.new_empty(_symbolic_shape(name, x, arguments))


def check_out(name: str, x: Tensor, *arguments_and_out: Any) -> None:
    *arguments, out = arguments_and_out
    expected = result(name, x, *arguments)
    if out.shape != expected.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}; expected {tuple(expected.shape)}")
    if out.device != x.device:
        raise ValueError(f"out is on {out.device}; expected the device of the input, {x.device}")
    if out.dtype != expected.dtype and not (name in _library.GAMMA and out.is_floating_point()):
        raise TypeError(f"out has dtype {out.dtype}; expected {expected.dtype}")
