"""Results without values, for fake and meta tensors.

The library works them out, unless a size is symbolic. It then still decides the dtype, and sizes
are checked when they are known, by the real kernel.
"""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.symbolic_shapes import statically_known_true

from plica import _core
from plica._catalogue import Function, Operator
from plica._rules import draws
from plica._rules.linear import RULES
from plica.torch._array_ops import OPS
from plica.torch._kernels import device_among
from plica.torch._views import META, MetaTensors


def is_symbolic(value: Any) -> bool:
    if isinstance(value, Tensor):
        return is_symbolic(value.shape) or (
            value.layout == torch.strided and is_symbolic(value.stride())
        )
    if isinstance(value, (list, tuple)):
        return any(type(each) is not int and is_symbolic(each) for each in value)
    return isinstance(value, (torch.SymInt, torch.SymFloat))


def _check_devices(
    names: tuple[str, ...], arguments: tuple[Any, ...], device: torch.device
) -> None:
    for name, each in zip(names, arguments, strict=True):
        if isinstance(each, Tensor) and each.device != device and (each.ndim or not each.is_cpu):
            raise ValueError(
                f"{name} is on {each.device}; expected the device of the input, {device}"
            )


def _shrunk(value: Any) -> Any:
    """A tensor of the same dtype and rank, with one element."""
    if not isinstance(value, Tensor):
        return value
    return torch.empty((1,) * value.ndim, dtype=value.dtype, device="meta")


def _laid_out_like(leader: Tensor, shape: Any, dtype: torch.dtype) -> Tensor:
    # Any of PyTorch's elementwise functions gives the strides that the library does.
    return torch.empty_like(torch.sigmoid(leader.expand(shape)), dtype=dtype)


def _of_function(
    operator: Operator, function: Function, arguments: tuple[Any, ...], device: torch.device
) -> Any:
    small = _core.call(META, operator.name, tuple(map(_shrunk, arguments)))
    p = operator.named(arguments)
    inputs, sum_over = p.inputs, p.sum_over
    if operator.gives_gradients():
        return tuple(
            None if each is None else _laid_out_like(x, x.shape, x.dtype).to(device)
            for each, x in zip(small, (*inputs, *small[function.arity :]), strict=True)
        )
    tensors = [
        each for each in (inputs if function.has_axis else arguments) if isinstance(each, Tensor)
    ]
    shape = list(torch.broadcast_shapes(*(each.shape for each in tensors)))
    if function.reduces:
        del shape[p.axis]
    leaders = [each for each in inputs if isinstance(each, Tensor) and each.layout == torch.strided]
    if function.reduces or sum_over is not None or not leaders:
        summed = [each % len(shape) for each in sum_over or ()]
        kept = [size for i, size in enumerate(shape) if i not in summed]
        return torch.empty(kept, dtype=small.dtype, device=device)
    leader = max(
        leaders, key=lambda x: sum(not statically_known_true(size == 1) for size in x.shape)
    )
    return _laid_out_like(leader, shape, small.dtype).to(device)


def _of_sampler(operator: Operator, arguments: tuple[Any, ...], device: torch.device) -> Any:
    p = operator.named(arguments)
    shape = draws.whole_shape(OPS, p)
    changes = {"shape": [1] * len(shape), "seed": 0, "key": None}
    shrunk = operator.arguments(operator.named(tuple(map(_shrunk, arguments))), **changes)
    small = _core.call(META, operator.name, shrunk, None, torch.empty(0))

    def whole(x: Any) -> Any:
        return None if x is None else torch.empty(shape, dtype=x.dtype, device=device)

    return tuple(map(whole, small)) if operator.gives_gradients() else whole(small)


def _own_dtype(operator: Operator, p: Any) -> torch.dtype:
    """Of a triangle or window operator."""
    dtypes = [x.dtype for x, kind in zip(p, operator.kinds, strict=True) if kind == "array"]
    dtype = functools.reduce(torch.promote_types, dtypes or [torch.int64])
    converts = RULES[operator.name].gives_floats and not dtype.is_floating_point
    return torch.get_default_dtype() if converts else dtype


def result(
    operator: Operator, arguments: tuple[Any, ...], device: torch.device | None = None
) -> Any:
    device = device or device_among(arguments)
    _check_devices(operator.names, arguments, device)
    if not is_symbolic(arguments):
        return _core.call(MetaTensors(device), operator.name, arguments)
    if operator.function is not None:
        return _of_function(operator, operator.function, arguments, device)
    if operator.sampler:
        return _of_sampler(operator, arguments, device)
    p = operator.named(arguments)
    shape = RULES[operator.name].shape(p, torch.sym_max)
    return torch.empty(
        shape, dtype=getattr(p, "dtype", None) or _own_dtype(operator, p), device=device
    )


def check(operator: Operator, arguments: tuple[Any, ...]) -> None:
    _check_devices(operator.names, arguments, device_among(arguments))
    if not is_symbolic(arguments):
        _core.call(META, operator.name, arguments)


def check_out(operator: Operator, arguments: tuple[Any, ...], out: Tensor) -> None:
    device = device_among((*arguments, out))
    _check_devices((*operator.names, "out"), (*arguments, out), device)
    if not is_symbolic((arguments, out)):
        _core.call(META, operator.name, arguments, out)
        return
    expected = result(operator, arguments, device)
    if out.shape != expected.shape:
        raise ValueError(f"out has shape {tuple(out.shape)}; expected {tuple(expected.shape)}")
    if operator.function is not None:
        _core.call(META, operator.name, tuple(map(_shrunk, arguments)), _shrunk(out))
