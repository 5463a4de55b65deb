"""The adapter for JAX's arrays, traced or not."""

import numbers
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from plica._arrays import labels, library, ndarrays
from plica._arrays.adapter import Adapter
from plica._catalogue import ARRAYS, OPERATORS
from plica.jax import _transforms  # noqa: F401 (registers the rules)
from plica.jax._calls import call


def to_host(array: Any) -> Any:
    if isinstance(array, jax.core.Tracer):
        raise TypeError("an argument is being traced by JAX; expected one that has its values")
    return np.asarray(array) if isinstance(array, jax.Array) else array


def _available(dtype: Any, like: Any) -> Any:
    """Without 64 bits, only uint32 holds a sum of uint32."""
    narrow = jax.dtypes.canonicalize_dtype(dtype)
    return (
        like.dtype if narrow != dtype and narrow == np.int32 and like.dtype == np.uint32 else narrow
    )


def _converted(like: Any, name: str, kind: str, value: Any) -> Any:
    if kind == "dtype":
        return value if value is None else _available(value, like)
    if kind == "fill":
        if isinstance(value, jax.core.Tracer):
            raise TypeError("fill is being traced by JAX; expected a Python number")
        # It keys a cache by its text, and NumPy's text is rounded.
        return value.item() if getattr(value, "ndim", None) == 0 else to_host(value)
    if kind not in ARRAYS or value is None or isinstance(value, jax.Array):
        return value
    if kind == "operand" and isinstance(value, numbers.Real):
        return float(value)
    if library.is_sparse(value):
        raise TypeError(f"{name} is sparse; expected a dense array beside JAX's")
    array = ndarrays.as_input(name, value)
    narrow = jax.dtypes.canonicalize_dtype(array.dtype)
    if narrow != array.dtype and narrow.kind in "iu" and (array.astype(narrow) != array).any():
        raise ValueError(f"{name} has values that {narrow} cannot hold; expected jax_enable_x64")
    return jnp.asarray(array)


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    if out is not None:
        raise TypeError("out is given; expected none, because JAX arrays cannot be written to")
    operator = OPERATORS[name]
    if operator.sampler:
        p = operator.named(arguments)
        # jax.random has floats for counts out of trials, and integers for the others.
        default = (float if operator.names[0] == "n" else int) if operator.sampler.counts else None
        dtype = default if p.dtype is None else p.dtype
        dtype = None if dtype is None else jax.dtypes.canonicalize_dtype(dtype)
        arguments = operator.arguments(p, dtype=dtype)
    if operator.kinds[0] in ARRAYS:
        arguments = labels.by_position(operator, arguments)
        return call(
            name, *map(partial(_converted, like), operator.names, operator.kinds, arguments)
        )
    p = operator.named(arguments)
    dtype = jax.dtypes.canonicalize_dtype(p.dtype or np.int64)
    return adopt(call(name, *operator.arguments(p, dtype=dtype)), like)


def adopt(array: Any, like: Any) -> Any:
    is_placed = not isinstance(like, jax.core.Tracer) and len(like.devices()) == 1
    return jax.device_put(array, next(iter(like.devices())) if is_placed else None)


def _next_key(rng: Any, _like: Any) -> Any:
    if rng is None:
        raise TypeError("rng is missing; expected a JAX key, or an integer seed")
    if not np.ndim(rng) and jax.dtypes.issubdtype(rng.dtype, np.integer):
        raise TypeError("rng is an integer array; expected jax.random.key(rng), or a Python int")
    return jax.random.bits(rng, (4,), np.uint32)


ADAPTER = Adapter(
    apply,
    to_host,
    adopt,
    writes=False,
    may_be_traced=lambda x: isinstance(x, jax.core.Tracer),
    next_key=_next_key,
    is_staged=True,
)
