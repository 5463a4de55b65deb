"""Results without values, for fake and meta tensors."""

from typing import Any

import torch
from torch import Tensor

from plica import _library
from plica.torch import _kernels


def is_symbolic(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(is_symbolic, value))
    return isinstance(value, torch.SymInt)


def _symbolic_shape(name: str, x: Tensor, arguments: tuple[Any, ...]) -> list[Any]:
    if name == "unfold":
        kernel = arguments[0]
        down, across = (
            (size + 2 * padding - dilation * (taps - 1) - 1) // stride + 1
            for size, taps, dilation, padding, stride in zip(x.shape[-2:], *arguments, strict=True)
        )
        return [*x.shape[:-3], x.shape[-3] * kernel[0] * kernel[1], down * across]
    if name == "fold":
        size, kernel = arguments[:2]
        return [*x.shape[:-2], x.shape[-2] // (kernel[0] * kernel[1]), *size]
    return list(arguments[0] if name == "unfold_backward" else x.shape)


def result(name: str, x: Tensor, *arguments: Any) -> Tensor:
    """Symbolic sizes are checked when they are known, by the real kernel."""
    if not is_symbolic((x.shape, x.stride(), arguments)):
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
