"""The adapter for NumPy arrays, and for whatever NumPy can convert."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica import _core
from plica._arrays import library, ufuncs, wrapped_draws
from plica._arrays.adapter import Adapter
from plica._catalogue import ARRAYS, OPERATORS

LIBRARY = library.NumpyLike()


def _suits_kernels(array: NDArray[Any]) -> bool:
    flags = array.flags
    return (
        array.dtype.isnative
        and flags.aligned
        and (flags.forc or not any(stride % array.itemsize for stride in array.strides))
    )


def as_input(name: str, x: Any) -> Any:
    if library.is_sparse(x):
        return library.compressed_rows(name, x)
    array = ufuncs.values_of(name, x)
    return array if _suits_kernels(array) else array.astype(array.dtype.newbyteorder("="))


def converted(name: str, kind: str, value: Any) -> Any:
    stays = kind not in ARRAYS or (kind == "optional_array" and value is None)
    return (
        value
        if stays or (kind == "operand" and library.is_number(value))
        else as_input(name, value)
    )


def check_out(out: Any) -> None:
    if not isinstance(out, np.ndarray):
        if hasattr(out, "__cuda_array_interface__"):
            raise ValueError(f"out is on {out.device}; expected the device of the input, cpu")
        raise TypeError(f"out is a {type(out).__name__}; expected a NumPy array, as the input is")
    if not out.flags.writeable:
        raise ValueError("out is read-only; expected a writeable array")


def run(name: str, arguments: tuple[Any, ...], out: Any) -> Any:
    """On the values alone, whatever wraps them."""
    operator = OPERATORS[name]
    arguments = tuple(map(converted, operator.names, operator.kinds, arguments))
    if out is None:
        result = _core.call(LIBRARY, name, arguments)
        return result[()] if operator.arity and getattr(result, "ndim", None) == 0 else result
    check_out(out)
    target = out if _suits_kernels(out) else out.astype(out.dtype.newbyteorder("="))
    _core.call(LIBRARY, name, arguments, target)
    if target is not out:
        np.copyto(out, target)
    return out


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    if OPERATORS[name].function and ufuncs.any_wraps((*arguments, out)):
        return ufuncs.apply(OPERATORS[name], arguments, out, run)
    if OPERATORS[name].sampler and ufuncs.any_wraps(arguments):
        return wrapped_draws.apply(OPERATORS[name], arguments, out, run)
    return run(name, arguments, out)


def to_host(array: Any) -> Any:
    return ufuncs.values_of("x", array)


def adopt(array: Any, like: Any) -> Any:
    return as_input("an array", array)


ADAPTER = Adapter(apply, to_host, adopt)
