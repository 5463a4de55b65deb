"""Turns the drop-in on and off."""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch

from plica import _core
from plica.torch import _compiler, _distributions, _fallback, _internals, _metal, _metal_drop_in


@dataclass(eq=False)
class _Block:
    """An open `with enabled()`, and what to go back to."""

    kernels: bool
    distributions: bool


_lock = threading.RLock()
_overrides: list[torch.library.Library] = []
_blocks: list[_Block] = []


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
            _internals.unregister(first)
            yield
    finally:
        torch.set_warn_always(always)


def _warn_at_first_use(library: torch.library.Library, key: str) -> None:
    _fallback.remember_stock_kernels(key)
    for overload in _fallback.OVERLOADS:
        library.impl(overload, partial(_fallback.call_stock, overload), key, allow_override=True)


def _switch(kernels: bool, distributions: bool) -> None:
    if kernels and not _overrides:
        _compiler.switch(True)
        for key in _dispatch_keys():
            _fallback.remember_stock_kernels(key)
        with _overriding_quietly():
            library = torch.library.Library("aten", "IMPL")
            _overrides.append(library)
            for key in _dispatch_keys():
                _core.torch_override(key)
            if "CUDA" not in _dispatch_keys() and torch.backends.cuda.is_built():
                _warn_at_first_use(library, "CUDA")
            if _metal.is_available():
                _metal_drop_in.override(library)
    elif _overrides and not kernels:
        _compiler.switch(False)
        _core.torch_restore()
        _internals.unregister(_overrides.pop())
    if distributions != _distributions.is_on():
        (_distributions.turn_on if distributions else _distributions.turn_off)()


def enable(*, distributions: bool = False) -> None:
    """Put plica behind PyTorch's gamma, triangle and window operators, in the whole process.

    With `distributions`, also behind the likelihoods, CDFs and quantiles of torch.distributions.
    Call it while no other thread is running those operators. It turns nothing off.

    >>> plica.torch.enable()
    >>> torch.polygamma(1, torch.tensor(-4.0))
    tensor(inf)
    >>> plica.torch.disable()
    """
    with _lock:
        _switch(True, distributions or _distributions.is_on())


def disable() -> None:
    """Give the operators and the distributions back to PyTorch. A second call does nothing.

    >>> plica.torch.disable()
    >>> plica.torch.is_enabled()
    False
    """
    with _lock:
        _switch(False, False)


def is_enabled() -> bool:
    """Whether the drop-in is on.

    >>> with plica.torch.enabled():
    ...     plica.torch.is_enabled()
    True
    """
    return bool(_overrides)


@contextlib.contextmanager
def enabled(*, distributions: bool = False) -> Iterator[None]:
    """Turn the drop-in on for a block, and leave it afterwards as it was before.

    Where the blocks of several threads overlap, it stays on until the last of them ends.

    >>> with plica.torch.enabled():
    ...     torch.polygamma(2, torch.tensor(float("inf")))
    tensor(-0.)
    """
    with _lock:
        block = _Block(is_enabled(), _distributions.is_on())
        enable(distributions=distributions)
        _blocks.append(block)
    try:
        yield
    finally:
        with _lock:
            place = _blocks.index(block)
            if place + 1 < len(_blocks):
                _blocks[place + 1].kernels = block.kernels
                _blocks[place + 1].distributions = block.distributions
            else:
                _switch(block.kernels, block.distributions)
            del _blocks[place]
