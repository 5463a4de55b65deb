"""Triangles of matrices. Diagonal 0 is the main one, and positive ones lie above it."""

from typing import Any, SupportsIndex

from plica._arguments import integer
from plica._arrays import Array, adapter_for, apply, traced_whole

__all__ = [
    "band",
    "segsum",
    "tril",
    "tril_indices",
    "tril_pack",
    "tril_unpack",
    "triu",
    "triu_indices",
    "triu_pack",
    "triu_unpack",
]

_ALL = 2**63 - 1  # diagonals


@traced_whole
def triu(x: Array, diagonal: SupportsIndex = 0, *, fill: Any = 0, out: Array = None) -> Array:
    """`x` with `fill` below `diagonal`, in its last two axes. `out=x` works in place.

    >>> plica.triu([[1, 2], [3, 4]])
    array([[1, 2],
           [0, 4]])
    """
    diagonal = integer("diagonal", diagonal)
    if type(fill) is int and fill == 0:
        return apply("triu", (x, diagonal), out)
    lower = min(-diagonal, _ALL) if type(diagonal) is int else -diagonal
    return band(x, lower, _ALL, fill=fill, out=out)


@traced_whole
def tril(x: Array, diagonal: SupportsIndex = 0, *, fill: Any = 0, out: Array = None) -> Array:
    """`x` with `fill` above `diagonal`, in its last two axes. `out=x` works in place.

    >>> plica.tril([[1, 2], [3, 4]], -1)
    array([[0, 0],
           [3, 0]])
    """
    diagonal = integer("diagonal", diagonal)
    if type(fill) is int and fill == 0:
        return apply("tril", (x, diagonal), out)
    return band(x, _ALL, diagonal, fill=fill, out=out)


@traced_whole
def band(
    x: Array, lower: SupportsIndex, upper: SupportsIndex, *, fill: Any = 0, out: Array = None
) -> Array:
    """`x` where i - j ≤ `lower` and j - i ≤ `upper` in its last two axes, and `fill` elsewhere.

    >>> plica.band(np.ones((3, 3)), 1, 0, fill=-np.inf)
    array([[  1., -inf, -inf],
           [  1.,   1., -inf],
           [-inf,   1.,   1.]])
    """
    arguments = (integer("lower", lower), integer("upper", upper), fill)
    return apply("band", (x, *arguments), out)


@traced_whole
def triu_pack(x: Array, diagonal: SupportsIndex = 0, *, out: Array = None) -> Array:
    """The elements that `triu` keeps, in row-major order, on one axis in place of the last two.

    >>> plica.triu_pack([[1, 2], [3, 4]])
    array([1, 2, 4])
    """
    return apply("triu_pack", (x, integer("diagonal", diagonal)), out)


@traced_whole
def tril_pack(x: Array, diagonal: SupportsIndex = 0, *, out: Array = None) -> Array:
    """The elements that `tril` keeps, in row-major order, on one axis in place of the last two.

    >>> plica.tril_pack([[1, 2], [3, 4]])
    array([1, 3, 4])
    """
    return apply("tril_pack", (x, integer("diagonal", diagonal)), out)


def _unpack(
    name: str, v: Array, rows: Any, cols: Any, diagonal: Any, fill: Any, out: Array
) -> Array:
    arguments = (integer("rows", rows), integer("cols", cols), integer("diagonal", diagonal), fill)
    return apply(name, (v, *arguments), out)


@traced_whole
def triu_unpack(
    v: Array,
    rows: SupportsIndex,
    cols: SupportsIndex,
    diagonal: SupportsIndex = 0,
    *,
    fill: Any = 0,
    out: Array = None,
) -> Array:
    """Put what `triu_pack` gave back into matrices, with `fill` elsewhere.

    >>> plica.triu_unpack([1, 2, 4], 2, 2)
    array([[1, 2],
           [0, 4]])
    """
    return _unpack("triu_unpack", v, rows, cols, diagonal, fill, out)


@traced_whole
def tril_unpack(
    v: Array,
    rows: SupportsIndex,
    cols: SupportsIndex,
    diagonal: SupportsIndex = 0,
    *,
    fill: Any = 0,
    out: Array = None,
) -> Array:
    """Put what `tril_pack` gave back into matrices, with `fill` elsewhere.

    >>> plica.tril_unpack([1, 3, 4], 2, 2, fill=9)
    array([[1, 9],
           [3, 4]])
    """
    return _unpack("tril_unpack", v, rows, cols, diagonal, fill, out)


@traced_whole
def segsum(x: Array, *, out: Array = None) -> Array:
    """From (…, T) to (…, T, T): the sum of x[j+1] to x[i] where i ≥ j, and -inf above.

    Each is a sum of its own terms, so it does not cancel. Integers become floats, as in `lgamma`.

    >>> plica.segsum([1, 2, 3])
    array([[  0., -inf, -inf],
           [  2.,   0., -inf],
           [  5.,   3.,   0.]])
    """
    return apply("segsum", (x,), out)


def _indices(
    name: str, rows: Any, cols: Any, offset: Any, dtype: Any, like: Array, out: Array
) -> Array:
    arguments = (integer("rows", rows), integer("cols", cols), integer("offset", offset))
    if like is None:
        like = out
    return adapter_for(like).apply(name, (*arguments, dtype), out, like)


@traced_whole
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


@traced_whole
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
