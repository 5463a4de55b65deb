"""Gamma, triangle and window operators for NumPy, PyTorch, JAX and CuPy arrays."""

import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from plica import _core, _frameworks, metal  # noqa: F401 (_frameworks registers itself)
from plica._gamma.cumulative import *  # noqa: F403
from plica._gamma.incomplete import *  # noqa: F403
from plica._gamma.likelihoods import *  # noqa: F403
from plica._gamma.samplers import *  # noqa: F403
from plica._gamma.special import *  # noqa: F403
from plica._threads import *  # noqa: F403
from plica._triangle.band import *  # noqa: F403
from plica._triangle.packing import *  # noqa: F403
from plica._triangle.segsum import *  # noqa: F403
from plica._window.folding import *  # noqa: F403
from plica._window.local_filter import *  # noqa: F403
from plica._window.tiles import *  # noqa: F403

if not TYPE_CHECKING:  # a type checker follows the stars
    __all__ = ["get_include", "metal"]
    __all__ += [
        name
        for name, each in globals().items()
        if getattr(each, "__module__", "").startswith("plica._")
    ]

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
