"""The drop-in's kernels for mps. They are in Python, because PyTorch submits shaders from there."""

import functools
import warnings
from typing import Any

import torch

from plica import _core
from plica.torch import _fallback, _kernels, _metal


@functools.cache
def _is_trusted() -> bool:
    if found := _metal.problems():
        warnings.warn(
            f"plica leaves {_metal.DEVICE} to PyTorch: {found[0]}", RuntimeWarning, stacklevel=3
        )
    return not found


def _new_result(name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The result of a plain, valid call, or else None."""
    if name.endswith("indices"):
        like = torch.empty(0, device=_metal.DEVICE)
        return _kernels.run(name, (*arguments, keywords.get("dtype")), None, like)
    # PyTorch refuses some empty images that plica takes.
    result = _kernels.run(name, arguments) if arguments[0].numel() else None
    return result if result is not None and result.numel() else None


def _kernel(overload: str, *arguments: Any, **keywords: Any) -> Any:
    if not _is_trusted():
        return _fallback.call_stock(overload, *arguments, **keywords)
    if not _fallback.writes(overload):
        try:
            result = _new_result(*_fallback.in_our_terms(overload, arguments), keywords)
        except (TypeError, ValueError, IndexError, _core.DeviceError):
            result = None
        if result is not None:
            return result
    return _fallback.serve(overload, *arguments, **keywords)


def override(library: torch.library.Library) -> None:
    key = _metal.DEVICE.upper()
    _fallback.remember_stock_kernels(key)
    for overload in _fallback.OVERLOADS:
        library.impl(overload, functools.partial(_kernel, overload), key, allow_override=True)
