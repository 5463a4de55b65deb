"""Runs the library on tensors that have memory, below autograd and every transform."""

from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica._catalogue import OPERATORS
from plica.torch import _calls, _metal, _sparse  # noqa: F401 (_calls makes tensors known)
from plica.torch._views import TENSORS


def device_among(arguments: tuple[Any, ...]) -> torch.device:
    """A 0-d CPU tensor goes with tensors on any device."""
    tensors = [each for each in arguments if isinstance(each, Tensor)]
    return [*(each for each in tensors if each.ndim or not each.is_cpu), *tensors][0].device


def run(
    name: str, arguments: tuple[Any, ...], out: Tensor | None = None, like: Tensor | None = None
) -> Any:
    """An operator without arrays needs `out` or `like`."""
    if like is None:
        result = _core.below_autograd(name, arguments, out)
        if result is not NotImplemented:
            return result
    if any(map(_sparse.is_sparse, arguments)):
        operator = OPERATORS[name]
        arguments = tuple(
            _sparse.canonical(own, x, operator.gives_gradients()) if _sparse.is_sparse(x) else x
            for own, x in zip(operator.names, arguments, strict=False)
        )
    if device_among((*arguments, out, like)).type == _metal.DEVICE:
        return _metal.run(name, arguments, out, like)
    return _core.call(TENSORS, name, arguments, out, like)
