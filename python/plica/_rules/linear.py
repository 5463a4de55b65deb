"""What a framework must be told of a triangle or window operator. Each rule takes its Kit first."""

from collections.abc import Callable
from typing import Any, NamedTuple

from plica._catalogue import OPERATORS
from plica._rules.functions import total
from plica._rules.kit import Kit


def _with_leading_axis(kit: Kit, name: str, sample: Any, x: Any, *others: Any) -> Any:
    return kit.call(name, x, *others)


def without_fill(kit: Kit, name: str, x: Any, *others: Any) -> Any:
    pairs = zip(OPERATORS[name].kinds[1:], others, strict=True)
    return kit.call(name, x, *(0 if kind == "fill" else each for kind, each in pairs))


def product_tangent(kit: Kit, name: str, arguments: Any, tangents: Any) -> Any:
    a, b, *others = arguments
    pairs = (tangents[0], b), (a, tangents[1])
    terms = [kit.call(name, p, q, *others) for p, q in pairs if p is not None and q is not None]
    return total(terms)


class Rules(NamedTuple):
    """But for a fill, the operator is linear in its first argument."""

    # From the result's gradient, the input's shape and the other arguments.
    adjoint: Callable[..., Any] | None = None
    # From the operator's name, the input's tangent and the other arguments.
    tangent: Callable[..., Any] = without_fill
    # From the name, the shape of one sample's result, all samples and the other arguments.
    batched: Callable[..., Any] = _with_leading_axis
    # The same result from other operators, for a weight that needs a gradient.
    in_steps: Callable[..., Any] | None = None
    # For a product of two arrays: each one's gradient, from the result's, the other array, its own
    # shape and the other arguments.
    by_factors: tuple[Callable[..., Any], ...] = ()
