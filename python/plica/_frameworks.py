"""Registers the frameworks with the array layer. Each is imported when its first array comes.

torch.compile traces the first of these, which therefore must not read sys.modules.
"""

import contextlib
import sys
from typing import Any

from plica._arrays import dispatch
from plica._arrays.adapter import Adapter


def _torch(x: Any) -> Adapter | None:
    """Also for a generator or a dtype, which say where draws from plain numbers belong."""
    if not hasattr(x, "__torch_function__") and type(x).__module__ not in ("torch", "torch._C"):
        return None
    import plica.torch._adapter as own

    return own.ADAPTER


def _others(x: Any) -> Adapter | None:
    module, jax = type(x).__module__, sys.modules.get("jax")
    if module.startswith("cupy"):
        from plica._cupy import ADAPTER
    elif module == "mlx.core":
        from plica._mlx import ADAPTER
    elif jax is not None and isinstance(x, jax.Array):
        from plica.jax._adapter import ADAPTER
    else:
        return None
    return ADAPTER


def _without_torch_gradients(*arrays: Any) -> Any:
    if "torch" not in sys.modules:
        return contextlib.nullcontext()
    from plica.torch._adapter import without_gradients

    return without_gradients(*arrays)


def _to_device(array: Any, device: Any) -> Any:
    from plica.torch._adapter import to_device

    return to_device(array, device)


dispatch.to_device = _to_device
dispatch.frameworks += [_torch, _others]
dispatch.gradient_guards.append(_without_torch_gradients)
