"""Derivatives of any order, in reverse and forward mode.

torch.library.register_autograd has no forward mode and fails under torch.func. So this registers,
as PyTorch's own operators do, a kernel that handles one level of differentiation.
"""

from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from plica import _library
from plica.torch import _adjoints

_ops = torch.ops.plica


def _slope(name: str, x: Tensor, arguments: tuple[Any, ...]) -> Any:
    if name == "lgamma":
        return _ops.digamma(x)
    if name == "digamma":
        return _ops.trigamma(x)
    return _ops.polygamma(x, 2 if name == "trigamma" else arguments[0] + 1)


def below_autograd(name: str, *arguments: Any) -> Any:
    with torch._C._AutoDispatchBelowAutograd():
        return getattr(_ops, name)(*arguments)


class PlicaFunction(_SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, x: Tensor, name: str, arguments: tuple[Any, ...]) -> Any:
        ctx.name, ctx.arguments, ctx.shape = name, arguments, x.shape
        if name in _library.GAMMA:
            ctx.save_for_backward(x)
            ctx.save_for_forward(x)
        elif name in _library.WEIGHING:
            ctx.save_for_backward(arguments[-1])  # so that a change to the weight is noticed
        # A Function turns both modes off, but the levels below this one still need them.
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            return below_autograd(name, x, *arguments)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        if ctx.name in _library.GAMMA:
            return grads[0] * _slope(ctx.name, ctx.saved_tensors[0], ctx.arguments), None, None
        saved = ctx.saved_tensors
        arguments = (*ctx.arguments[:-1], *saved) if saved else ctx.arguments
        return _adjoints.adjoint(ctx.name, grads[0], ctx.shape, arguments), None, None

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> Any:
        # Outer levels of torch.func.jvp differentiate this rule, and must see only the primal here.
        with forward_ad._set_fwd_grad_enabled(True):
            if ctx.name in _library.GAMMA:
                x = forward_ad.unpack_dual(ctx.saved_tensors[0]).primal
                return tangents[0] * _slope(ctx.name, x, ctx.arguments)
            return _adjoints.tangent(ctx.name, tangents[0], ctx.arguments)


def is_differentiated(x: Tensor) -> bool:
    return (torch.is_grad_enabled() and x.requires_grad) or forward_ad.unpack_dual(
        x
    ).tangent is not None


def differentiate(name: str, x: Tensor, *arguments: Any) -> Any:
    if name in _library.WEIGHING and arguments[-1] is not None and is_differentiated(arguments[-1]):
        raise RuntimeError(
            "weight needs a gradient, which plica does not give; expected weight.detach()"
        )
    if not is_differentiated(x):
        return below_autograd(name, x, *arguments)
    with enable_single_level_autograd_function():
        return PlicaFunction.apply(x, name, arguments)  # type: ignore[attr-defined]


def write(operator: Any, *arguments: Any) -> None:
    """The autograd kernel of the operators that write to their last argument."""
    if any(isinstance(each, Tensor) and is_differentiated(each) for each in arguments):
        raise RuntimeError(
            "out= does not support automatic differentiation, but an argument needs it"
        )
    out = arguments[-1]
    if out.is_inference() and not torch.is_inference_mode_enabled():
        raise ValueError("out is an inference tensor; expected inference mode, or a normal tensor")
    with torch._C._AutoDispatchBelowAutograd():
        operator(*arguments)
