"""Hands a call to the adapter for its kind of array."""

from collections.abc import Callable
from typing import Any

from numpy import ndarray

from plica._arrays import array_api, dlpack, ndarrays
from plica._arrays.adapter import Adapter
from plica._catalogue import OPERATORS
from plica._core import on_ndarrays

# An ndarray, a tensor, a CuPy array, or anything that NumPy can make an array of.
Array = Any

PLAIN = (int, float, str, list, tuple, type(None))

# Each gives its framework's adapter for one of its arrays, and otherwise None.
frameworks: list[Callable[[Any], Adapter | None]] = []
# Each gives a context in which its framework records no gradient, and refuses arrays that need one.
gradient_guards: list[Callable[..., Any]] = []

# Gives an array as a tensor on a device.
to_device: Callable[[Any, Any], Any]

# A framework may name types that go straight to `fast_call`, except while it `is_compiling`.
fast_types: tuple[type, ...] = ()
fast_call: Callable[[str, tuple[Any, ...]], Any] = lambda *_: NotImplemented  # noqa: E731
is_compiling: Callable[[], bool] = bool


def apply(name: str, arguments: tuple[Any, ...], out: Array) -> Array:
    """An array that needs no conversion, with nothing watching, goes straight to the library."""
    for like in arguments:
        if type(like) is ndarray:
            result = on_ndarrays(name, arguments, out)
        elif type(like) in fast_types and out is None:
            if is_compiling():
                break
            result = fast_call(name, arguments)
        else:
            continue
        if result is not NotImplemented:
            return result
        break
    operator = OPERATORS[name]
    for like in arguments if operator.sampler else arguments[: operator.arity or 1]:
        if (adapter := adapter_for(like)) is not ndarrays.ADAPTER:
            return adapter.apply(name, arguments, out, like)
    for each in arguments:
        if (other := adapter_for(each)).may_be_traced(each):
            return other.apply(name, arguments, out, each)
    return adapter.apply(name, arguments, out, like)


def adapter_for(x: Array) -> Adapter:
    if type(x) is ndarray or isinstance(x, PLAIN):
        return ndarrays.ADAPTER
    for framework in frameworks:
        if (adapter := framework(x)) is not None:
            return adapter
    return array_api.ADAPTER if dlpack.offers_memory(x) else ndarrays.ADAPTER


def described(x: Array) -> Any:
    """Something with its dtype and shape, which a list or a bare DLPack producer lacks."""
    if hasattr(x, "dtype"):
        return x
    return dlpack.on_gpu("x", x) if dlpack.is_on_gpu(x) else ndarrays.to_host(x)


def moved(array: Array, like: Array) -> Array:
    """As an array of the kind and on the device of `like`."""
    source, target = adapter_for(array), adapter_for(like)
    return target.adopt(array if source is target else source.to_host(array), like)
