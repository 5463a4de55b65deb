"""Keeps some diagonals of each matrix, and fills the others."""

import math
from collections.abc import Iterator
from typing import Any, SupportsIndex

from plica._arguments import integer
from plica._arrays.dispatch import Array, apply
from plica._rules.linear import EXAMPLES, PROBES, RULES, Rules
from plica._rules.samples import SIZES, Probe, Sample, example, probe
from plica._tracing import traced_whole

__all__ = ["band", "tril", "triu"]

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


def _rules(name: str) -> Rules:
    return Rules(
        shape=lambda p, _: p.x.shape,
        adjoint=lambda ops, grad, _, p: ops.apply(name, p, x=grad, fill=0),
    )


def _probes() -> Iterator[Probe]:
    for dtype in SIZES:
        x = Sample((3, 5, 7), dtype)
        yield probe("tril", x=x, diagonal=1)
        yield probe("triu", x=x, diagonal=1)._replace(out_step=2)


RULES |= {name: _rules(name) for name in __all__}
EXAMPLES += [
    example("triu", [[1, 2], [0, 4]], x=[[1, 2], [math.nan, 4]], diagonal=0),
    example("tril", [[1, 0], [3, 4]], x=[[1, math.inf], [3, 4]], diagonal=0),
]
PROBES.append(_probes)
