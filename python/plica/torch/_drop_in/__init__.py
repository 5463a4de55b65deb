"""Turns the drop-in on and off."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from functools import partial

import torch

from plica import _core
from plica._switch import Switch
from plica.torch import _internals, _metal
from plica.torch._drop_in import compiler, devices, distributions, fallback, metal, pyro, samplers

_KERNELS, _DISTRIBUTIONS, _SAMPLERS = 1, 2, 4
_PATCHES = (
    (_DISTRIBUTIONS, distributions.PATCHES),
    (_DISTRIBUTIONS, pyro.PATCHES),
    (_SAMPLERS, samplers.PATCHES),
)
_overrides: list[torch.library.Library] = []


def _dispatch_keys() -> list[str]:
    return ["CPU", "CUDA"] if devices.HAS_CUDA_KERNELS and torch.version.cuda else ["CPU"]


@contextlib.contextmanager
def _overriding_quietly() -> Iterator[None]:
    """PyTorch warns of the first override in a process, and from C++ that cannot be filtered.

    So the first one is made here, from Python, of an operator that nothing calls.
    """
    always = torch.is_warn_always_enabled()
    torch.set_warn_always(False)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            first = torch.library.Library("plica_unused", "FRAGMENT")
            first.define("nothing() -> ()")
            for _ in range(2):
                first.impl("nothing", lambda: None, "CPU", allow_override=True)
            _internals.unregister(first)
            yield
    finally:
        torch.set_warn_always(always)


def _warn_at_first_use(library: torch.library.Library, key: str) -> None:
    fallback.remember_stock_kernels(key)
    for overload in fallback.OVERLOADS:
        library.impl(overload, partial(fallback.serve_by_stock, overload), key, allow_override=True)


def _register() -> None:
    for key in _dispatch_keys():
        fallback.remember_stock_kernels(key)
    with _overriding_quietly():
        library = torch.library.Library("aten", "IMPL")
        _overrides.append(library)
        for key in _dispatch_keys():
            _core.torch_override(key)
        if "CUDA" not in _dispatch_keys() and torch.backends.cuda.is_built():
            _warn_at_first_use(library, "CUDA")
        if _metal.is_available():
            metal.override(library)


def _unregister() -> None:
    _core.torch_restore()
    while _overrides:
        _internals.unregister(_overrides.pop())


def _switch_kernels(on: bool) -> None:
    """The dispatcher frees a kernel that another thread may be running. So with other threads
    about, the kernels stay registered, and pass each call on.
    """
    compiler.switch(on)
    if on and not _overrides:
        _register()
    fallback.is_on = on
    _core.torch_serve(on)
    if not on and len(sys._current_frames()) == 1:
        _unregister()


def _move(old: int, new: int) -> None:
    if (old ^ new) & _KERNELS:
        _switch_kernels(bool(new & _KERNELS))
    for part, patches in _PATCHES:
        if (old ^ new) & part:
            (patches.apply if new & part else patches.undo)()


def _parts(distributions: bool, samplers: bool) -> int:
    return _KERNELS | (_DISTRIBUTIONS | _SAMPLERS * bool(samplers)) * bool(distributions)


_switch = Switch(_move)


def enable(*, distributions: bool = False, samplers: bool = True) -> None:
    """Put plica behind PyTorch's gamma, triangle and window operators, in the whole process.

    With `distributions`, also behind torch.distributions and Pyro's. A seed then gives other draws,
    unless `samplers` is false. Other threads may run meanwhile. It turns nothing off.

    >>> plica.torch.enable()
    >>> torch.polygamma(1, torch.tensor(-4.0))
    tensor(inf)
    >>> plica.torch.disable()
    """
    _switch.add(_parts(distributions, samplers))


def disable() -> None:
    """Give the operators and the distributions back to PyTorch. A second call does nothing.

    >>> plica.torch.disable()
    >>> plica.torch.is_enabled()
    False
    """
    _switch.set(0)


def is_enabled() -> bool:
    """Whether the drop-in is on.

    >>> with plica.torch.enabled():
    ...     plica.torch.is_enabled()
    True
    """
    return bool(_switch.parts)


@contextlib.contextmanager
def enabled(*, distributions: bool = False, samplers: bool = True) -> Iterator[None]:
    """Turn the drop-in on for a block, and leave it afterwards as it was before.

    Where the blocks of several threads overlap, it stays on until the last of them ends.

    >>> with plica.torch.enabled():
    ...     torch.polygamma(2, torch.tensor(float("inf")))
    tensor(-0.)
    """
    with _switch.including(_parts(distributions, samplers)):
        yield
