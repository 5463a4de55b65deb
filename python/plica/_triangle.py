"""Triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it."""

from typing import Any, SupportsIndex

from plica._arguments import integer
from plica._arrays import Array, adapter_for


def triu(x: Array, diagonal: SupportsIndex = 0, *, out: Array = None) -> Array:
    """`x` with zeros below `diagonal`, in its last two axes. `out=x` works in place.

    >>> plica.triu([[1, 2], [3, 4]])
    array([[1, 2],
           [0, 4]])
    """
    return adapter_for(x).apply("triu", x, (integer("diagonal", diagonal),), out)


def tril(x: Array, diagonal: SupportsIndex = 0, *, out: Array = None) -> Array:
    """`x` with zeros above `diagonal`, in its last two axes. `out=x` works in place.

    >>> plica.tril([[1, 2], [3, 4]], -1)
    array([[0, 0],
           [3, 0]])
    """
    return adapter_for(x).apply("tril", x, (integer("diagonal", diagonal),), out)


def _indices(
    name: str, rows: Any, cols: Any, offset: Any, dtype: Any, like: Array, out: Array
) -> Array:
    arguments = (integer("rows", rows), integer("cols", cols), integer("offset", offset))
    if like is None:
        like = out
    return adapter_for(like).indices(name, arguments, dtype, like, out)


def triu_indices(
    rows: SupportsIndex,
    cols: SupportsIndex,
    offset: SupportsIndex = 0,
    *,
    dtype: Any = None,
    like: Array = None,
    out: Array = None,
) -> Array:
    """The rows and the columns of the positions on and above `offset`, in row-major order.

    `dtype` is int64, the default, or int32. The result is a NumPy array, or has the array type and
    the device of `like`.

    >>> plica.triu_indices(3, 3, 1)
    array([[0, 0, 1],
           [1, 2, 2]])
    """
    return _indices("triu_indices", rows, cols, offset, dtype, like, out)


def tril_indices(
    rows: SupportsIndex,
    cols: SupportsIndex,
    offset: SupportsIndex = 0,
    *,
    dtype: Any = None,
    like: Array = None,
    out: Array = None,
) -> Array:
    """The same as `triu_indices`, for the positions on and below `offset`.

    >>> plica.tril_indices(2, 3)
    array([[0, 1, 1],
           [0, 0, 1]])
    """
    return _indices("tril_indices", rows, cols, offset, dtype, like, out)
