"""The gradients of the functions along an axis, as plain formulas for a framework to differentiate.

Each takes arrays of one shape, and the axis. The last array is the result's gradient.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from plica._catalogue import OPERATORS, Function
from plica._rules.functions import unsummed, without
from plica._rules.kit import Kit


def _psi(kit: Kit, x: Any) -> Any:
    return kit.call("digamma", x)


def _mean_log(kit: Kit, alpha: Any, axis: int) -> Any:
    return kit.call("dirichlet_expectation", alpha, axis)


def _expectation(kit: Kit, alpha: Any, grad: Any, axis: int) -> list[Any]:
    shared = grad.sum(axis, keepdims=True) * kit.call("trigamma", alpha.sum(axis, keepdims=True))
    return [grad * kit.call("trigamma", alpha) - shared]


def _kl(kit: Kit, a: Any, b: Any, grad: Any, axis: int) -> list[Any]:
    return [
        grad * _expectation(kit, a, a - b, axis)[0],
        grad * (_mean_log(kit, b, axis) - _mean_log(kit, a, axis)),
    ]


def _density(kit: Kit, x: Any, alpha: Any, grad: Any, axis: int) -> list[Any]:
    x = kit.where(x == 0, 1, x)  # there the slopes are infinite or 0, and get no derivative
    return [grad * (alpha - 1) / x, grad * (kit.log(x) - _mean_log(kit, alpha, axis))]


def _multinomial(kit: Kit, x: Any, alpha: Any, grad: Any, axis: int) -> list[Any]:
    posterior = _mean_log(kit, alpha + x, axis)
    by_x = posterior + _psi(kit, x.sum(axis, keepdims=True) + 1) - _psi(kit, x + 1)
    return [grad * by_x, grad * (posterior - _mean_log(kit, alpha, axis))]


_SLOPES: dict[str, Callable[..., list[Any]]] = {
    "dirichlet_expectation": _expectation,
    "dirichlet_kl": _kl,
    "dirichlet_log_prob": _density,
    "dirichlet_multinomial_log_prob": _multinomial,
}


def plain_gradients(
    kit: Kit, function: Function, arguments: Sequence[Any], inputs: Any, grad: Any
) -> list[Any]:
    """Of a call with these `arguments`, unsummed. `inputs` and `grad` are theirs, made wide."""
    axis, _, where = arguments[function.arity : function.arity + 3]
    shape = kit.broadcast_shapes(*(each.shape for each in inputs))
    if function.reduces:
        grad = unsummed(kit, function, arguments, grad)
        grad = grad if where is None else kit.where(where, grad, 0)
        grad = kit.expand_dims(kit.broadcast_to(grad, without(shape, axis)), axis)

    # A NaN would spread from a row that is left out. Elsewhere a bad parameter must give one.
    def cleaned(name: str, x: Any) -> Any:
        instead = 1 if name == "x" else kit.where(grad != 0, x + math.nan, 1)
        return kit.broadcast_to(kit.where((x >= 0) & (x < math.inf), x, instead), shape)

    inputs = map(cleaned, OPERATORS[function.name].names, inputs)
    return _SLOPES[function.name](kit, *inputs, grad, axis)
