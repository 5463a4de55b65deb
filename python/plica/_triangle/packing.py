"""Lists the elements of a triangle, or their indices."""

from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

from plica._arguments import integer
from plica._arrays.dispatch import Array, adapter_for, apply
from plica._catalogue import Parameters
from plica._rules.array_ops import ArrayOps
from plica._rules.linear import EXAMPLES, PROBES, RULES, Rules
from plica._rules.samples import SIZES, Probe, Sample, example, probe
from plica._tracing import traced_whole

__all__ = ["tril_indices", "tril_pack", "tril_unpack", "triu_indices", "triu_pack", "triu_unpack"]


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
    name: str, v: Array, rows: Any, cols: Any, diagonal: Any, fill: Any, symmetric: bool, out: Array
) -> Array:
    arguments = (integer("rows", rows), integer("cols", cols), integer("diagonal", diagonal), fill)
    return apply(name, (v, *arguments, bool(symmetric)), out)


@traced_whole
def triu_unpack(
    v: Array,
    rows: SupportsIndex,
    cols: SupportsIndex,
    diagonal: SupportsIndex = 0,
    *,
    fill: Any = 0,
    symmetric: bool = False,
    out: Array = None,
) -> Array:
    """Put what `triu_pack` gave back into matrices, with `fill` elsewhere.

    With `symmetric`, each element also goes to its mirror image, as in SciPy's `squareform`.

    >>> plica.triu_unpack([1, 2, 4], 2, 2)
    array([[1, 2],
           [0, 4]])
    >>> plica.triu_unpack([7], 2, 2, 1, symmetric=True)
    array([[0, 7],
           [7, 0]])
    """
    return _unpack("triu_unpack", v, rows, cols, diagonal, fill, symmetric, out)


@traced_whole
def tril_unpack(
    v: Array,
    rows: SupportsIndex,
    cols: SupportsIndex,
    diagonal: SupportsIndex = 0,
    *,
    fill: Any = 0,
    symmetric: bool = False,
    out: Array = None,
) -> Array:
    """Put what `tril_pack` gave back into matrices, with `fill` elsewhere.

    >>> plica.tril_unpack([1, 3, 4], 2, 2, fill=9)
    array([[1, 9],
           [3, 4]])
    """
    return _unpack("tril_unpack", v, rows, cols, diagonal, fill, symmetric, out)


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


def _lower_count(rows: Any, cols: Any, diagonal: Any, maximum: Any) -> Any:
    def staircase(n: Any) -> Any:
        return maximum(n, 0) * (maximum(n, 0) + 1) // 2

    return (
        staircase(rows + diagonal)
        - staircase(diagonal)
        - staircase(rows + diagonal - cols)
        + staircase(diagonal - cols)
    )


def _upper_count(rows: Any, cols: Any, diagonal: Any, maximum: Any) -> Any:
    return _lower_count(cols, rows, -diagonal, maximum)


def _rules(side: str, count: Callable[..., Any]) -> dict[str, Rules]:
    pack, unpack = f"{side}_pack", f"{side}_unpack"

    def packed(ops: ArrayOps, grad: Any, _: Any, p: Parameters) -> Any:
        if p.symmetric:
            beside = {"diagonal": 1 if side == "triu" else -1, "fill": 0}
            grad = grad + ops.apply(side, x=ops.moveaxis(grad, -1, -2), **beside)
        return ops.apply(pack, p, x=grad)

    return {
        pack: Rules(
            shape=lambda p, maximum: [*p.x.shape[:-2], count(*p.x.shape[-2:], p.diagonal, maximum)],
            adjoint=lambda ops, grad, shape, p: ops.apply(
                unpack, p, v=grad, rows=shape[-2], cols=shape[-1], fill=0
            ),
        ),
        unpack: Rules(
            shape=lambda p, _: [*p.v.shape[:-1], p.rows, p.cols],
            adjoint=packed,
        ),
        f"{side}_indices": Rules(lambda p, maximum: [2, count(p.rows, p.cols, p.offset, maximum)]),
    }


def _probes() -> Iterator[Probe]:
    for dtype in SIZES:
        yield probe("tril_pack", x=Sample((3, 5, 7), dtype), diagonal=1)
        for symmetric in (False, True):
            square = {"rows": 5, "cols": 5, "diagonal": 0, "fill": 0, "symmetric": symmetric}
            yield probe("triu_unpack", v=Sample((3, 15), dtype), **square)
    for dtype in ("int32", "int64"):
        yield probe("tril_indices", rows=9, cols=7, offset=1, dtype=dtype)


RULES |= _rules("tril", _lower_count) | _rules("triu", _upper_count)
EXAMPLES += [
    example("triu_indices", [[0, 0, 1], [1, 2, 2]], rows=3, cols=3, offset=1),
    example("tril_indices", [[0, 1, 1], [0, 0, 1]], rows=2, cols=3, offset=0),
]
PROBES.append(_probes)
