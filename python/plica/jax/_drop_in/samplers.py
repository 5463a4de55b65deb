"""Puts plica's sampler behind jax.random.gamma, and so behind beta, dirichlet, t and the others."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive, primitives
from jax.interpreters import ad, batching, mlir

from plica._patches import Patches
from plica.jax import _internals
from plica.jax._calls import OPS
from plica.jax._lowering import PLATFORMS

_gamma = primitives.random_gamma_p
_stock_jvp = ad.primitive_jvps[_gamma]

# A draw's derivative by its shape. What a program does with it is settled when it is lowered.
_slope = Primitive("plica_gamma_slope")


def _ours(key: Any, a: Any, *, log_space: bool, is_slope: bool) -> Any:
    """The key's axes are the first ones of `a`."""
    words = functools.partial(jax.random.bits, shape=(4,), dtype=np.uint32)
    for _ in key.shape:
        words = jax.vmap(words)
    name = "log_gamma_sample" if log_space else "gamma_sample"
    given = {"inputs": (a, 1.0), "shape": [], "seed": 0, "key": words(key), "batch_axes": key.ndim}
    if is_slope:
        given |= {"grad": jnp.ones((), a.dtype), "wanted": 1}
        return OPS.apply(f"_{name}_gradients", **given)[0].astype(a.dtype)
    return jnp.where(a == 0, -np.inf if log_space else 0, OPS.apply(name, **given, dtype=a.dtype))


def _stock_slope(key: Any, a: Any, *, log_space: bool) -> Any:
    still = ad.Zero(jax.typeof(key).to_tangent_aval())
    return _stock_jvp((key, a), (still, jnp.ones_like(a)), log_space=log_space)[1]


def _lower(stock: Any, is_slope: bool, ctx: Any, *operands: Any, log_space: bool) -> Any:
    a = ctx.avals_in[1]
    is_fixed = all(isinstance(size, int) for size in a.shape)
    if _internals.is_exporting(ctx) or a.dtype.itemsize == 1 or not is_fixed:
        return stock(ctx, *operands, log_space=log_space)
    ours = mlir.lower_fun(functools.partial(_ours, is_slope=is_slope), multiple_results=False)
    return ours(ctx, *operands, log_space=log_space)


def _jvp(primals: Any, tangents: Any, **options: Any) -> Any:
    return _gamma.bind(*primals, **options), tangents[1] * _slope.bind(*primals, **options)


def _slope_jvp(primals: Any, tangents: Any, **options: Any) -> Any:
    stock = functools.partial(_stock_slope, primals[0], **options)
    return _slope.bind(*primals, **options), jax.jvp(stock, primals[1:], tangents[1:])[1]


def _slope_batched(arrays: Any, axes: Any, **options: Any) -> Any:
    count = next(x.shape[axis] for x, axis in zip(arrays, axes, strict=True) if axis is not None)
    leading = (
        jnp.broadcast_to(x, (count, *x.shape)) if axis is None else jnp.moveaxis(x, axis, 0)
        for x, axis in zip(arrays, axes, strict=True)
    )
    return _slope.bind(*leading, **options), 0


def _eagerly(primitive: Any) -> Any:
    def run(*arrays: Any, log_space: bool) -> Any:
        with jax.disable_jit(False):
            return compiled(*arrays, log_space=log_space)

    compiled = jax.jit(primitive.bind, static_argnames="log_space")
    return run


_by_stock = mlir.lower_fun(_stock_slope, multiple_results=False)
_slope.def_abstract_eval(lambda _key, a, **_: a)
_slope.def_impl(_eagerly(_slope))
ad.primitive_jvps[_slope] = _slope_jvp
batching.primitive_batchers[_slope] = _slope_batched
mlir.register_lowering(_slope, _by_stock)


def _patch(patches: Patches) -> None:
    for platform in PLATFORMS:
        stock = _internals.stock_lowering(_gamma, platform)
        for primitive, own in (_gamma, stock), (_slope, _by_stock):
            register = functools.partial(mlir.register_lowering, primitive, platform=platform)
            patches.on_undo(functools.partial(register, own))
            register(functools.partial(_lower, own, primitive is _slope))
    patches.replace(_gamma, "impl", _eagerly(_gamma))
    patches.on_undo(functools.partial(ad.primitive_jvps.update, {_gamma: _stock_jvp}))
    ad.primitive_jvps[_gamma] = _jvp


PATCHES = Patches(_patch)
