"""The derivatives of the catalogue's functions.

A function's gradients are one fused operator. Everything further is made of its `_derivative`
operator, whose own derivatives are again that operator. `p` is a call's Parameters, and `t` their
tangents, of which a missing one is None.
"""

from collections.abc import Callable, Sequence
from typing import Any

from plica._catalogue import (
    FUNCTIONS,
    MOST_ARGUMENTS,
    OPERATORS,
    Function,
    Operator,
    Parameters,
    has_closed_form,
    summed_axes,
)
from plica._rules.array_ops import ArrayOps, total

Values = Sequence[Any]
_OF_ORDER = {each.order: name for name, each in FUNCTIONS.items() if not each.takes_order}


def without(shape: Values, axis: int) -> list[Any]:
    return [size for i, size in enumerate(shape) if i != axis % len(shape)]


def is_wanted(p: Parameters, i: int) -> bool:
    return bool(p.wanted >> i & 1)


def unsummed(ops: ArrayOps, function: Function, p: Parameters, grad: Any) -> Any:
    """`grad` with an axis of length 1 for each that was summed."""
    axes = summed_axes(function, p) or []
    for axis in sorted(each % (grad.ndim + len(axes)) for each in axes):
        grad = ops.expand_dims(grad, axis)
    return grad


def summed(function: Function, p: Parameters, terms: Any) -> Any:
    axes = summed_axes(function, p)
    return terms.sum(axes) if axes else terms


def derivative(ops: ArrayOps, function: Function, p: Parameters, weight: Any, *by: int) -> Any:
    """`weight` times the derivative by the inputs of those indices, with no sum."""
    if len(by) > 2 and not has_closed_form(function, p, by):
        raise NotImplementedError(
            f"plica.{function.name} has no third derivatives in these arguments"
        )
    name, orders = f"_{function.name}_derivative", [by.count(i) for i in range(function.arity)]
    changes = {"sum_over": None, "dtype": ops.real_dtype(weight.dtype), "weight": weight}
    return ops.derivative(name, *OPERATORS[name].arguments(p, **changes, orders=orders))


def indices(orders: Sequence[int]) -> list[int]:
    return [i for i, order in enumerate(orders) for _ in range(order)]


def _widened(ops: ArrayOps, values: Values, dtype: Any) -> list[Any]:
    """The arrays among them in float32, or in float64 if they or `dtype` have it."""
    return [ops.astype(x, ops.real_dtype(x.dtype, dtype)) if ops.is_array(x) else x for x in values]


def _along(ops: ArrayOps, function: Function, p: Parameters, weights: Values, *by: int) -> Any:
    """The sum over the inputs i of weights[i] times the derivative by i and `by`."""
    given = [(i, each) for i, each in enumerate(weights) if each is not None]
    return total([derivative(ops, function, p, each, i, *by) for i, each in given])


def gradients(ops: ArrayOps, function: Function, p: Parameters, grad: Any, needed: Values) -> Any:
    """Of a call of the function itself: one for each input that is needed."""
    if function.order is not None:
        grad = grad if p.sum_over is None else unsummed(ops, function, p, grad)
        return (grad * _next_order(ops, function, p, p.dtype),)
    wanted = 0
    for i in range(function.arity):
        wanted |= needed[i] << i
    settings = p[1], p.sum_over, p.where, p.dtype  # the first is an axis or a tail
    return ops.call(f"_{function.name}_gradients", *p.inputs, *settings, grad, wanted)


def _next_order(ops: ArrayOps, function: Function, p: Parameters, dtype: Any) -> Any:
    order = (p.n if function.takes_order else function.order) + 1  # type: ignore[operator]
    return ops.call(_OF_ORDER.get(order, "polygamma"), *p.inputs, order, None, p.where, dtype)


def _row_tangent(ops: ArrayOps, function: Function, p: Parameters, tangents: Values) -> Any:
    # A gradient has its argument's dtype, which must not round it.
    pairs = list(zip(p.inputs, tangents, strict=True))
    inputs = [x if t is None else _widened(ops, [x], t.dtype)[0] for x, t in pairs]
    if not function.reduces:  # its Jacobian is symmetric
        return gradients(ops, function, p._replace(inputs=inputs), tangents[0], [True])[0]
    shape = ops.broadcast_shapes(*(each.shape for each in inputs if ops.is_array(each)))
    given = [each is not None for each in tangents]
    inputs = [
        ops.broadcast_to(x, shape) if own else x for x, own in zip(inputs, given, strict=True)
    ]
    ones = ops.broadcast_to(ops.ones(ops.real_dtype(), [*inputs, p.where]), without(shape, p.axis))
    found = gradients(ops, function, p._replace(inputs=inputs, sum_over=None), ones, given)
    pairs = list(zip(found, tangents, strict=False))
    terms = total([ops.apply("_product", inputs=pair) for pair in pairs if pair[1] is not None])
    return summed(function, p, terms.sum(p.axis))


def directional(ops: ArrayOps, function: Function, p: Parameters, along: Values, dtype: Any) -> Any:
    """The change of the value along one direction for each input. `dtype` is the value's."""
    along = _widened(ops, along[: function.arity], dtype)
    if function.has_axis:
        return _row_tangent(ops, function, p, along)
    if function.order is not None:
        return summed(function, p, along[0] * _next_order(ops, function, p, along[0].dtype))
    return summed(function, p, _along(ops, function, p, along))


def curvature(ops: ArrayOps, function: Function, p: Parameters, directions: Values, i: int) -> Any:
    """The change of input i's gradient along `directions`."""
    own = p.inputs[i]
    (grad,) = _widened(ops, [unsummed(ops, function, p, p.grad)], own.dtype)
    directions = _widened(ops, directions[: function.arity], grad.dtype)
    change = _along(ops, function, p, [None if x is None else grad * x for x in directions], i)
    if change is None:
        return ops.zeros_like(own)
    return ops.astype(ops.sum_to(change, own.shape), own.dtype)


def _value_tangent(
    ops: ArrayOps, function: Function, p: Parameters, t: Parameters, dtype: Any
) -> Any:
    return directional(ops, function, p, t.inputs, dtype)


def _gradients_tangent(
    ops: ArrayOps, function: Function, p: Parameters, t: Parameters, _dtype: Any
) -> Any:
    wanted = [is_wanted(p, i) for i in range(MOST_ARGUMENTS)]
    moves = t.grad is None or any(each is not None for each in t.inputs)
    changes = [
        curvature(ops, function, p, t.inputs, i) if each and moves else None
        for i, each in enumerate(wanted)
    ]
    if t.grad is None:
        return tuple(changes)
    direct = gradients(ops, function, p, t.grad, wanted)
    return tuple(map(total, zip(changes, direct, strict=True)))


def _derivative_tangent(
    ops: ArrayOps, function: Function, p: Parameters, t: Parameters, dtype: Any
) -> Any:
    by, (own, *others) = indices(p.orders), _widened(ops, [t.weight, *t.inputs], dtype)
    weights = [None if each is None else p.weight * each for each in others]
    direct = None if own is None else derivative(ops, function, p, own, *by)
    return total([_along(ops, function, p, weights, *by), direct])


def tangent_rule(operator: Operator) -> Callable[..., Any]:
    """For any of a function's operators but the gradients of one along an axis.

    The rule takes (ops, function, p, t, the result's dtype).
    """
    if operator.gives_gradients():
        return _gradients_tangent
    return _derivative_tangent if "orders" in operator.names else _value_tangent
