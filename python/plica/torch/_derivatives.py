"""Derivatives of any order, in reverse and forward mode: one Function for each kind of operator."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from plica import _core
from plica._catalogue import OPERATORS, Operator
from plica._rules import LINEAR, functions, linear, row_slopes
from plica.torch import _calls, _internals, _metal, _shapes
from plica.torch._calls import call
from plica.torch._kernels import device_among
from plica.torch._kit import KIT

Run = Callable[[str, tuple[Any, ...]], Any] | None
_NONES = (None,) * max(len(each.names) for each in OPERATORS.values())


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


class _Saving(_internals.OneLevelFunction):  # type: ignore[misc]
    """Saves all arguments."""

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

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        operator = ctx.call[0]
        # Outer levels of torch.func.jvp differentiate this rule, and must see only the primals.
        with _internals.outer_levels_enabled():
            function, saved = _saved(ctx)
            arguments = [
                forward_ad.unpack_dual(x).primal if is_differentiated(x) else x for x in saved
            ]
            if function is None:
                result = linear.product_tangent(KIT, operator.name, arguments, tangents[2:])
            else:
                rule = functions.tangent_rule(operator)
                result = rule(KIT, function, arguments, tangents[2:], ctx.dtype)
            return _calls.padded(result) if ctx.dtype is None else result.to(ctx.dtype)


def _saved(ctx: Any) -> tuple[Any, tuple[Any, ...]]:
    operator, others = ctx.call
    return operator.function, _core.join_tensors(ctx.saved_tensors, others)


def _returned(gradients: Sequence[Any]) -> tuple[Any, ...]:
    """Autograd ignores a None too many."""
    return (None, None, *gradients, *_NONES)


class PlicaValue(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if grads[0] is None:
            return _returned(())
        return _returned(functions.gradients(KIT, *_saved(ctx), grads[0], ctx.needs_input_grad[2:]))


class PlicaGradients(_Saving):
    @staticmethod
    def forward(ctx: Any, name: str, run: Run, *arguments: Any) -> Any:
        ctx.set_materialize_grads(False)  # zeros would ask for derivatives that may not exist
        return _Saving.forward(ctx, name, run, *arguments)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (function, arguments), needed = _saved(ctx), ctx.needs_input_grad[2:]
        found = [None] * len(arguments)
        grads = tuple(each if arguments[-1] >> i & 1 else None for i, each in enumerate(grads))
        if any(each is not None for each in grads):
            for i in filter(needed.__getitem__, range(function.arity)):
                found[i] = functions.curvature(KIT, function, arguments, grads, i)
            if needed[-2]:
                found[-2] = functions.value_tangent(
                    KIT, function, arguments, grads, arguments[-2].dtype
                )
        return _returned(found)


class PlicaDerivative(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (function, arguments), needed = _saved(ctx), ctx.needs_input_grad[2:]
        weight, by = arguments[-2], functions.indices(arguments[-1])
        found = [None] * len(arguments)
        if grads[0] is not None:
            for i in filter(needed.__getitem__, range(function.arity)):
                found[i] = functions.derivative(KIT, function, arguments, weight * grads[0], i, *by)
            if needed[-2]:
                found[-2] = functions.derivative(KIT, function, arguments, grads[0], *by)
        return _returned(found)


class PlicaPolygamma(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (function, arguments), grad = _saved(ctx), grads[0]
        if grad is None:
            return _returned(())
        if len(arguments) > 2 and arguments[2] is not None:
            grad = functions.unsummed(KIT, function, arguments, grad)
        return _returned((grad * functions.next_order(KIT, function, *arguments),))


class PlicaLinear(_internals.OneLevelFunction):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, name: str, run: Run, x: Tensor, *others: Any) -> Any:
        ctx.name, ctx.shape, ctx.others = name, x.shape, others
        ctx.save_for_backward(*(each for each in others if isinstance(each, Tensor)))
        return (run or _core.below_autograd)(name, (x, *others))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        saved = iter(ctx.saved_tensors)  # so that a change to the weight is noticed
        others = (next(saved) if isinstance(each, Tensor) else each for each in ctx.others)
        return _returned((LINEAR[ctx.name].adjoint(KIT, grads[0], ctx.shape, *others),))  # type: ignore[misc]

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        with _internals.outer_levels_enabled():
            return LINEAR[ctx.name].tangent(KIT, ctx.name, tangents[2], *ctx.others)


class PlicaBilinear(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        (_, arguments), needed, found = _saved(ctx), ctx.needs_input_grad[2:], [None, None]
        for i, rule in enumerate(LINEAR[ctx.call[0].name].by_factors):
            if needed[i] and grads[0] is not None:
                found[i] = rule(KIT, grads[0], arguments[1 - i], arguments[i].shape, *arguments[2:])
        return _returned(found)


def _record_linear(name: str, run: Run, *given: Any) -> Any:
    operator, rules = OPERATORS[name], LINEAR[name]
    x, *others = arguments = operator.filled(given)
    if not isinstance(x, Tensor):
        return NotImplemented
    if rules.by_factors:
        return PlicaBilinear.apply(name, run, *arguments)
    if not any(map(is_differentiated, others)):
        return PlicaLinear.apply(name, run, *arguments)
    if rules.in_steps is None:
        raise TypeError("fill needs a gradient, which plica does not give; expected fill.detach()")
    _shapes.check(operator, arguments)
    return rules.in_steps(KIT, x, *others)


def _in_double(x: Any, device: torch.device) -> Tensor:
    if isinstance(x, Tensor):
        return x.double()
    return torch.tensor(x, dtype=torch.float64, device=device)


def _record_row_gradients(name: str, run: Run, *arguments: Any) -> Any:
    """The values are the fused kernel's. Their own derivatives are those of the plain formulas."""
    function = OPERATORS[name].function
    assert function is not None
    fused = call(name, *(each.detach() if isinstance(each, Tensor) else each for each in arguments))
    device = device_among(arguments)
    if device.type == _metal.DEVICE:  # it has no float64
        device = torch.device("cpu")
    moved = [each.to(device) if isinstance(each, Tensor) else each for each in arguments]
    *inputs, grad = (_in_double(each, device) for each in (*moved[: function.arity], moved[-2]))
    plain = row_slopes.plain_gradients(KIT, function, moved, inputs, grad)
    zeros = [torch.where(each.isfinite(), each - each.detach(), 0) for each in plain]
    found = tuple(
        None
        if each is None
        else each + zeros[i].sum_to_size(each.shape).to(each.dtype).to(each.device)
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
