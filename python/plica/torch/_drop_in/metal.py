"""The drop-in's kernels for mps. They are in Python, because PyTorch submits shaders from there."""

import functools
from typing import Any

import torch

from plica import _core
from plica._arrays.dtypes import whole_name
from plica._catalogue import FUNCTIONS
from plica.torch import _metal
from plica.torch._drop_in import devices, fallback


def _new_result(overload: str, *arguments: Any, **keywords: Any) -> Any:
    if not fallback.is_on:
        return fallback.serve(overload, *arguments, **keywords)
    name, ours = fallback.in_our_terms(overload, arguments)
    try:
        if name.endswith("indices"):
            like = torch.empty(0, device=_metal.DEVICE)
            return _metal.run(name, (*ours, keywords.get("dtype")), None, like)
        # PyTorch refuses some empty images that plica takes, and sums of integers that would wrap.
        x = arguments[-1] if name == "polygamma" else arguments[0]
        wraps = name == "fold" and whole_name(x.dtype) not in (None, "bool")
        if x.numel() and not wraps and (result := _metal.run(name, ours)).numel():
            return result
    except _core.DeviceError as error:
        devices.warn_once(_metal.DEVICE, str(error))
    except (TypeError, ValueError, IndexError):
        pass
    return fallback.serve(overload, *arguments, **keywords)


def _is_cheap(overload: str) -> bool:
    """What iterates takes many times PyTorch's operations on Metal, which has no float64."""
    function = FUNCTIONS.get(fallback.our_name(overload))
    return function is None or not function.iterates


def override(library: torch.library.Library) -> None:
    key = _metal.DEVICE.upper()
    fallback.remember_stock_kernels(key)
    for overload in filter(_is_cheap, fallback.OVERLOADS):
        kernel = fallback.serve if fallback.writes(overload) else _new_result
        library.impl(overload, functools.partial(kernel, overload), key, allow_override=True)
