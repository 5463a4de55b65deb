"""What PyTorch must be told of a triangle or window operator."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from plica._catalogue import OPERATORS
from plica.torch._calls import call


def _with_leading_axis(name: str, sample: torch.Size, x: Tensor, *others: Any) -> Any:
    return call(name, x, *others)


def without_fill(name: str, x: Tensor, *others: Any) -> Any:
    kinds = OPERATORS[name].kinds[1:]
    return call(
        name, x, *(0 if kind == "fill" else each for kind, each in zip(kinds, others, strict=True))
    )


class Rules(NamedTuple):
    """But for a fill, the operator is linear in its first argument."""

    # The result's shape, from arguments whose sizes may be symbolic.
    shape: Callable[..., Any]
    # From the result's gradient, the input's shape and the other arguments.
    adjoint: Callable[..., Any] | None = None
    # From the operator's name, the input's tangent and the other arguments.
    tangent: Callable[..., Any] = without_fill
    # From the name, the shape of one sample's result, all samples and the other arguments.
    batched: Callable[..., Any] = _with_leading_axis
    dtype: Callable[..., Any] = lambda x, *_: x.dtype
    # The same result from other operators, for a weight that needs a gradient.
    in_steps: Callable[..., Any] | None = None
    # For a product of two arrays: each one's gradient, from the result's and all arguments.
    by_factors: tuple[Callable[..., Any], ...] = ()
