"""The adapter for CuPy arrays. Work goes on the current stream of the array's device."""

import numbers
from typing import Any

import cupy
import numpy as np

from plica import _core
from plica._arrays import library
from plica._arrays.adapter import Adapter
from plica._catalogue import ARRAYS, OPERATORS


class _Cupy(library.NumpyLike):
    def place(self, array: Any) -> tuple[int, _core.DeviceKind, int]:
        if isinstance(array, np.ndarray):
            return super().place(array)
        return array.data.ptr, _core.DeviceKind.cuda, array.device.id

    def allocate(self, shape: library.Dims, dtype: np.dtype[Any]) -> Any:
        return cupy.empty(shape, dtype)

    def stream(self, device: int) -> int:
        return int(cupy.cuda.get_current_stream().ptr)


_LIBRARY = _Cupy()


def _suits_kernels(array: Any) -> bool:
    return not any(bytes_ % array.itemsize for bytes_ in (array.data.ptr, *array.strides))


def _converted(name: str, kind: str, value: Any) -> Any:
    if kind not in ARRAYS or (kind == "optional_array" and value is None):
        return value
    if library.is_sparse(value) and type(value).__module__.startswith("cupy"):
        return library.compressed_rows(name, value)
    if kind == "operand" and isinstance(value, numbers.Number):
        return value if library.is_number(value) else np.asarray(value)
    if kind == "operand" and not isinstance(value, cupy.ndarray):
        raise TypeError(f"{name} is a {type(value).__name__}; expected a CuPy array or a number")
    array = value if isinstance(value, cupy.ndarray) else cupy.asarray(value)
    return array if _suits_kernels(array) else array.copy()


def _check_out(out: Any, device: Any) -> None:
    if not isinstance(out, cupy.ndarray) and getattr(out, "device", None) == "cpu":
        raise ValueError(f"out is on cpu; expected the device of the input, cuda:{device.id}")
    if not isinstance(out, cupy.ndarray):
        raise TypeError(f"out is a {type(out).__name__}; expected a CuPy array, as the input is")
    if out.device != device:
        raise ValueError(f"out is on cuda:{out.device.id}; expected cuda:{device.id}")


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    operator = OPERATORS[name]
    with (like.data if library.is_sparse(like) else like).device as device:
        arguments = tuple(map(_converted, operator.names, operator.kinds, arguments))
        if out is None:
            return _core.call(_LIBRARY, name, arguments)
        _check_out(out, device)
        target = out if _suits_kernels(out) else out.copy()
        _core.call(_LIBRARY, name, arguments, target)
        if target is not out:
            cupy.copyto(out, target)
        return out


def to_host(array: Any) -> Any:
    return array.get()


def adopt(array: Any, like: Any) -> Any:
    with like.device:
        return cupy.asarray(array)


ADAPTER = Adapter(apply, to_host, adopt)
