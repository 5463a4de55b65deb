"""Hands a call to the adapter for its kind of array. No array library is imported to do so."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar

from numpy import ndarray

from plica import _borrowed, _foreign, _numpy
from plica._catalogue import OPERATORS
from plica._core import on_ndarrays, on_tensors

# An ndarray, a tensor, a CuPy array, or anything that NumPy can make an array of.
Array = Any

_P = ParamSpec("_P")
_R = TypeVar("_R")
_PLAIN = (int, float, str, list, tuple, type(None))

# plica.torch sets these when it is imported.
plain_tensors: tuple[type, ...] = ()
is_compiling: Callable[[], bool] = bool


class Adapter(Protocol):
    WRITES: bool  # whether its arrays can be written to

    def apply(self, name: str, arguments: tuple[Any, ...], out: Array, like: Array) -> Array:
        """Run an operator. `like` is an array of the adapter's own kind."""

    def to_host(self, array: Array) -> Any:
        """As a NumPy array."""

    def adopt(self, array: Array, like: Array) -> Array:
        """A NumPy array, or one of its own, on the device of `like`."""


def apply(name: str, arguments: tuple[Any, ...], out: Array) -> Array:
    """An array that needs no conversion, with nothing watching, goes straight to the library."""
    for like in arguments:
        if type(like) is ndarray:
            result = on_ndarrays(name, arguments, out)
        elif type(like) in plain_tensors and out is None:
            if is_compiling():
                break
            result = on_tensors(name, arguments)
        else:
            continue
        if result is not NotImplemented:
            return result
        break
    function = OPERATORS[name].function
    for like in arguments[: function.arity if function else 1]:
        if (adapter := adapter_for(like)) is not _numpy:
            break
    if adapter is _numpy and (traced := [each for each in arguments if _may_be_traced(each)]):
        adapter, like = adapter_for(traced[0]), traced[0]
    return adapter.apply(name, arguments, out, like)


def adapter_for(x: Array) -> Adapter:
    # torch.compile traces this, and cannot safely read sys.modules.
    if type(x) is ndarray or isinstance(x, _PLAIN):
        return _numpy
    if _is_of_torch(x):
        import plica.torch._tensors as tensors

        return tensors
    if type(x).__module__.startswith("cupy"):
        from plica import _cupy

        return _cupy
    if type(x).__module__ == "mlx.core":
        from plica import _mlx

        return _mlx
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(x, jax.Array):
        from plica.jax import _adapter

        return _adapter
    return _foreign if _borrowed.offers_memory(x) else _numpy


def described(x: Array) -> Any:
    """Something with its dtype and shape, which a list or a bare DLPack producer lacks."""
    if hasattr(x, "dtype"):
        return x
    return _borrowed.on_gpu("x", x) if _borrowed.is_on_gpu(x) else _numpy.to_host(x)


def moved(array: Array, like: Array) -> Array:
    """As an array of the kind and on the device of `like`."""
    source, target = adapter_for(array), adapter_for(like)
    return target.adopt(array if source is target else source.to_host(array), like)


def _may_be_traced(value: Any) -> bool:
    """By JAX or MLX, whose gradient would be lost in a NumPy result."""
    module, name = type(value).__module__, type(value).__name__
    return (module.startswith("jax") and "Tracer" in name) or (module, name) == (
        "mlx.core",
        "array",
    )


def _is_of_torch(value: Any) -> bool:
    # torch.compile in PyTorch 2.10 traces no hasattr on a type, nor on a symbolic number.
    return not isinstance(value, _PLAIN) and hasattr(value, "__torch_function__")


def is_proxy(value: Any) -> bool:
    """Whether it stands for a value while torch.fx traces."""
    return type(value).__module__ == "torch.fx.proxy" or (
        _is_of_torch(value) and "Proxy" in type(value).__name__
    )


def traced_whole(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """For a function that looks into its arguments: torch.fx records it as one node."""

    @functools.wraps(function)
    def call(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        given: tuple[Any, ...] = (*arguments, *keywords.values())
        for each in given:
            if is_proxy(each):
                return each.__torch_function__(call, (), arguments, keywords)  # type: ignore[no-any-return]
        return function(*arguments, **keywords)

    return call
