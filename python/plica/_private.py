"""Reaches into a framework, and says so plainly where a release has moved what plica needs."""

import functools
import importlib
from typing import Any


def private(module: str, *paths: str) -> Any:
    """The attribute at the first of these dotted paths that the module has."""
    for path in paths:
        try:
            return functools.reduce(getattr, path.split("."), importlib.import_module(module))
        except (AttributeError, ImportError):
            continue
    framework = importlib.import_module(module.partition(".")[0])
    raise ImportError(
        f"plica needs {module}.{paths[0]}, which {framework.__name__} {framework.__version__} "
        f"lacks; use a newer plica, or an older {framework.__name__}"
    )
