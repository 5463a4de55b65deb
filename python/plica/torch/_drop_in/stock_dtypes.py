"""The dtype that PyTorch's or Pyro's own distributions give, found by running them on one element.

It follows from each step of their formulas, from which tensors are 0-d, and from autocast.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from plica.torch import _internals

# What decides a tensor's say in a result's dtype: its own, and its rank up to 2.
_Sample = tuple[torch.dtype, int]
_Samples = tuple[tuple[str, _Sample], ...]

_OF_VALUES = "log_prob", "cdf", "icdf"  # the others take distributions alone
_stock: dict[tuple[str, str], tuple[type, Callable[..., Any]]] = {}


def _label(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def remember(kind: type, name: str, stock: Callable[..., Any]) -> Callable[..., Any]:
    _stock[_label(kind), name] = kind, stock
    return stock


def _sample(x: Tensor) -> _Sample:
    return x.dtype, min(x.ndim, 2)


def _samples(parameters: dict[str, Tensor]) -> _Samples:
    return tuple([(name, _sample(x)) for name, x in parameters.items()])


@functools.cache
def _run(
    kind: str, name: str, own: _Samples, other: Any, device: torch.device, *_settings: Any
) -> torch.dtype | None:
    construct, stock = _stock[kind, name]

    def tensor(dtype: torch.dtype, rank: int) -> Tensor:
        return torch.ones((1,) * rank, dtype=dtype, device=device)

    def distribution(samples: _Samples) -> Any:
        parameters = {parameter: tensor(*each) for parameter, each in samples}
        return construct(**parameters, validate_args=False)

    with _internals.unobserved():
        try:
            rest = [tensor(*other)] if name in _OF_VALUES else map(distribution, other)
            return stock(distribution(own), *rest).dtype  # type: ignore[no-any-return]
        except (RuntimeError, TypeError):
            if name not in ("cdf", "icdf"):
                return None
        # PyTorch has few of these, so arithmetic's rule stands in.
        dtype = sum((tensor(*each) for _, each in own), tensor(*other)).dtype
        return dtype if dtype.is_floating_point else torch.get_default_dtype()


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _dtype_name(kind: str, name: str, own: _Samples, other: Any, device: torch.device) -> str:
    """Dynamo can take a text for a constant, but not a dtype."""
    autocast = torch.is_autocast_enabled(device.type) and torch.get_autocast_dtype(device.type)
    return str(_run(kind, name, own, other, device, torch.get_default_dtype(), autocast))


def _dtype(*call: Any) -> Any:
    return getattr(torch, _dtype_name(*call).removeprefix("torch."), None)


def of_method(kind: type, name: str, parameters: dict[str, Tensor], value: Tensor) -> Any:
    """None where PyTorch refuses these dtypes."""
    device = next(iter(parameters.values())).device
    return _dtype(_label(kind), name, _samples(parameters), _sample(value), device)


def of_summary(kind: type, name: str, p: dict[str, Tensor], *others: dict[str, Tensor]) -> Any:
    device = next(iter(p.values())).device
    return _dtype(_label(kind), name, _samples(p), tuple([_samples(q) for q in others]), device)
