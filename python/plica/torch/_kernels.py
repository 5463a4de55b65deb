"""Runs the library on tensors that have memory, below autograd and every transform."""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import _disable_current_modes

from plica import _core, _library
from plica._arguments import check_rank
from plica.torch import _metal
from plica.torch._dtypes import element_type

_CPU_CONTEXT = _core.Context(0, True)
_SOME_ADDRESS = 16


@functools.cache
def _place(device: torch.device, metal: str) -> tuple[_core.DeviceKind, int] | None:
    is_amd = device.type == "cuda" and torch.version.hip
    if device.type == metal or device.type not in ("cpu", "cuda") or is_amd:
        return None
    return _core.DeviceKind[device.type], device.index or 0


def view(argument: str, x: Tensor) -> _core.View:
    shape, place = x.shape, _place(x.device, _metal.DEVICE)
    check_rank(argument, len(shape))
    if place is None:
        raise ValueError(
            f"{argument} is on {x.device}; expected the CPU or an NVIDIA GPU for this operator"
        )
    return _core.View(x.data_ptr(), element_type(argument, x.dtype), shape, x.stride(), *place)


def context(device: torch.device) -> _core.Context:
    if device.type == "cpu":
        return _CPU_CONTEXT
    return _core.Context(torch._C._cuda_getCurrentRawStream(device.index), False)


@functools.lru_cache(typed=True)
def _fill_words(fill: Any, text: str, dtype: torch.dtype) -> tuple[int, ...]:
    """`text` keeps 0.0 and -0.0 apart in the cache."""
    with _disable_current_modes():  # a fake tensor would have no bytes
        try:
            element = torch.full((1,), fill, dtype=dtype, device="cpu")
        except (RuntimeError, OverflowError):
            raise _library.refuse_fill(fill, dtype) from None
        if not (dtype.is_floating_point or dtype.is_complex) and element.item() != fill:
            raise _library.refuse_fill(fill, dtype)
        return _library.fill_words(bytes(element.view(torch.uint8).tolist()))


def _with_fill_words(name: str, x: Tensor, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    if name not in _library.FILLING:
        return arguments
    return (*arguments[:-1], _fill_words(arguments[-1], repr(arguments[-1]), x.dtype))


def _launch(name: str, arguments: tuple[Any, ...], out: Tensor) -> None:
    tensors = [each for each in arguments if isinstance(each, Tensor)]
    if any(each.device != out.device for each in tensors):
        raise ValueError(
            f"out is on {out.device}; expected the device of the input, {tensors[0].device}"
        )
    if out.device.type == _metal.DEVICE:
        _metal.run(name, *arguments, out)
        return
    argument = _library.input_name(name)
    views = (view(argument, each) if isinstance(each, Tensor) else each for each in arguments)
    _library.run(name, *views, view("out", out), context(out.device))


def outline(argument: str, x: Tensor) -> _core.View:
    """A view that is good for its shape and dtype only."""
    check_rank(argument, x.ndim)
    dtype = element_type(argument, x.dtype)
    return _core.View(_SOME_ADDRESS, dtype, x.shape, x.stride(), _core.DeviceKind.cpu, 0)


def result_shape(name: str, x: Tensor, arguments: tuple[Any, ...]) -> list[int]:
    """Check the arguments. It looks at no memory, so it serves fake and meta tensors too."""
    argument = _library.input_name(name)
    if _library.is_opaque(element_type(argument, x.dtype)):
        _library.check_opaque(name, x.dtype, x.dtype)
    rest = (
        outline("weight", each) if isinstance(each, Tensor) else each
        for each in _with_fill_words(name, x, arguments)
    )
    return _library.shape_of(name, outline(argument, x), *rest)


def result_dtype(name: str, x: Tensor) -> torch.dtype:
    promoted = name in _library.GAMMA and not x.is_floating_point()
    return torch.get_default_dtype() if promoted else x.dtype


def new_result(name: str, x: Tensor, arguments: tuple[Any, ...]) -> Tensor:
    shape = result_shape(name, x, arguments)
    if name not in _library.GAMMA:
        return x.new_empty(shape)
    strides = _core.torch_elementwise_strides(shape, x.stride())
    return x.new_empty_strided(shape, strides, dtype=result_dtype(name, x))


def run_into(name: str, x: Tensor, arguments: tuple[Any, ...], out: Tensor) -> None:
    argument = _library.input_name(name)
    if _library.is_opaque(element_type(argument, x.dtype)):
        _library.check_opaque(name, x.dtype, out.dtype)
    _launch(name, (x, *_with_fill_words(name, x, arguments)), out)


def run(name: str, x: Tensor, *arguments: Any) -> Tensor:
    out = new_result(name, x, arguments)
    run_into(name, x, arguments, out)
    return out


def new_indices(
    name: str, rows: int, cols: int, offset: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    shape = _library.shape_of(name, rows, cols, offset, element_type("dtype", dtype))
    return torch.empty(shape, dtype=dtype, device=device)


def indices_into(name: str, rows: int, cols: int, offset: int, out: Tensor) -> None:
    _launch(name, (rows, cols, offset), out)


def indices(
    name: str, rows: int, cols: int, offset: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    out = new_indices(name, rows, cols, offset, dtype, device)
    indices_into(name, rows, cols, offset, out)
    return out
