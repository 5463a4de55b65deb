"""What `_core.call` asks of an array library, and the parts that NumPy and CuPy share."""

import functools
from typing import Any

import numpy as np

from plica import _core

Dims = tuple[int, ...]
SOME_ADDRESS = 16  # for an array whose memory is not looked at


class Library:
    default_float = _core.DType.float64  # the result of integers alone
    scalars_defer = False  # a 0-d array has no say in the dtype beside a larger one
    counts_in_floats = False  # or else a sampler gives them in int64
    has_values = True  # if not, a call only checks and allocates
    uses_torch_threads = False

    def view(self, name: str, array: Any) -> _core.View:
        raise NotImplementedError

    def may_map_a_file(self, array: Any) -> bool:
        """Whether the memory of a dense array on the CPU may be other than the library's own."""
        return False

    def element_type(self, name: str, dtype: Any) -> _core.DType:
        raise NotImplementedError

    def empty(self, shape: Dims, strides: Dims, dtype: _core.DType, like: Any) -> Any:
        """On the device of `like`, and with its dtype if `dtype` is opaque."""
        raise NotImplementedError

    def convert(self, array: Any, dtype: _core.DType) -> Any:
        raise NotImplementedError

    def encode(self, fill: Any, like: Any) -> bytes:
        """One element, of a dtype that plica knows only by its size."""
        raise NotImplementedError

    def stream(self, device: int) -> int:
        return 0

    def submit(self, launches: list[_core.Launch]) -> None:
        raise NotImplementedError


def element_type(argument: str, dtype: object, name: str, size: int) -> _core.DType:
    """plica's type of that name, or else the opaque one of that size."""
    known = _core.DType.__members__
    found = known.get(name)
    if found is None or is_opaque(found):  # NumPy names its strings bytes8, bytes16, ... by bits
        found = known.get(f"bytes{size}")
    if found is None:
        raise TypeError(
            f"{argument} has dtype {dtype}; expected elements of 1, 2, 4, 8 or 16 bytes"
        )
    return found


def is_opaque(dtype: _core.DType) -> bool:
    return dtype.value >= _core.DType.bytes1.value


def refuse_fill(fill: Any, dtype: object) -> ValueError:
    return ValueError(f"fill is {fill!r}; expected a value that {dtype} holds")


@functools.cache
def _numpy_element_type(name: str, dtype: np.dtype[Any]) -> _core.DType:
    if dtype.hasobject:
        raise TypeError(f"{name} has dtype {dtype}; expected elements that are plain bytes")
    return element_type(name, dtype, dtype.name, dtype.itemsize)


class NumpyLike(Library):
    """For arrays that have NumPy's dtypes, and strides in bytes."""

    def place(self, array: Any) -> tuple[int, _core.DeviceKind, int]:
        """The address of the first element, and the device."""
        return array.ctypes.data, _core.DeviceKind.cpu, 0

    def allocate(self, shape: Dims, dtype: np.dtype[Any]) -> Any:
        return np.empty(shape, dtype)

    def view(self, name: str, array: Any) -> _core.View:
        if is_sparse(array):
            parts = (self.view(name, each) for each in (array.indptr, array.indices, array.data))
            return _core.View.sparse(array.shape[1], *parts)
        dtype = self.element_type(name, array.dtype)
        address, kind, index = self.place(array)
        strides = [stride // array.itemsize for stride in array.strides]
        return _core.View(address, dtype, array.shape, strides, kind, index)

    def may_map_a_file(self, array: Any) -> bool:
        while isinstance(array, np.ndarray) and not array.flags.owndata:
            array = array.base
        return not isinstance(array, np.ndarray)

    def element_type(self, name: str, dtype: Any) -> _core.DType:
        return _numpy_element_type(name, np.dtype(dtype))

    def empty(self, shape: Dims, strides: Dims, dtype: _core.DType, like: Any) -> Any:
        order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
        own = like.dtype if is_opaque(dtype) else np.dtype(dtype.name)
        array = self.allocate(tuple(shape[axis] for axis in order), own)
        return array if order == sorted(order) else array.transpose(np.argsort(order).tolist())

    def convert(self, array: Any, dtype: _core.DType) -> Any:
        return array.astype(dtype.name)

    def encode(self, fill: Any, like: Any) -> bytes:
        if np.ndim(fill):
            raise TypeError(f"fill is {fill!r}; expected one value")
        try:
            with np.errstate(over="raise", invalid="raise"):
                element = np.array(fill, like.dtype)
        except (ArithmeticError, TypeError, ValueError):
            raise refuse_fill(fill, like.dtype) from None
        if like.dtype.kind in "SU" and element != fill:
            raise refuse_fill(fill, like.dtype)
        return element.tobytes()


def is_number(value: Any) -> bool:
    return type(value) is float or isinstance(value, int)


def is_sparse(array: Any) -> bool:
    """Whether it is one of SciPy's sparse matrices, or CuPy's."""
    return hasattr(array, "tocsr")


def _is_plain_vector(part: Any) -> bool:
    flags = part.flags
    return bool(part.dtype.isnative and flags.c_contiguous and getattr(flags, "aligned", True))


def compressed_rows(name: str, matrix: Any) -> Any:
    """With each row's columns in order, and none twice. The caller's matrix is not changed."""
    if matrix.ndim != 2:
        raise ValueError(f"{name} is sparse, with shape {matrix.shape}; expected two axes")
    matrix = matrix.tocsr()
    parts = matrix.data, matrix.indices, matrix.indptr
    # A new matrix, because one remembers that its columns were in order after they have changed.
    if all(map(_is_plain_vector, parts)):
        matrix = type(matrix)(parts, shape=matrix.shape)
        if matrix.has_canonical_format:
            return matrix
    copies = tuple(each.astype(each.dtype.newbyteorder("="), order="C") for each in parts)
    matrix = type(matrix)(copies, shape=matrix.shape)
    matrix.sum_duplicates()
    return matrix
