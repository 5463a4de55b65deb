"""The derivatives of the catalogue's functions.

A function's gradients are one fused operator. Everything further is made of its `_derivative`
operator, whose own derivatives are again that operator. A missing tangent is None.
"""

from collections.abc import Callable, Sequence
from typing import Any

from plica._catalogue import FUNCTIONS, MOST_ARGUMENTS, Function, Operator
from plica._rules.kit import Kit

Values = Sequence[Any]
_OF_ORDER = {each.order: name for name, each in FUNCTIONS.items() if not each.takes_order}


def summed_axes(function: Function, arguments: Values) -> list[int] | None:
    """`sum_over` as a list. "all" counts from the end, so it holds under more leading axes."""
    sum_over, where = arguments[function.arity + 1 : function.arity + 3]
    if sum_over is None or isinstance(sum_over, list | tuple):
        return None if sum_over is None else [*sum_over]
    if not isinstance(sum_over, str):
        return [sum_over]
    rank = max(
        [0 if isinstance(each, int | float) else each.ndim for each in arguments[: function.arity]]
    )
    rank = rank - 1 if function.reduces else max(rank, 0 if where is None else where.ndim)
    return list(range(-rank, 0))


def without(shape: Values, axis: int) -> list[Any]:
    return [size for i, size in enumerate(shape) if i != axis % len(shape)]


def unsummed(kit: Kit, function: Function, arguments: Values, grad: Any) -> Any:
    """`grad` with an axis of length 1 for each that was summed."""
    axes = summed_axes(function, arguments) or []
    for axis in sorted(each % (grad.ndim + len(axes)) for each in axes):
        grad = kit.expand_dims(grad, axis)
    return grad


def summed(function: Function, arguments: Values, terms: Any) -> Any:
    axes = summed_axes(function, arguments)
    return terms.sum(axes) if axes else terms


def derivative(kit: Kit, function: Function, arguments: Values, weight: Any, *by: int) -> Any:
    """`weight` times the derivative by the arguments of those indices, with no sum."""
    if function.iterates and len(by) > 1:
        if not function.has_density:
            raise NotImplementedError(f"plica.{function.name} has no second derivatives")
        if function.arity - 1 not in by:
            raise NotImplementedError(
                f"plica.{function.name} has no second derivatives in its shapes alone"
            )
    orders = [by.count(i) for i in range(function.arity)]
    settings = -1, None, arguments[function.arity + 2], kit.real_dtype(weight.dtype), weight, orders
    return kit.derivative(f"_{function.name}_derivative", *arguments[: function.arity], *settings)


def widened(kit: Kit, values: Values, *dtypes: Any) -> list[Any]:
    """The arrays among them in float32, or in float64 if they or one of `dtypes` have it."""
    return [
        kit.astype(x, kit.real_dtype(x.dtype, *dtypes)) if kit.is_array(x) else x for x in values
    ]


def indices(orders: Sequence[int]) -> list[int]:
    return [i for i, order in enumerate(orders) for _ in range(order)]


def _along(kit: Kit, function: Function, arguments: Values, weights: Values, *by: int) -> Any:
    """The sum over the arguments i of weights[i] times the derivative by i and `by`."""
    given = [(i, each) for i, each in enumerate(weights[: function.arity]) if each is not None]
    return total([derivative(kit, function, arguments, each, i, *by) for i, each in given])


def total(terms: Values) -> Any:
    """Without a leading 0, which would make it no longer linear to JAX."""
    given = [each for each in terms if each is not None]
    return sum(given[1:], given[0]) if given else None


def gradients(kit: Kit, function: Function, arguments: Values, grad: Any, needed: Values) -> Any:
    wanted = 0
    for i in range(function.arity):
        wanted |= needed[i] << i
    given = (*arguments, None, None, None)[: function.arity + 4]
    return kit.call(f"_{function.name}_gradients", *given, grad, wanted)


def _row_tangent(kit: Kit, function: Function, arguments: Values, tangents: Values) -> Any:
    filled: Values = (*arguments, None, None, None)
    *inputs, axis, _, where, dtype = filled[: function.arity + 4]
    # A gradient has its argument's dtype, which must not round it.
    for i, each in enumerate(tangents):
        if each is not None:
            (inputs[i],) = widened(kit, [inputs[i]], each.dtype)
    if not function.reduces:  # its Jacobian is symmetric
        return gradients(kit, function, (*inputs, axis), tangents[0], [True])[0]
    shape = kit.broadcast_shapes(*(each.shape for each in inputs if kit.is_array(each)))
    given = [each is not None for each in tangents]
    inputs = [
        kit.broadcast_to(x, shape) if own else x for x, own in zip(inputs, given, strict=False)
    ]
    ones = kit.broadcast_to(kit.ones(kit.real_dtype(), arguments), without(shape, axis))
    slopes = gradients(kit, function, (*inputs, axis, None, where, dtype), ones, given)
    pairs = zip(slopes, tangents, strict=False)
    terms = total([kit.call("_product", s, t, -1) for s, t in pairs if t is not None])
    return summed(function, arguments, terms.sum(axis))


def value_tangent(
    kit: Kit, function: Function, arguments: Values, tangents: Values, dtype: Any
) -> Any:
    """`dtype` is the result's, here and in the other tangent rules."""
    tangents = widened(kit, tangents[: function.arity], dtype)
    if function.has_axis:
        return _row_tangent(kit, function, arguments, tangents)
    return summed(function, arguments, _along(kit, function, arguments, tangents))


def curvature(kit: Kit, function: Function, arguments: Values, directions: Values, i: int) -> Any:
    """The change of argument i's gradient along `directions`."""
    (grad,) = widened(kit, [unsummed(kit, function, arguments, arguments[-2])], arguments[i].dtype)
    directions = widened(kit, directions[: function.arity], grad.dtype)
    weights = [None if each is None else grad * each for each in directions]
    change = _along(kit, function, arguments, weights, i)
    if change is None:
        return kit.zeros_like(arguments[i])
    return kit.astype(kit.sum_to(change, arguments[i].shape), arguments[i].dtype)


def gradients_tangent(
    kit: Kit, function: Function, arguments: Values, tangents: Values, _dtype: Any
) -> Any:
    wanted = [arguments[-1] >> i & 1 for i in range(MOST_ARGUMENTS)]
    moves = tangents[-2] is None or any(each is not None for each in tangents[: function.arity])
    changes = [
        curvature(kit, function, arguments, tangents, i) if each and moves else None
        for i, each in enumerate(wanted)
    ]
    if tangents[-2] is None:
        return tuple(changes)
    direct = gradients(kit, function, arguments, tangents[-2], wanted)
    return tuple(map(total, zip(changes, direct, strict=True)))


def derivative_tangent(
    kit: Kit, function: Function, arguments: Values, tangents: Values, dtype: Any
) -> Any:
    tangents = widened(kit, tangents, dtype)
    weight, by = arguments[-2], indices(arguments[-1])
    weights = [None if each is None else weight * each for each in tangents[: function.arity]]
    direct = (
        None if tangents[-2] is None else derivative(kit, function, arguments, tangents[-2], *by)
    )
    return total([_along(kit, function, arguments, weights, *by), direct])


def next_order(
    kit: Kit,
    function: Function,
    x: Any,
    n: int = -1,
    _: Any = None,
    where: Any = None,
    dtype: Any = None,
) -> Any:
    order = (n if function.takes_order else function.order) + 1  # type: ignore[operator]
    return kit.call(_OF_ORDER.get(order, "polygamma"), x, order, None, where, dtype)


def polygamma_tangent(
    kit: Kit, function: Function, arguments: Values, tangents: Values, dtype: Any
) -> Any:
    (tangent,) = widened(kit, tangents[:1], dtype)
    x, n, _, where, *_ = arguments
    slope = next_order(kit, function, x, n, None, where, tangent.dtype)
    return summed(function, arguments, tangent * slope)


def tangent_rule(operator: Operator) -> Callable[[Kit, Function, Values, Values, Any], Any]:
    """For any of a function's operators but the gradients of one along an axis."""
    assert operator.function is not None
    if operator.name != operator.function.name:
        return gradients_tangent if operator.gives_gradients() else derivative_tangent
    return value_tangent if operator.function.order is None else polygamma_tangent
