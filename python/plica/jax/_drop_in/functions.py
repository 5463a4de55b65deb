"""Puts plica's kernels behind JAX's own primitives. Derivatives stay JAX's, if it has them."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive, primitives
from jax.interpreters import ad, mlir

from plica._patches import Patches
from plica.jax import _internals, _transforms  # noqa: F401 (registers the rules)
from plica.jax._calls import OPS
from plica.jax._lowering import PLATFORMS

# JAX holds polygamma's order as an array. These orders have a branch, and a constant picks one.
_ORDERS = 9
_stock_polygamma = Primitive("stock_polygamma")
_stock_polygamma.def_abstract_eval(lambda _, x: x)


def _named(name: str) -> Callable[..., Any]:
    return lambda *arrays: OPS.apply(name, inputs=arrays)


def _by_shape(a: Any, x: Any) -> Any:
    dtype = jnp.result_type(a)
    return OPS.apply(
        "_gammainc_derivative",
        inputs=(a, x),
        dtype=dtype,
        weight=jnp.ones((), dtype),
        orders=[1, 0],
    )


def _polygamma(orders: Any, x: Any) -> Any:
    first = orders.ravel()[0]
    is_one = (orders == first).all() & (first >= 0) & (first < _ORDERS) & (first % 1 == 0)
    x = jnp.broadcast_to(x, jnp.broadcast_shapes(orders.shape, x.shape))
    branches = [lambda x, n=n: OPS.apply("polygamma", inputs=[x], n=n) for n in range(_ORDERS)]
    branches.append(functools.partial(_stock_polygamma.bind, orders))
    return lax.switch(jnp.where(is_one, first, _ORDERS).astype(int), branches, x)


class _Replacement(NamedTuple):
    primitive: Any
    ours: Callable[..., Any]
    # Below this many elements a call costs more than it saves: on the CPU, and on a GPU.
    least: tuple[int, int] = (1, 1)
    # On a GPU and in float32, XLA's fused code costs less than the passes that a call would add.
    is_cheap: bool = False


_REPLACEMENTS = (
    _Replacement(primitives.lgamma_p, _named("lgamma"), (4096, 2**20), True),
    _Replacement(primitives.digamma_p, _named("digamma"), (4096, 2**20), True),
    _Replacement(primitives.polygamma_p, _polygamma, (512, 2**20)),
    _Replacement(primitives.igamma_p, _named("gammainc")),
    _Replacement(primitives.igammac_p, _named("gammaincc")),
    _Replacement(primitives.igamma_grad_a_p, _by_shape),
    _Replacement(primitives.regularized_incomplete_beta_p, _named("betainc")),
)


def _pays(replacement: _Replacement, platform: str, result: Any) -> bool:
    if result.dtype.itemsize == 1 or not all(isinstance(size, int) for size in result.shape):
        return False
    if platform == "cuda" and replacement.is_cheap and result.dtype.itemsize < 8:
        return False
    return bool(result.size >= replacement.least[platform == "cuda"])


def _lower(replacement: _Replacement, platform: str, stock: Any, ctx: Any, *operands: Any) -> Any:
    if _internals.is_exporting(ctx) or not _pays(replacement, platform, ctx.avals_out[0]):
        return stock(ctx, *operands)
    return mlir.lower_fun(replacement.ours, multiple_results=False)(ctx, *operands)


def _betainc_jvp(stock: Any, primals: Any, tangents: Any) -> Any:
    """JAX has the derivative by x alone."""
    still = [ad.Zero(jax.typeof(each).to_tangent_aval()) for each in primals[:2]]
    value, change = stock(primals, (*still, tangents[2]))
    if all(type(each) is ad.Zero for each in tangents[:2]):
        return value, change
    moving = [ad.instantiate_zeros(each) for each in tangents[:2]]
    by_shapes = jax.jvp(
        lambda a, b: OPS.apply("betainc", inputs=(a, b, primals[2])),
        primals[:2],
        type(primals)(moving),
    )[1]
    return value, by_shapes if type(change) is ad.Zero else by_shapes + change


def _patch(patches: Patches) -> None:
    betainc = primitives.regularized_incomplete_beta_p
    patches.on_undo(
        functools.partial(ad.primitive_jvps.update, {betainc: ad.primitive_jvps[betainc]})
    )
    ad.primitive_jvps[betainc] = functools.partial(_betainc_jvp, ad.primitive_jvps[betainc])
    for replacement, platform in itertools.product(_REPLACEMENTS, PLATFORMS):
        stock = _internals.stock_lowering(replacement.primitive, platform)
        if replacement.primitive is primitives.polygamma_p:
            mlir.register_lowering(_stock_polygamma, stock, platform)
        register = functools.partial(
            mlir.register_lowering, replacement.primitive, platform=platform
        )
        patches.on_undo(functools.partial(register, stock))
        register(functools.partial(_lower, replacement, platform, stock))


PATCHES = Patches(_patch)
