"""Derivatives of any order, in reverse and forward mode: one Function for each kind of operator."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from plica import _core
from plica._catalogue import OPERATORS, Operator, Parameters
from plica._rules import dirichlet, draws, formulas, linear
from plica.torch import _calls, _internals, _metal, _shapes
from plica.torch._array_ops import OPS
from plica.torch._calls import call
from plica.torch._kernels import device_among

Run = Callable[[str, tuple[Any, ...]], Any] | None
Rules = dict[str, Callable[[], Any]]  # for the gradient of each array, by its name
_OWN = 2  # a Function takes the operator's name and a Run, and then the operator's own arguments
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
        operator, others = ctx.call
        t = operator.named(tangents[_OWN:])
        # Outer levels of torch.func.jvp differentiate this rule, and must see only the primals.
        with _internals.outer_levels_enabled():
            saved = _core.join_tensors(ctx.saved_tensors, others)
            p = operator.named(
                [forward_ad.unpack_dual(x).primal if is_differentiated(x) else x for x in saved]
            )
            if operator.sampler and operator.gives_gradients():
                wanted = [formulas.is_wanted(p, i) for i in range(operator.arity)]
                result = draws.unsummed(OPS, operator.sampler, p, t.grad, wanted)
            elif operator.sampler:
                result = draws.tangent(OPS, operator.sampler, p, t.inputs)
            elif operator.function is None:
                result = linear.tangent(OPS, operator.name, p, t)
            else:
                result = formulas.tangent_rule(operator)(OPS, operator.function, p, t, ctx.dtype)
            return _calls.padded(result) if ctx.dtype is None else result.to(ctx.dtype)


def _saved(ctx: Any) -> tuple[Any, Parameters]:
    operator, others = ctx.call
    return operator, operator.named(_core.join_tensors(ctx.saved_tensors, others))


def _returned(gradients: Sequence[Any]) -> tuple[Any, ...]:
    """Autograd ignores a None too many."""
    return (None, None, *gradients, *_NONES)


def _needed(ctx: Any, operator: Operator, rules: Rules) -> tuple[Any, ...]:
    needs = zip(operator.names, ctx.needs_input_grad[_OWN:], strict=False)
    return _returned(
        [rules[name]() if needed and name in rules else None for name, needed in needs]
    )


class PlicaValue(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if grads[0] is None:
            return _returned(())
        (operator, p), needed = _saved(ctx), ctx.needs_input_grad[_OWN:]
        rule = draws.gradients if operator.sampler else formulas.gradients
        return _returned(rule(OPS, operator.sampler or operator.function, p, grads[0], needed))


def _of_formula_gradients(operator: Any, p: Parameters, along: list[Any]) -> Rules:
    given = OPS, operator.function, p, along
    rules: Rules = {
        operator.names[i]: partial(formulas.curvature, *given, i) for i in range(len(p.inputs))
    }
    return {**rules, "grad": partial(formulas.directional, *given, p.grad.dtype)}


def _of_draw_gradients(operator: Any, p: Parameters, along: list[Any]) -> Rules:
    change = partial(draws.tangent, OPS, operator.sampler, p, along)
    return {"grad": lambda: change().sum_to_size(p.grad.shape).to(p.grad.dtype)}


class PlicaGradients(_Saving):
    @staticmethod
    def forward(ctx: Any, name: str, run: Run, *arguments: Any) -> Any:
        ctx.set_materialize_grads(False)  # zeros would ask for derivatives that may not exist
        return _Saving.forward(ctx, name, run, *arguments)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        operator, p = _saved(ctx)
        along = [each if formulas.is_wanted(p, i) else None for i, each in enumerate(grads)]
        if all(each is None for each in along):
            return _returned(())
        rules = _of_draw_gradients if operator.sampler else _of_formula_gradients
        return _needed(ctx, operator, rules(operator, p, along))


class PlicaDerivative(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if grads[0] is None:
            return _returned(())
        operator, p = _saved(ctx)
        by, weight = formulas.indices(p.orders), p.weight * grads[0]
        derivative = partial(formulas.derivative, OPS, operator.function, p)
        rules = {
            operator.names[i]: partial(derivative, weight, i, *by) for i in range(len(p.inputs))
        }
        return _needed(ctx, operator, {**rules, "weight": partial(derivative, grads[0], *by)})


class PlicaNoSecondDerivative(_internals.OneLevelFunction):  # type: ignore[misc]
    """A node of its own, so that it raises only if a derivative is asked of that parameter."""

    @staticmethod
    def forward(ctx: Any, name: str, x: Tensor) -> Any:
        ctx.sampler = draws.sampler_of(name).name
        with torch.enable_grad(), _internals.outer_levels_enabled(), _internals.below_autograd():
            return x.clone()

    @staticmethod
    def backward(ctx: Any, *_: Any) -> Any:
        raise draws.no_second_derivatives(ctx.sampler)

    jvp = backward


class PlicaLinear(_internals.OneLevelFunction):  # type: ignore[misc]
    """It saves no input."""

    @staticmethod
    def forward(ctx: Any, name: str, run: Run, x: Tensor, *others: Any) -> Any:
        ctx.operator, ctx.shape, ctx.others = OPERATORS[name], x.shape, others
        ctx.save_for_backward(*(each for each in others if isinstance(each, Tensor)))
        return (run or _core.below_autograd)(name, (x, *others))

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        saved = iter(ctx.saved_tensors)  # so that a change to the weight is noticed
        others = (next(saved) if isinstance(each, Tensor) else each for each in ctx.others)
        name, p = ctx.operator.name, ctx.operator.named((None, *others))
        return _returned(
            (linear.gradient(OPS, name, ctx.operator.names[0], grads[0], ctx.shape, p),)
        )

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        p, t = map(ctx.operator.named, ((None, *ctx.others), tangents[_OWN:]))
        with _internals.outer_levels_enabled():
            return linear.tangent(OPS, ctx.operator.name, p, t)


class PlicaBilinear(_Saving):
    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        if grads[0] is None:
            return _returned(())
        operator, p = _saved(ctx)
        rules = (linear.RULES[operator.name].by_factors or {}).items()
        return _needed(
            ctx,
            operator,
            {by: partial(rule, OPS, grads[0], getattr(p, by).shape, p) for by, rule in rules},
        )


def _record_linear(name: str, run: Run, *given: Any) -> Any:
    operator, rules = OPERATORS[name], linear.RULES[name]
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
    return rules.in_steps(OPS, operator.named(arguments))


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
    p = OPERATORS[name].named([x.to(device) if isinstance(x, Tensor) else x for x in arguments])
    *inputs, grad = (_in_double(each, device) for each in (*p.inputs, p.grad))
    plain = dirichlet.plain_gradients(OPS, function, p, inputs, grad)
    zeros = [torch.where(each.isfinite(), each - each.detach(), 0) for each in plain]
    found = tuple(
        None
        if each is None
        else each + zeros[i].sum_to_size(each.shape).to(each.dtype).to(each.device)
        for i, each in enumerate(fused)
    )
    return found if run is None else _calls.padded(found)


def _record_counts(name: str, run: Run, *arguments: Any) -> Any:
    return call(name, *(each.detach() if isinstance(each, Tensor) else each for each in arguments))


def _record_draw_gradients(name: str, run: Run, *arguments: Any) -> Any:
    arity = OPERATORS[name].arity
    inputs = (
        PlicaNoSecondDerivative.apply(name, x) if is_differentiated(x) else x
        for x in arguments[:arity]
    )
    return PlicaGradients.apply(name, run, *inputs, *arguments[arity:])


def recorder_of(operator: Operator) -> Any:
    function = operator.function
    if operator.sampler and operator.gives_gradients():
        return _record_draw_gradients
    if operator.sampler:
        return _record_counts if operator.sampler.counts else PlicaValue.apply
    if function is None:
        return _record_linear
    if operator.gives_gradients() and function.has_axis:
        return _record_row_gradients
    if operator.name == function.name:
        return PlicaValue.apply
    return (PlicaGradients if operator.gives_gradients() else PlicaDerivative).apply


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
