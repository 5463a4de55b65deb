"""Turns the drop-in on and off."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from functools import partial

import torch

from plica import _core
from plica.torch import _fallback, _metal, _metal_drop_in

_lock = threading.Lock()
_overrides: list[torch.library.Library] = []


def _dispatch_keys() -> list[str]:
    return ["CPU", "CUDA"] if _core.built_with_cuda() and torch.version.cuda else ["CPU"]


@contextlib.contextmanager
def _overriding_quietly() -> Iterator[None]:
    """PyTorch warns of the first override in a process, and from C++ that cannot be filtered.

    So the first one is made here, from Python, and undone at once.
    """
    always = torch.is_warn_always_enabled()
    torch.set_warn_always(False)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            first = torch.library.Library("aten", "IMPL")
            first.impl(
                "lgamma", partial(_fallback.call_stock, "lgamma"), "CPU", allow_override=True
            )
            first._destroy()
            yield
    finally:
        torch.set_warn_always(always)


def enable() -> None:
    """Put plica behind PyTorch's gamma, triangle and window operators, in the whole process.

    Call it while no other thread is running those operators. A second call does nothing.

    >>> plica.torch.enable()
    >>> torch.polygamma(1, torch.tensor(-4.0))
    tensor(inf)
    >>> plica.torch.disable()
    """
    with _lock:
        if _overrides:
            return
        for key in _dispatch_keys():
            _fallback.remember_stock_kernels(key)
        with _overriding_quietly():
            library = torch.library.Library("aten", "IMPL")
            _overrides.append(library)
            for key in _dispatch_keys():
                _core.torch_override(key)
            if _metal.is_available():
                _metal_drop_in.override(library)


def disable() -> None:
    """Give the operators back to PyTorch. A second call does nothing.

    >>> plica.torch.disable()
    >>> plica.torch.is_enabled()
    False
    """
    with _lock:
        _core.torch_restore()
        while _overrides:
            _overrides.pop()._destroy()


def is_enabled() -> bool:
    """Whether the drop-in is on.

    >>> with plica.torch.enabled():
    ...     plica.torch.is_enabled()
    True
    """
    return bool(_overrides)


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """Turn the drop-in on for a block, and leave it afterwards as it was before.

    >>> with plica.torch.enabled():
    ...     torch.polygamma(2, torch.tensor(float("inf")))
    tensor(-0.)
    """
    was_enabled = is_enabled()
    enable()
    try:
        yield
    finally:
        (enable if was_enabled else disable)()
