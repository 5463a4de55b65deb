"""The adapter for JAX arrays. They cannot be written to, so the work goes through NumPy."""

from typing import Any

import jax
import numpy as np

from plica import _numpy


def _on_host(x: Any) -> Any:
    if isinstance(x, jax.core.Tracer):
        raise TypeError(
            "an argument is being traced by JAX; expected an array outside jit, grad and vmap"
        )
    return np.asarray(x) if isinstance(x, jax.Array) else x


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    if out is not None:
        raise TypeError("out is given; expected none, because JAX arrays cannot be written to")
    result = _numpy.run(name, tuple(map(_on_host, arguments)), None)
    return jax.device_put(result, like.sharding if len(like.devices()) == 1 else None)
