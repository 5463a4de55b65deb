"""Derivatives of any order, in reverse and forward mode: one Function for each kind of operator.

A function's gradients are one fused operator. Everything further is made of its `_derivative`
operator, whose own derivatives are again that operator.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from plica import _core
from plica._catalogue import FUNCTIONS, MOST_ARGUMENTS, OPERATORS, Function, Operator
from plica.torch import _calls, _internals, _linear, _metal, _row_slopes, _shapes
from plica.torch._calls import call
from plica.torch._kernels import device_among

Run = Callable[[str, tuple[Any, ...]], Any] | None
_NONES = (None,) * max(len(each.names) for each in OPERATORS.values())
_OF_ORDER = {each.order: name for name, each in FUNCTIONS.items() if not each.takes_order}


def is_differentiated(x: Any) -> bool:
    if not isinstance(x, Tensor) or x.layout != torch.strided:
        return False
    return (torch.is_grad_enabled() and x.requires_grad) or forward_ad.unpack_dual(
        x
    ).tangent is not None


def below_autograd(name: str, arguments: tuple[Any, ...]) -> Any:
    with _internals.below_autograd():
        return _calls.dispatch(name, arguments)


def inside_function(name: str, arguments: tuple[Any, ...]) -> Any:
    with torch.enable_grad(), _internals.outer_levels_enabled():
        return below_autograd(name, arguments)


class _Saving(_internals.OneLevelFunction):
    """Saves all arguments. A subclass has `tangent`, which takes them and their tangents."""

    @staticmethod
    def forward(ctx: Any, name: str, run: Run, *arguments: Any) -> Any:
        tensors, others = _core.split_tensors(arguments)
        ctx.call = OPERATORS[name], others
        ctx.save_for_backward(*tensors)
        if run is None:
            return _core.below_autograd(name, arguments)
        ctx.save_for_forward(*tensors)
        ctx.set_materialize_grads(False)
        result = run(name, arguments)
        ctx.dtype = getattr(result, "dtype", None)
        return result


def _saved(ctx: Any) -> tuple[Function, tuple[Any, ...]]:
    operator, others = ctx.call
    return operator.function, _core.join_tensors(ctx.saved_tensors, others)


def _with_primals(ctx: Any, tangent: Callable[..., Any], tangents: Sequence[Any]) -> Any:
    # Outer levels of torch.func.jvp differentiate this rule, and must see only the primals here.
    with _internals.outer_levels_enabled():
        function, saved = _saved(ctx)
        arguments = [
            forward_ad.unpack_dual(each).primal if is_differentiated(each) else each
            for each in saved
        ]
        result = tangent(function, arguments, tangents[2:])
        return result if ctx.dtype is None else result.to(ctx.dtype)


def _returned(gradients: Sequence[Any]) -> tuple[Any, ...]:
    """Autograd ignores a None too many."""
    return (None, None, *gradients, *_NONES)


def _axes(function: Function, arguments: Sequence[Any]) -> list[int]:
    return _calls.summed_axes(OPERATORS[function.name], arguments) or []


def _unsummed(function: Function, arguments: Sequence[Any], grad: Tensor) -> Tensor:
    """`grad` with an axis of length 1 for each that was summed."""
    axes = _axes(function, arguments)
    for axis in sorted(each % (grad.ndim + len(axes)) for each in axes):
        grad = grad.unsqueeze(axis)
    return grad


def _summed(function: Function, arguments: Sequence[Any], terms: Tensor) -> Tensor:
    axes = _axes(function, arguments)
    return terms.sum(axes) if axes else terms


def _derivative(function: Function, arguments: Sequence[Any], weight: Tensor, *by: int) -> Any:
    """`weight` times the derivative by the arguments of those indices, with no sum."""
    if function.iterates and len(by) > 1:
        raise NotImplementedError(f"plica.{function.name} has no second derivatives")
    orders = [by.count(i) for i in range(function.arity)]
    where, dtype = arguments[function.arity + 2], torch.promote_types(weight.dtype, torch.float32)
    given = (*arguments[: function.arity], -1, None, where, dtype, weight, orders)
    if len(by) <= (2 if device_among(given).type != _metal.DEVICE else 1):
        return call(f"_{function.name}_derivative", *given)
    # Only the CPU replays tapes.
    on_host = (each.cpu() if isinstance(each, Tensor) else each for each in given)
    return call(f"_{function.name}_derivative", *on_host).to(device_among(given))


def _along(function: Function, arguments: Sequence[Any], weights: Sequence[Any], *by: int) -> Any:
    """The sum over the arguments i of weights[i] times the derivative by i and `by`."""
    given = enumerate(weights[: function.arity])
    return sum(
        _derivative(function, arguments, each, i, *by) for i, each in given if each is not None
    )


def _gradients(
    function: Function, arguments: Sequence[Any], grad: Tensor, needed: Sequence[Any]
) -> Any:
    wanted = 0
    for i in range(function.arity):
        wanted |= needed[i] << i
    given = (*arguments, None, None, None)[: function.arity + 4]
    return call(f"_{function.name}_gradients", *given, grad, wanted)


def _row_tangent(function: Function, arguments: Sequence[Any], tangents: Sequence[Any]) -> Any:
    if not function.reduces:  # its Jacobian is symmetric
        return _gradients(function, arguments, tangents[0], [True])[0]
    *inputs, axis, _, where, dtype = arguments
    shape = torch.broadcast_shapes(*(each.shape for each in inputs if isinstance(each, Tensor)))
    given = [each is not None for each in tangents]
    inputs = [
        each.expand(shape) if wanted else each for each, wanted in zip(inputs, given, strict=False)
    ]
    ones = torch.ones((), device=device_among(tuple(arguments))).expand(shape).select(axis, 0)
    slopes = _gradients(function, (*inputs, axis, None, where, dtype), ones, given)
    pairs = zip(slopes, tangents, strict=False)
    terms: Any = sum(call("_product", s, t, -1) for s, t in pairs if t is not None)
    return _summed(function, arguments, terms.sum(axis))


def _value_tangent(function: Function, arguments: Sequence[Any], tangents: Sequence[Any]) -> Any:
    if function.has_axis:
        return _row_tangent(function, arguments, tangents)
    return _summed(function, arguments, _along(function, arguments, tangents))


class PlicaValue(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if grads[0] is None:
            return _returned(())
        function, arguments = _saved(ctx)
        return _returned(_gradients(function, arguments, grads[0], ctx.needs_input_grad[2:]))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return _with_primals(ctx, _value_tangent, tangents)


def _curvature(
    function: Function, arguments: Sequence[Any], directions: Sequence[Any], i: int
) -> Any:
    """The change of argument i's gradient along `directions`."""
    grad = _unsummed(function, arguments, arguments[-2])
    weights = [None if each is None else grad * each for each in directions[: function.arity]]
    if all(each is None for each in weights):
        return torch.zeros_like(arguments[i])
    return (
        _along(function, arguments, weights, i)
        .sum_to_size(arguments[i].shape)
        .to(arguments[i].dtype)
    )


def _gradients_tangent(
    function: Function, arguments: Sequence[Any], tangents: Sequence[Any]
) -> Any:
    wanted = [arguments[-1] >> i & 1 for i in range(MOST_ARGUMENTS)]
    changes = [
        _curvature(function, arguments, tangents, i) if each else None
        for i, each in enumerate(wanted)
    ]
    if tangents[-2] is not None:
        direct = _gradients(function, arguments, tangents[-2], wanted)
        changes = [None if a is None else a + b for a, b in zip(changes, direct, strict=True)]
    return _calls.padded(tuple(changes))


class PlicaGradients(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (function, arguments), needed = _saved(ctx), ctx.needs_input_grad[2:]
        found = [None] * len(arguments)
        grads = tuple(each if arguments[-1] >> i & 1 else None for i, each in enumerate(grads))
        if any(each is not None for each in grads):
            for i in filter(needed.__getitem__, range(function.arity)):
                found[i] = _curvature(function, arguments, grads, i)
            if needed[-2]:
                found[-2] = _value_tangent(function, arguments, grads)
        return _returned(found)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return _with_primals(ctx, _gradients_tangent, tangents)


def _indices(orders: Sequence[int]) -> list[int]:
    return [i for i, order in enumerate(orders) for _ in range(order)]


def _derivative_tangent(
    function: Function, arguments: Sequence[Any], tangents: Sequence[Any]
) -> Any:
    weight, by = arguments[-2], _indices(arguments[-1])
    weights = [None if each is None else weight * each for each in tangents[: function.arity]]
    direct = 0 if tangents[-2] is None else _derivative(function, arguments, tangents[-2], *by)
    return _along(function, arguments, weights, *by) + direct


class PlicaDerivative(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (function, arguments), needed = _saved(ctx), ctx.needs_input_grad[2:]
        weight, by = arguments[-2], _indices(arguments[-1])
        found = [None] * len(arguments)
        if grads[0] is not None:
            for i in filter(needed.__getitem__, range(function.arity)):
                found[i] = _derivative(function, arguments, weight * grads[0], i, *by)
            if needed[-2]:
                found[-2] = _derivative(function, arguments, grads[0], *by)
        return _returned(found)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return _with_primals(ctx, _derivative_tangent, tangents)


def _next_order(
    function: Function, x: Tensor, n: int = -1, _: Any = None, where: Any = None, dtype: Any = None
) -> Any:
    order = (n if function.takes_order else function.order) + 1  # type: ignore[operator]
    return call(_OF_ORDER.get(order, "polygamma"), x, order, None, where, dtype)


def _polygamma_tangent(
    function: Function, arguments: Sequence[Any], tangents: Sequence[Any]
) -> Any:
    return _summed(function, arguments, tangents[0] * _next_order(function, *arguments))


class PlicaPolygamma(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (function, arguments), grad = _saved(ctx), grads[0]
        if grad is None:
            return _returned(())
        if len(arguments) > 2 and arguments[2] is not None:
            grad = _unsummed(function, arguments, grad)
        return _returned((grad * _next_order(function, *arguments),))

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        return _with_primals(ctx, _polygamma_tangent, tangents)


class PlicaLinear(_internals.OneLevelFunction):
    @staticmethod
    def forward(ctx: Any, name: str, run: Run, x: Tensor, *others: Any) -> Any:
        ctx.name, ctx.shape, ctx.others = name, x.shape, others
        ctx.save_for_backward(*(each for each in others if isinstance(each, Tensor)))
        return (run or _core.below_autograd)(name, (x, *others))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        saved = iter(ctx.saved_tensors)  # so that a change to the weight is noticed
        others = (next(saved) if isinstance(each, Tensor) else each for each in ctx.others)
        return _returned((_linear.RULES[ctx.name].adjoint(grads[0], ctx.shape, *others),))  # type: ignore[misc]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        with _internals.outer_levels_enabled():
            return _linear.RULES[ctx.name].tangent(ctx.name, tangents[2], *ctx.others)


class PlicaBilinear(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (_, arguments), needed = _saved(ctx), ctx.needs_input_grad[2:]
        rules = _linear.RULES[ctx.call[0].name].by_factors
        return _returned(
            [
                rule(grads[0], *arguments) if wanted and grads[0] is not None else None
                for rule, wanted in zip(rules, needed, strict=False)
            ]
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        def tangent(_: Any, arguments: Sequence[Any], given: Sequence[Any]) -> Any:
            (a, b, *others), name = arguments, ctx.call[0].name
            pairs = (given[0], b), (a, given[1])
            return sum(
                call(name, p, q, *others) for p, q in pairs if p is not None and q is not None
            )

        return _with_primals(ctx, tangent, tangents)


def _record_linear(name: str, run: Run, *given: Any) -> Any:
    operator, rules = OPERATORS[name], _linear.RULES[name]
    x, *others = arguments = operator.filled(given)
    if not isinstance(x, Tensor):
        return NotImplemented
    if rules.by_factors:
        return PlicaBilinear.apply(name, run, *arguments)  # type: ignore[attr-defined]
    if not any(map(is_differentiated, others)):
        return PlicaLinear.apply(name, run, *arguments)  # type: ignore[attr-defined]
    if rules.in_steps is None:
        raise TypeError("fill needs a gradient, which plica does not give; expected fill.detach()")
    _shapes.check(operator, arguments)
    return rules.in_steps(x, *others)


def _in_double(x: Any, device: torch.device) -> Tensor:
    if isinstance(x, Tensor):
        return x.to(device).double()
    return torch.tensor(x, dtype=torch.float64, device=device)


def _record_row_gradients(name: str, run: Run, *arguments: Any) -> Any:
    """The values are the fused kernel's. Their own derivatives are those of the plain formulas."""
    function = OPERATORS[name].function
    assert function is not None
    fused = call(name, *(each.detach() if isinstance(each, Tensor) else each for each in arguments))
    *inputs, axis, _, where, _, grad, _ = arguments
    device = device_among(arguments)
    if device.type == _metal.DEVICE:  # it has no float64
        device = torch.device("cpu")
    wide = torch.broadcast_tensors(*(_in_double(each, device) for each in inputs))
    # A NaN would spread from a row that is left out.
    wide = [torch.where(each.isfinite() & (each >= 0), each, 1) for each in wide]
    if function.reduces:
        grad = _unsummed(function, arguments, grad)
        grad = grad if where is None else torch.where(where, grad, 0)
        grad = grad.expand(wide[0].select(axis, 0).shape).unsqueeze(axis)
    plain = _row_slopes.SLOPES[function.name](*wide, _in_double(grad, device), axis)
    zeros = [torch.where(each.isfinite(), each - each.detach(), 0) for each in plain]
    found = tuple(
        None if each is None else each + zeros[i].sum_to_size(each.shape).to(each.dtype).to(each.device)
        for i, each in enumerate(fused)
    )
    return found if run is None else _calls.padded(found)


def recorder_of(operator: Operator) -> Any:
    function = operator.function
    if function is None:
        return _record_linear
    if operator.gives_gradients() and function.has_axis:
        return _record_row_gradients
    kind: Any = PlicaGradients if operator.gives_gradients() else PlicaDerivative
    if operator.name == function.name:
        kind = PlicaValue if function.order is None else PlicaPolygamma
    return kind.apply


def differentiate(operator: Operator, *given: Any) -> Any:
    """The autograd kernel."""
    arguments = _calls.from_schema(operator, given)
    if not any(map(is_differentiated, arguments)):
        return below_autograd(operator.name, arguments)
    with _internals.one_level():
        return _calls.RECORDERS[operator.name](operator.name, inside_function, *arguments)


def write(overload: Any, out_index: int, *given: Any) -> None:
    """The autograd kernel of the operators that write to `out`."""
    if any(map(is_differentiated, given)):
        raise RuntimeError(
            "out= does not support automatic differentiation, but an argument needs it"
        )
    if given[out_index].is_inference() and not torch.is_inference_mode_enabled():
        raise ValueError("out is an inference tensor; expected inference mode, or a normal tensor")
    with _internals.below_autograd():
        overload(*given)
