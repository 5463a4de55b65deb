"""What a framework must be told of a triangle or window operator."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from plica._catalogue import OPERATORS, Parameters
from plica._rules.array_ops import ArrayOps, total
from plica._rules.samples import Example, Probe


def _same_call(ops: ArrayOps, name: str, p: Parameters, _sample: Any) -> Any:
    return ops.apply(name, p)


def without_fill(ops: ArrayOps, name: str, p: Parameters) -> Any:
    return ops.apply(name, p, fill=0)


class Rules(NamedTuple):
    """But for a fill, the operator is linear in its first array. `p` is a call's Parameters."""

    # (p, maximum): the result's shape, where sizes are symbolic and so the library cannot say.
    shape: Callable[..., Any]
    # (ops, grad, the input's shape, p): the input's gradient.
    adjoint: Callable[..., Any] | None = None
    # (ops, name, p): the result's tangent, where p has the input's.
    tangent: Callable[..., Any] = without_fill
    # (ops, name, p, one sample's result shape): the result, where p has a leading axis of samples.
    batched: Callable[..., Any] = _same_call
    # (ops, p): the same result from other operators, for a weight that needs a gradient.
    in_steps: Callable[..., Any] | None = None
    # For a product of two arrays, each one's (ops, grad, its shape, p): its gradient.
    by_factors: dict[str, Callable[..., Any]] | None = None
    # Whether integers give the default float.
    gives_floats: bool = False


# Each operator's module adds its own.
RULES: dict[str, Rules] = {}
EXAMPLES: list[Example] = []
PROBES: list[Callable[[], Iterable[Probe]]] = []


def _linear(name: str) -> Rules:
    rules = RULES[name]
    if not (rules.adjoint or rules.by_factors):
        raise NotImplementedError(
            f"plica.{name} has no derivatives, because its rules have no adjoint"
        )
    return rules


def tangent(ops: ArrayOps, name: str, p: Parameters, tangents: Parameters) -> Any:
    """By its first array, or by both factors. A missing tangent is None."""
    rules = _linear(name)
    if not rules.by_factors:
        first = OPERATORS[name].names[0]
        return rules.tangent(ops, name, p._replace(**{first: getattr(tangents, first)}))
    changes = ((factor, getattr(tangents, factor)) for factor in rules.by_factors)
    return total(ops.apply(name, p, **{factor: x}) for factor, x in changes if x is not None)


def gradient(ops: ArrayOps, name: str, by: str, grad: Any, shape: Any, p: Parameters) -> Any:
    """Of the array called `by`, which has that shape."""
    rules = _linear(name)
    rule: Any = rules.by_factors[by] if rules.by_factors else rules.adjoint
    return rule(ops, grad, shape, p)
