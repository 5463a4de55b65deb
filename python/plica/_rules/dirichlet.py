"""The gradients of the functions along an axis, as plain formulas for a framework to differentiate.

Each takes arrays of one shape, and the axis. The last array is the result's gradient.
"""

import math
from collections.abc import Callable
from typing import Any

from plica._catalogue import OPERATORS, Function, Parameters
from plica._rules.array_ops import ArrayOps
from plica._rules.formulas import unsummed, without


def _psi(ops: ArrayOps, x: Any) -> Any:
    return ops.call("digamma", x)


def _mean_log(ops: ArrayOps, alpha: Any, axis: int) -> Any:
    return ops.call("dirichlet_expectation", alpha, axis)


def _expectation(ops: ArrayOps, alpha: Any, grad: Any, axis: int) -> list[Any]:
    shared = grad.sum(axis, keepdims=True) * ops.call("trigamma", alpha.sum(axis, keepdims=True))
    return [grad * ops.call("trigamma", alpha) - shared]


def _kl(ops: ArrayOps, a: Any, b: Any, grad: Any, axis: int) -> list[Any]:
    return [
        grad * _expectation(ops, a, a - b, axis)[0],
        grad * (_mean_log(ops, b, axis) - _mean_log(ops, a, axis)),
    ]


def _density(ops: ArrayOps, x: Any, alpha: Any, grad: Any, axis: int) -> list[Any]:
    x = ops.where(x == 0, 1, x)  # there the gradients are infinite or 0, and get no derivative
    return [grad * (alpha - 1) / x, grad * (ops.log(x) - _mean_log(ops, alpha, axis))]


def _multinomial(ops: ArrayOps, x: Any, alpha: Any, grad: Any, axis: int) -> list[Any]:
    posterior = _mean_log(ops, alpha + x, axis)
    by_x = posterior + _psi(ops, x.sum(axis, keepdims=True) + 1) - _psi(ops, x + 1)
    return [grad * by_x, grad * (posterior - _mean_log(ops, alpha, axis))]


_GRADIENTS: dict[str, Callable[..., list[Any]]] = {
    "dirichlet_expectation": _expectation,
    "dirichlet_kl": _kl,
    "dirichlet_log_prob": _density,
    "dirichlet_multinomial_log_prob": _multinomial,
}


def plain_gradients(
    ops: ArrayOps, function: Function, p: Parameters, inputs: Any, grad: Any
) -> list[Any]:
    """Of a call with these parameters, unsummed. `inputs` and `grad` are theirs, made wide."""
    axis, where = p.axis, p.where
    shape = ops.broadcast_shapes(*(each.shape for each in inputs))
    if function.reduces:
        grad = unsummed(ops, function, p, grad)
        grad = grad if where is None else ops.where(where, grad, 0)
        grad = ops.expand_dims(ops.broadcast_to(grad, without(shape, axis)), axis)

    # A NaN would spread from a row that is left out. Elsewhere a bad parameter must give one.
    def cleaned(name: str, x: Any) -> Any:
        instead = 1 if name == "x" else ops.where(grad != 0, x + math.nan, 1)
        return ops.broadcast_to(ops.where((x >= 0) & (x < math.inf), x, instead), shape)

    inputs = map(cleaned, OPERATORS[function.name].names, inputs)
    return _GRADIENTS[function.name](ops, *inputs, grad, axis)
