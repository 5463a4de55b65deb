"""Which devices the drop-in can serve. It leaves the others to PyTorch, and says so once."""

import functools
import warnings

import torch

from plica import _core
from plica.torch import _internals, _kernels

# ROCm's tensors call themselves CUDA's.
HAS_CUDA_KERNELS = _core.built_with_cuda() and not torch.version.hip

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
