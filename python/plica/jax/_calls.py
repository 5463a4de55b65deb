"""The one primitive behind all operators, and JAX as the rules of plica/_rules see it."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive

from plica import _core
from plica._catalogue import FUNCTIONS, OPERATORS, SAMPLERS, summed_axes
from plica._rules.array_ops import ArrayOps, sum_to
from plica._window.geometry import window
from plica.jax import _internals
from plica.jax._abstract import AbstractArrays, Fixed, abstract_result

# Its parameters are `name`, `fixed`, and how many leading axes XLA may split: `batch_axes`.
primitive = Primitive("plica")
primitive.multiple_results = True


def call(name: str, *given: Any, batch_axes: int = 0) -> Any:
    operator, library = OPERATORS[name], AbstractArrays()
    arguments = list(operator.filled(given))
    # One array may be two arguments, and need converting as only one of them.
    apart = [
        jax.ShapeDtypeStruct(x.shape, x.dtype) if isinstance(x, jax.Array) else x for x in arguments
    ]
    results = _core.call(library, name, tuple(apart))
    for i, each in enumerate(apart):
        if id(each) in library.conversions:
            arguments[i] = arguments[i].astype(library.conversions[id(each)])
    if operator.arity:
        p = operator.named(arguments)
        if operator.function:
            p = p._replace(sum_over=summed_axes(operator.function, p))
        # JAX holds a Python number as a weak array, which has no say in the dtype either.
        is_weak = [getattr(x, "weak_type", False) and not x.ndim for x in p.inputs]
        if any(is_weak) and (name in FUNCTIONS or name in SAMPLERS):
            numbers = [0.0 if weak else x for x, weak in zip(p.inputs, is_weak, strict=True)]
            p = p._replace(dtype=abstract_result(name, operator.arguments(p, inputs=numbers)).dtype)
        arguments = list(operator.arguments(p))
    fixed = Fixed(arguments)
    arrays = _internals.varying_alike(*fixed.gathered(arguments))
    found = iter(primitive.bind(*arrays, name=name, fixed=fixed, batch_axes=batch_axes))
    if isinstance(results, tuple):
        return tuple(None if each is None else next(found) for each in results)
    return next(found)


def _real_dtype(*dtypes: Any) -> Any:
    return np.float64 if any(each in (np.float64, np.complex128) for each in dtypes) else np.float32


def _slide(x: Any, axis: int, size: int, step: int) -> Any:
    if not x.ndim:
        return x[None][:size]
    rows = jnp.moveaxis(x, axis, -1)
    *others, length = rows.shape
    shape = (*others, (length - size) // step + 1, size)
    if not size:
        return jnp.moveaxis(jnp.zeros(shape, x.dtype), -2, axis % x.ndim)
    flat = rows.reshape(math.prod(others), 1, length)
    windows = OPS.apply("unfold", window((size,), stride=step, layout="patches"), x=flat).reshape(
        shape
    )
    return jnp.moveaxis(windows, -2, axis % x.ndim)


OPS = ArrayOps(
    call=call,
    derivative=call,
    is_array=lambda x: isinstance(x, jax.Array),
    astype=lambda x, dtype: x.astype(dtype),
    real_dtype=_real_dtype,
    is_whole=lambda dtype: not jnp.issubdtype(dtype, jnp.inexact),
    ones=lambda dtype, _: jnp.ones((), dtype),
    broadcast_to=jnp.broadcast_to,
    broadcast_shapes=jnp.broadcast_shapes,
    sum_to=sum_to,
    moveaxis=jnp.moveaxis,
    expand_dims=jnp.expand_dims,
    where=jnp.where,
    log=jnp.log,
    stack=jnp.stack,
    zeros_like=jnp.zeros_like,
    stop_gradient=jax.lax.stop_gradient,
    slide=_slide,
)
