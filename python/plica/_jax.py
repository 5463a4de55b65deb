"""The adapter for JAX arrays. They cannot be written to, so the work goes through NumPy."""

from typing import Any

import jax
import numpy as np

from plica import _numpy

WRITES = False


def to_host(array: Any) -> Any:
    if isinstance(array, jax.core.Tracer):
        raise TypeError(
            "an argument is being traced by JAX; expected an array outside jit, grad and vmap"
        )
    return np.asarray(array) if isinstance(array, jax.Array) else array


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    if out is not None:
        raise TypeError("out is given; expected none, because JAX arrays cannot be written to")
    return adopt(_numpy.run(name, tuple(map(to_host, arguments)), None), like)


def adopt(array: Any, like: Any) -> Any:
    return jax.device_put(array, like.sharding if len(like.devices()) == 1 else None)
