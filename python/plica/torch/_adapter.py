"""The adapter for tensors. It calls torch.ops.plica, so torch.compile can trace it."""

import numbers
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from plica import _core
from plica._arguments import integer
from plica._arrays import dispatch, library
from plica._arrays.adapter import Adapter
from plica._catalogue import OPERATORS, Operator
from plica._tracing import is_proxy
from plica.torch import _calls, _internals, _kernels, _sparse
from plica.torch._derivatives import is_differentiated
from plica.torch._operators import takes_arrays


def _check_layout(name: str, x: Tensor) -> None:
    if x.layout != torch.strided or x.is_nested or x.is_quantized:
        raise TypeError(f"{name} is sparse, nested or quantized; expected a dense tensor")


def _as_operand(name: str, x: Any, like: Tensor) -> Any:
    if isinstance(x, torch.SymInt):
        return torch.full((), x, dtype=torch.int64, device=like.device)
    if isinstance(x, (int, float, numbers.Real)):
        return float(x)
    if not isinstance(x, Tensor):
        if not library.is_sparse(x):
            raise TypeError(f"{name} is a {type(x).__name__}; expected a tensor or a number")
        x = _sparse.from_scipy(name, x, like.device)
    if not (_sparse.is_sparse(x) and _sparse.is_matrix(x)):
        _check_layout(name, x)
        return x
    if x.requires_grad and torch.is_grad_enabled():
        raise ValueError(f"{name} is sparse and needs a gradient; expected a dense tensor for that")
    return _sparse.Disguised.of(x) if _internals.is_transforming() else x


def _as_array(name: str, x: Any, like: Tensor) -> Any:
    if x is not None and not isinstance(x, Tensor):
        x = torch.tensor(np.array(x), device=like.device)
    if x is not None:
        _check_layout(name, x)
    return x


def _as_fill(name: str, fill: Any, like: Tensor) -> Any:
    if (
        isinstance(fill, (np.generic, np.ndarray, Tensor))
        and not fill.ndim
        and not getattr(fill, "requires_grad", False)
    ):
        fill = fill.item()
    if not isinstance(fill, int | float | complex):
        raise TypeError(f"{name} is {fill!r}; expected one number, which needs no gradient")
    return float(fill) if isinstance(fill, int) and not -(2**63) <= fill < 2**64 else fill


def _as_axes(name: str, axes: Any, like: Tensor) -> Any:
    if isinstance(axes, str) and axes != "all":
        raise ValueError(f"{name} is {axes!r}; expected axes, or 'all'")
    if axes is None or isinstance(axes, str):
        return axes
    return [integer(name, each) for each in (axes if isinstance(axes, tuple | list) else [axes])]


def _as_dtype(name: str, dtype: Any, like: Tensor) -> Any:
    if dtype is None or isinstance(dtype, torch.dtype):
        return dtype
    if isinstance(dtype, str) and dtype in (
        "int64",
        "uint64",
    ):  # a sum's default, which torch.compile must trace
        return getattr(torch, dtype)
    return torch.from_numpy(np.empty(0, dtype)).dtype


_CONVERTERS = {
    "operand": _as_operand,
    "array": _as_array,
    "optional_array": _as_array,
    "fill": _as_fill,
    "axes": _as_axes,
    "dtype": _as_dtype,
}


def _replicated(number: float, like: Tensor) -> Tensor:
    """PyTorch 2.11 and older look for a DTensor's mesh in the first argument alone."""
    is_exact = abs(number) < 1e38 and float(np.float32(number)) == number
    return like.new_full((), number, dtype=torch.float32 if is_exact else torch.float64)


def _as_traced(kind: str, value: Any) -> Any:
    if kind == "sizes":
        return [_as_traced("size", each) for each in value]
    return torch.full((), value) if kind == "size" and not isinstance(value, Tensor) else value


def _result(operator: Operator, arguments: tuple[Any, ...], like: Tensor) -> Any:
    overloads = getattr(torch.ops.plica, operator.name)
    likes = [] if takes_arrays(operator) else [like]
    given = _calls.for_schema(operator, arguments)
    if _internals.is_tracing() and hasattr(overloads, "traced"):
        numbers = given[len(operator.kinds) :]
        return overloads.traced(*map(_as_traced, operator.kinds, given), *numbers, *likes)
    return overloads.default(*given, *[x.device for x in likes])


def _write(operator: Operator, arguments: tuple[Any, ...], out: Any, like: Tensor) -> None:
    if not isinstance(out, Tensor):
        raise TypeError(f"out is a {type(out).__name__}; expected a tensor, as the input is")
    _check_layout("out", out)
    if not takes_arrays(operator) and out.device != like.device:
        raise ValueError(f"out is on {out.device}; expected the device of like, {like.device}")
    if _internals.is_tracing() and hasattr(getattr(torch.ops.plica, operator.name), "traced"):
        out.copy_(_result(operator, arguments, like))
        return
    target = out
    if not torch.compiler.is_compiling():
        target = out.resolve_conj().resolve_neg()
        arguments = tuple(
            each.resolve_conj().resolve_neg() if isinstance(each, Tensor) else each
            for each in arguments
        )
    given = _calls.for_schema(operator, arguments)
    getattr(torch.ops.plica, operator.name + "_into")(
        *given[: operator.required], target, *given[operator.required :]
    )
    if target is not out:
        out.copy_(target)


def to_host(array: Tensor) -> Any:
    return (array.float() if array.dtype == torch.bfloat16 else array).numpy(force=True)


def _memory_of(array: Tensor) -> Any:
    return to_host(array.detach().view(torch.int16) if array.dtype == torch.bfloat16 else array)


def _follows_a_shape(x: Any) -> bool:
    return (
        isinstance(x, Tensor) and _internals.is_tracing() and x.dtype == torch.int64 and not x.ndim
    )


def _next_key(rng: Any, like: Any) -> Tensor:
    """As a tensor, so that graphs, checkpoints and vmap treat it as any random number."""
    if rng is not None and not isinstance(rng, torch.Generator):
        raise TypeError(f"rng is a {type(rng).__name__}; expected an integer seed, or a Generator")
    device = like.device if isinstance(like, Tensor) else None
    if rng is None:
        return torch.randint(-(2**31), 2**31, (4,), dtype=torch.int32, device=device)
    key = torch.randint(-(2**31), 2**31, (4,), dtype=torch.int32, device=rng.device, generator=rng)
    return key if device is None else key.to(device)


def adopt(array: Any, like: Any) -> Tensor:
    if not isinstance(array, Tensor):
        array = torch.tensor(np.ascontiguousarray(array))
    _check_layout("an array", array)
    device = like.device if isinstance(like, Tensor) else torch.get_default_device()
    return array.to(device).resolve_conj().resolve_neg()  # type: ignore[no-any-return]


def to_device(array: Any, device: Any) -> Tensor:
    """From the host to CUDA through pinned memory, which PyTorch keeps until the copy is done."""
    tensor = (
        torch.as_tensor(array) if isinstance(array, Tensor | np.ndarray) else from_dlpack(array)
    )
    is_upload = tensor.is_cpu and torch.device(device).type == "cuda"
    return tensor.pin_memory().to(device, non_blocking=True) if is_upload else tensor.to(device)


def without_gradients(*arrays: Any) -> Any:
    """A context for work that records no derivative, and so must be asked for none."""
    for each in arrays:
        if isinstance(each, Tensor) and (
            is_differentiated(each) or _internals.is_transformed(each)
        ):
            raise ValueError(
                "an argument needs a gradient or is being mapped, which this function does not "
                "record; expected a plain tensor, or torch.no_grad()"
            )
    return torch.no_grad()


def _run_internal(name: str, arguments: tuple[Any, ...], out: Any) -> Any:
    result = _core.below_autograd(name, arguments, out)
    if result is NotImplemented:
        if out is not None and (out.is_conj() or out.is_neg()):
            raise ValueError("out is lazily conjugated or negated; expected a plain tensor")
        result = _kernels.run(name, (adopt(arguments[0], arguments[0]), *arguments[1:]), out)
    if out is not None:
        torch.autograd.graph.increment_version(out)
    return result


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Tensor) -> Any:
    if OPERATORS[name].is_internal:
        return _run_internal(name, arguments, out)
    is_sharded = False
    for each in (*arguments, out):
        if isinstance(each, dispatch.PLAIN):
            continue
        if is_proxy(each):
            return each.__torch_function__(dispatch.apply, (), (name, arguments, out), {})
        if type(each).__name__ == "DTensor":
            from plica.torch import _sharding

            is_sharded = True
        is_placed = isinstance(like, Tensor) and (like.ndim or not like.is_cpu)
        if isinstance(each, Tensor) and not is_placed:
            like = each
    operator = OPERATORS[name]
    arguments = tuple(
        _CONVERTERS[kind](parameter, each, like) if kind in _CONVERTERS else each
        for parameter, kind, each in zip(
            operator.names, operator.kinds, operator.filled(arguments), strict=True
        )
    )
    if is_sharded and operator.sampler:
        drawn = _sharding.drawn(operator, arguments)
        return drawn if out is None else out.copy_(drawn)
    if type(like).__name__ == "DTensor" and type(arguments[0]) is float:
        arguments = (_replicated(arguments[0], like), *arguments[1:])
    if out is None:
        return _result(operator, arguments, like)
    _write(operator, arguments, out, like)
    return out


ADAPTER = Adapter(
    apply,
    to_host,
    adopt,
    memory_of=_memory_of,
    follows_a_shape=_follows_a_shape,
    next_key=_next_key,
)
