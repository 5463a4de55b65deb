"""The rules for NumPy's dtypes, which CuPy shares."""

import functools
from typing import Any

import numpy as np

from plica import _core, _library


@functools.cache
def element_type(argument: str, dtype: np.dtype[Any]) -> _core.DType:
    if dtype.hasobject:
        raise TypeError(f"{argument} has dtype {dtype}; expected elements that are plain bytes")
    return _library.element_type(argument, dtype, dtype.name, dtype.itemsize)


def result_dtype(name: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float64) if name in _library.GAMMA and dtype.kind in "biu" else dtype


def index_dtype(dtype: Any, out: Any) -> np.dtype[Any]:
    if dtype is None:
        return np.dtype(np.int64) if out is None else out.dtype.newbyteorder("=")
    chosen: np.dtype[Any] = np.dtype(dtype)
    if out is not None and out.dtype.newbyteorder("=") != chosen:
        raise TypeError(f"out has dtype {out.dtype}; expected {chosen}")
    return chosen


def likelihood_dtype(inputs: tuple[Any, ...], arrays: list[Any]) -> np.dtype[Any]:
    """Python's numbers and integer arrays have no say, so counts do not widen a float32 model."""
    floating = {
        array.dtype
        for given, array in zip(inputs, arrays, strict=True)
        if type(given) is not float and array.dtype.kind not in "biu"
    }
    if len(floating) == 1:
        return floating.pop()  # type: ignore[no-any-return]
    narrow = floating and all(each.itemsize < 8 for each in floating)
    return np.dtype(np.float32 if narrow else np.float64)


def in_working_precision(
    inputs: tuple[Any, ...], arrays: list[Any], dtype: np.dtype[Any]
) -> list[Any]:
    """A Python float would otherwise make the library work in float64."""
    return [
        array.astype(np.float32) if type(given) is float and dtype.itemsize < 8 else array
        for given, array in zip(inputs, arrays, strict=True)
    ]


def _fill_words(fill: Any, dtype: np.dtype[Any]) -> tuple[int, ...]:
    """A float is rounded to the dtype. Any other change of the value is refused."""
    if type(fill) is int and fill == 0:
        return (0, 0)
    if np.ndim(fill) or (
        dtype.kind in "biufc" and np.asarray(fill).dtype.kind in "OSU" and type(fill) is not int
    ):
        raise TypeError(f"fill is {fill!r}; expected one number")
    try:
        with np.errstate(over="raise", invalid="raise"):
            element = np.array(
                fill.item() if isinstance(fill, np.number) and dtype.itemsize < 16 else fill, dtype
            )
    except (ArithmeticError, TypeError, ValueError):
        raise _library.refuse_fill(fill, dtype) from None
    if dtype.kind in "biuSU" and element != fill:
        raise _library.refuse_fill(fill, dtype)
    return _library.fill_words(element.tobytes())


def in_library_terms(
    name: str, x: Any, arguments: tuple[Any, ...], as_array: Any
) -> tuple[Any, tuple[Any, ...]]:
    """Converts the input, the fill and the weight."""
    if name == "segsum" and x.dtype.kind in "biu":
        return x.astype(np.float64), arguments
    if name in _library.FILLING:
        return x, (*arguments[:-1], _fill_words(arguments[-1], x.dtype))
    if name in _library.WEIGHING and arguments[-1] is not None:
        weight = as_array("weight", arguments[-1])
        if not np.can_cast(weight.dtype, np.float64, "same_kind"):
            raise TypeError(f"weight has dtype {weight.dtype}; expected a real one")
        return x, (
            *arguments[:-1],
            weight.astype(np.float64 if x.dtype.char in "dD" else np.float32),
        )
    return x, arguments
