"""Derivatives of the fused likelihoods, registered as in _derivatives.py."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._functorch.utils import enable_single_level_autograd_function
from torch.autograd import forward_ad
from torch.autograd.function import _SingleLevelFunction

from plica.torch import _plain_slopes
from plica.torch._derivatives import below_autograd, is_differentiated


def _slopes(
    name: str, inputs: Sequence[Tensor], grad: Tensor, axis: int, wanted: Sequence[bool]
) -> list[Any]:
    """The values are the fused kernel's. Their own derivatives are the plain formulas'."""
    tensors = [*inputs, grad]
    bits = sum(1 << i for i, each in enumerate(wanted) if each)
    nested = torch._C._are_functorch_transforms_active() or any(map(is_differentiated, tensors))
    plain_tensors = [each.detach() for each in tensors] if nested else tensors
    fused = getattr(torch.ops.plica, f"_{name}_slopes").default(*plain_tensors, axis, bits)
    slopes = list(fused) if len(inputs) > 1 else [fused]
    if nested:
        wide = torch.broadcast_tensors(*(each.double() for each in inputs))
        for i, plain in enumerate(getattr(_plain_slopes, name)(*wide, grad.double(), axis)):
            if wanted[i]:
                zero = torch.where(plain.isfinite(), plain - plain.detach(), 0)
                slopes[i] = slopes[i] + zero.to(slopes[i].dtype)
    return [slope if each else None for slope, each in zip(slopes, wanted, strict=True)]


class Likelihood(_SingleLevelFunction):
    @staticmethod
    def forward(ctx: Any, name: str, axis: int, *inputs: Tensor) -> Any:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)
        ctx.set_materialize_grads(False)
        with torch.enable_grad(), forward_ad._set_fwd_grad_enabled(True):
            result = below_autograd(name, *inputs, axis)
        ctx.name, ctx.axis, ctx.shape, ctx.dtype = name, axis, result.shape, result.dtype
        return result

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> Any:
        inputs = ctx.saved_tensors
        if grads[0] is None:
            return (None,) * (2 + len(inputs))
        # Autograd sums each over the axes that its input lacks.
        return None, None, *_slopes(ctx.name, inputs, grads[0], ctx.axis, ctx.needs_input_grad[2:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        tangents = tangents[2:]
        with forward_ad._set_fwd_grad_enabled(True):
            inputs = [forward_ad.unpack_dual(each).primal for each in ctx.saved_tensors]
            if ctx.name == "dirichlet_expectation":  # its Jacobian is symmetric
                return _slopes(ctx.name, inputs, tangents[0], ctx.axis, [True])[0].to(ctx.dtype)
            ones = torch.ones((), dtype=ctx.dtype, device=inputs[0].device).expand(ctx.shape)
            slopes = _slopes(
                ctx.name, inputs, ones, ctx.axis, [each is not None for each in tangents]
            )
            total: Any = sum(s * t for s, t in zip(slopes, tangents, strict=True) if t is not None)
            return (total.sum(ctx.axis) if ctx.name == "dirichlet_kl" else total).to(ctx.dtype)


def differentiate(name: str, *arguments: Any) -> Any:
    *inputs, axis = arguments
    if not any(map(is_differentiated, inputs)):
        return below_autograd(name, *arguments)
    with enable_single_level_autograd_function():
        return Likelihood.apply(name, axis, *inputs)  # type: ignore[attr-defined]
