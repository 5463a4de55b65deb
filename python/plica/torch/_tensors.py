"""The adapter for tensors. It only calls torch.ops.plica, so torch.compile can trace it."""

import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor

from plica import _library
from plica.torch import _operators, _shapes  # noqa: F401 (registers the operators)


def _check_layout(argument: str, x: Tensor) -> None:
    if x.layout != torch.strided or x.is_nested or x.is_quantized:
        raise TypeError(f"{argument} is sparse, nested or quantized; expected a dense tensor")


def _check_out(out: Any) -> None:
    if not isinstance(out, Tensor):
        raise TypeError(f"out is a {type(out).__name__}; expected a tensor, as the input is")
    _check_layout("out", out)


def apply(name: str, x: Tensor, arguments: tuple[Any, ...], out: Any) -> Any:
    _check_layout(_library.input_name(name), x)
    if "torch.distributed.tensor" in sys.modules:
        from plica.torch import _sharding  # noqa: F401 (registers the rule)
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
