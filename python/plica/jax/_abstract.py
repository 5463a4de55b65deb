"""Calls without values: what the library makes of JAX's shapes and dtypes."""

import re
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np

from plica import _core
from plica._arrays import library
from plica._arrays.library import Dims


class Fixed:
    """A call's arguments, with a gap for each array. It is a primitive's parameter."""

    def __init__(self, arguments: Iterable[Any]) -> None:
        self._values = tuple(... if isinstance(each, jax.Array) else each for each in arguments)
        self._text = repr(self._values).replace("Ellipsis", "_")

    def filled(self, arrays: Iterable[Any]) -> tuple[Any, ...]:
        given = iter(arrays)
        return tuple(next(given) if each is ... else each for each in self._values)

    def spread(self, values: Iterable[Any]) -> list[Any]:
        """One value for each array, and None for each other argument."""
        given = iter(values)
        return [next(given) if each is ... else None for each in self._values]

    def gathered(self, values: Iterable[Any]) -> list[Any]:
        return [value for value, each in zip(values, self._values, strict=False) if each is ...]

    def __repr__(self) -> str:
        return self._text

    # By their text, because 0.0 equals -0.0, and NaN nothing.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Fixed) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))


class AbstractArrays(library.NumpyLike):
    """It takes anything with a shape and a dtype, and notes which it had to convert."""

    has_values = False

    def __init__(self, kind: _core.DeviceKind = _core.DeviceKind.cpu) -> None:
        self._kind = kind
        self.default_float = _core.DType[jax.dtypes.canonicalize_dtype(float).name]
        self.conversions: dict[int, str] = {}

    def view(self, name: str, array: Any) -> _core.View:
        if not isinstance(array.dtype, np.dtype) or re.match(
            r"(u?int|float)[1-6](_|$)", array.dtype.name
        ):
            raise TypeError(f"{name} has dtype {array.dtype}; expected elements of whole bytes")
        if not all(isinstance(size, int) for size in array.shape):
            raise TypeError(f"{name} has the symbolic shape {array.shape}; expected a fixed one")
        dtype, strides = self.element_type(name, array.dtype), [0] * len(array.shape)
        return _core.View(library.SOME_ADDRESS, dtype, array.shape, strides, self._kind, 0)

    def empty(self, shape: Dims, strides: Dims, dtype: _core.DType, like: Any) -> Any:
        return jax.ShapeDtypeStruct(shape, like.dtype if library.is_opaque(dtype) else dtype.name)

    def convert(self, array: Any, dtype: _core.DType) -> Any:
        self.conversions[id(array)] = dtype.name
        return jax.ShapeDtypeStruct(array.shape, dtype.name)


def abstract_result(name: str, arguments: tuple[Any, ...]) -> Any:
    return _core.call(AbstractArrays(), name, arguments)


def listed(result: Any) -> list[Any]:
    """A result, or the gradients that were wanted."""
    return [each for each in result if each is not None] if isinstance(result, tuple) else [result]
