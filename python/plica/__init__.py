"""Gamma, triangle and window operators for NumPy, PyTorch, JAX and CuPy arrays."""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from plica import (
    _core,
    _gamma,
    _incomplete,
    _likelihood,
    _threads,
    _tiles,
    _triangle,
    _window,
    metal,
)
from plica._gamma import *  # noqa: F403
from plica._incomplete import *  # noqa: F403
from plica._likelihood import *  # noqa: F403
from plica._threads import *  # noqa: F403
from plica._tiles import *  # noqa: F403
from plica._triangle import *  # noqa: F403
from plica._window import *  # noqa: F403

if not TYPE_CHECKING:  # a type checker follows the stars
    __all__ = ["get_include", "metal"]
    for _module in (_gamma, _incomplete, _likelihood, _threads, _tiles, _triangle, _window):
        __all__ += _module.__all__

__version__: str = _core.version()

_core.instruction_set()  # refuses a bad PLICA_CPU now, not in the middle of a run


def get_include() -> str:
    """The folder that holds <plica/math.h>, for a compiler's include path.

    >>> import os
    >>> os.path.isfile(plica.get_include() + "/plica/math.h")
    True
    """
    return os.path.join(os.path.dirname(__file__), "include")


def __getattr__(name: str) -> ModuleType:
    # These import their frameworks, so they wait until they are asked for.
    if name in ("jax", "torch"):
        return importlib.import_module(f"plica.{name}")
    raise AttributeError(f"module 'plica' has no attribute {name!r}")
