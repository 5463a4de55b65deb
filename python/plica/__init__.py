"""Gamma, triangle and window operators for NumPy, PyTorch and CuPy arrays."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from plica import _core, _gamma, _likelihood, _threads, _tiles, _triangle, _window, metal
from plica._gamma import *  # noqa: F403
from plica._likelihood import *  # noqa: F403
from plica._threads import *  # noqa: F403
from plica._tiles import *  # noqa: F403
from plica._triangle import *  # noqa: F403
from plica._window import *  # noqa: F403

if not TYPE_CHECKING:  # a type checker follows the stars
    __all__ = ["metal"]
    for _module in (_gamma, _likelihood, _threads, _tiles, _triangle, _window):
        __all__ += _module.__all__

__version__: str = _core.version()

_core.instruction_set()  # refuses a bad PLICA_CPU now, not in the middle of a run


def __getattr__(name: str) -> ModuleType:
    # plica.torch imports PyTorch, so it waits until it is asked for.
    if name == "torch":
        return importlib.import_module("plica.torch")
    raise AttributeError(f"module 'plica' has no attribute {name!r}")
