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


def _like(x: Any, result: Any, out: Any) -> Any:
    if out is not None:
        raise TypeError("out is given; expected none, because JAX arrays cannot be written to")
    return jax.device_put(result(), x.sharding if len(x.devices()) == 1 else None)


def apply(name: str, x: Any, arguments: tuple[Any, ...], out: Any) -> Any:
    array = _on_host(x)
    return _like(x, lambda: _numpy.apply(name, array, arguments, None), out)


def indices(name: str, arguments: tuple[int, ...], dtype: Any, like: Any, out: Any) -> Any:
    dtype = dtype or jax.dtypes.canonicalize_dtype(np.int64)
    return _like(like, lambda: _numpy.indices(name, arguments, dtype, None, None), out)


def likelihood(name: str, inputs: tuple[Any, ...], axis: int, out: Any) -> Any:
    arrays = tuple(map(_on_host, inputs))
    like = next(each for each in inputs if isinstance(each, jax.Array))
    return _like(like, lambda: _numpy.likelihood(name, arrays, axis, None), out)
