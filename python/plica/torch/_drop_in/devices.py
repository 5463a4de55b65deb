"""Which devices the drop-in can serve. It leaves the others to PyTorch, and says so once."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica.torch import _internals, _kernels

# ROCm's tensors call themselves CUDA's.
HAS_CUDA_KERNELS = _core.built_with_cuda() and not torch.version.hip

# The subclasses that plica's operators work on, among those that handle operators themselves.
_KNOWN_SUBCLASSES = ("FakeTensor", "FunctionalTensor", "DTensor")

warned: set[str] = set()


def warn_once(device: str, cause: str) -> None:
    if device not in warned:
        warned.add(device)
        warnings.warn(
            f"plica leaves work on {device} to PyTorch: {cause}. "
            "`python -m plica check` says more.",
            RuntimeWarning,
            stacklevel=4,
        )


@functools.cache
def _runs_a_kernel(device: torch.device) -> bool:
    try:
        with _internals.unobserved():
            _kernels.run("lgamma", (torch.ones(1, device=device),))
    except (_core.DeviceError, ValueError) as error:
        warn_once(str(device), str(error))
        return False
    return True


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def is_served(device: torch.device) -> bool:
    return device.type == "cpu" or (device.type in ("cuda", "mps") and _runs_a_kernel(device))


def has_kernels(x: Any) -> bool:
    if type(x) is not Tensor:
        if not isinstance(x, Tensor):
            return False
        is_plain = type(x).__torch_dispatch__ is Tensor.__torch_dispatch__
        if not is_plain and type(x).__name__ not in _KNOWN_SUBCLASSES:
            return False
    return x.layout == torch.strided and not x.is_nested and is_served(x.device)


def or_stock(ours: Callable[[], Any], stock: Callable[[], Any], device: torch.device) -> Any:
    try:
        return ours()
    except _core.DeviceError as error:  # Metal's kernels are checked one by one
        warn_once(str(device), str(error))
        return stock()
