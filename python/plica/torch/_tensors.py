"""The adapter for tensors. It only calls torch.ops.plica, so torch.compile can trace it."""

import numbers
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plica import _library
from plica.torch import _likelihood_kernels, _operators, _shapes  # noqa: F401 (registers the operators)
from plica.torch._dtypes import weight_dtype


def _check_layout(argument: str, x: Tensor) -> None:
    if x.layout != torch.strided or x.is_nested or x.is_quantized:
        raise TypeError(f"{argument} is sparse, nested or quantized; expected a dense tensor")


def _check_out(out: Any) -> None:
    if not isinstance(out, Tensor):
        raise TypeError(f"out is a {type(out).__name__}; expected a tensor, as the input is")
    _check_layout("out", out)


def _know_dtensors(*inputs: Any) -> None:
    if any(type(each).__name__ == "DTensor" for each in inputs):
        from plica.torch import _sharding  # noqa: F401 (registers the rules)


def _as_weight(weight: Any, x: Tensor) -> Any:
    if not isinstance(weight, Tensor):
        weight = torch.tensor(np.array(weight), device=x.device)
    _check_layout("weight", weight)
    if weight.is_complex():
        raise TypeError(f"weight has dtype {weight.dtype}; expected a real one")
    if weight.device != x.device:
        raise ValueError(
            f"weight is on {weight.device}; expected the device of the input, {x.device}"
        )
    return weight.to(weight_dtype(x.dtype))


def _as_fill(fill: Any) -> Any:
    if isinstance(fill, np.generic) or (
        isinstance(fill, Tensor) and not fill.ndim and not fill.requires_grad
    ):
        fill = fill.item()
    if not isinstance(fill, int | float | complex):
        raise TypeError(f"fill is {fill!r}; expected one number, which needs no gradient")
    return float(fill) if isinstance(fill, int) and not -(2**63) <= fill < 2**64 else fill


def apply(name: str, x: Tensor, arguments: tuple[Any, ...], out: Any) -> Any:
    _check_layout(_library.input_name(name), x)
    _know_dtensors(x)
    if name in _library.FILLING:
        arguments = (*arguments[:-1], _as_fill(arguments[-1]))
    elif name in _library.WEIGHING and arguments[-1] is not None:
        arguments = (*arguments[:-1], _as_weight(arguments[-1], x))
    elif name == "segsum" and not (x.is_floating_point() or x.is_complex()):
        x = x.to(torch.get_default_dtype())
    if out is None:
        return getattr(torch.ops.plica, name)(x, *arguments)
    _check_out(out)
    if not torch.compiler.is_compiling() and (out.is_conj() or out.is_neg()):
        _shapes.check_out(name, x, *arguments, out)
        return out.copy_(getattr(torch.ops.plica, name)(x, *arguments))
    if not torch.compiler.is_compiling():
        x = x.resolve_conj().resolve_neg()
    getattr(torch.ops.plica, name + "_into")(x, *arguments, out)
    return out


def indices(name: str, arguments: tuple[int, ...], dtype: Any, like: Tensor, out: Any) -> Any:
    if dtype is not None and not isinstance(dtype, torch.dtype):
        dtype = torch.from_numpy(np.empty(0, dtype)).dtype
    if out is None:
        return getattr(torch.ops.plica, name)(*arguments, dtype or torch.int64, like.device)
    _check_out(out)
    if dtype not in (None, out.dtype):
        raise TypeError(f"out has dtype {out.dtype}; expected {dtype}")
    if out.device != like.device:
        raise ValueError(f"out is on {out.device}; expected the device of like, {like.device}")
    getattr(torch.ops.plica, name + "_into")(*arguments, out)
    return out


def _as_tensor(argument: str, x: Any, like: Tensor, dtype: torch.dtype) -> Tensor:
    """As in PyTorch, a number or a 0-d CPU tensor goes with tensors on any device."""
    if isinstance(x, Tensor):
        _check_layout(argument, x)
        return x.to(like.device) if x.ndim == 0 and x.device.type == "cpu" else x
    if isinstance(x, numbers.Integral) and abs(int(x)) < 2**63:
        return like.new_full((), int(x), dtype=torch.int64)
    if isinstance(x, numbers.Real):
        return like.new_full((), float(x), dtype=dtype)
    raise TypeError(f"{argument} is a {type(x).__name__}; expected a tensor or a number")


def likelihood(name: str, inputs: tuple[Any, ...], axis: int, out: Any) -> Any:
    _know_dtensors(*inputs)
    given = [each for each in inputs if isinstance(each, Tensor)]
    like = [*(each for each in given if each.device.type != "cpu"), *given][0]
    dtype = _likelihood_kernels.result_dtype(given)
    working = torch.promote_types(dtype, torch.float32)
    tensors = [
        _as_tensor(argument, each, like, working)
        for argument, each in zip(_library.LIKELIHOODS[name], inputs, strict=True)
    ]
    if out is None:
        result = getattr(torch.ops.plica, name)(*tensors, axis)
        return result if result.dtype == dtype else result.to(dtype)
    _check_out(out)
    if not torch.compiler.is_compiling():
        if out.is_neg():
            _likelihood_kernels.check_out(name, *tensors, axis, out)
            return out.copy_(getattr(torch.ops.plica, name)(*tensors, axis))
        tensors = [each.resolve_neg() for each in tensors]
    getattr(torch.ops.plica, name + "_into")(*tensors, axis, out)
    return out
