"""Puts plica's kernels behind JAX's own primitives. Their derivatives stay JAX's."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive, primitives
from jax.interpreters import mlir

from plica._switch import Switch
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

_stock: dict[tuple[Any, str], Any] = {}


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


def _replace() -> None:
    pairs = [(each, platform) for each in _REPLACEMENTS for platform in PLATFORMS]
    _stock.update({(a.primitive, b): _internals.stock_lowering(a.primitive, b) for a, b in pairs})
    for replacement, platform in pairs:
        stock = _stock[replacement.primitive, platform]
        if replacement.primitive is primitives.polygamma_p:
            mlir.register_lowering(_stock_polygamma, stock, platform)
        rule = functools.partial(_lower, replacement, platform, stock)
        mlir.register_lowering(replacement.primitive, rule, platform)


def _restore() -> None:
    while _stock:
        (primitive, platform), stock = _stock.popitem()
        mlir.register_lowering(primitive, stock, platform)


def _move(_old: int, new: int) -> None:
    (_replace if new else _restore)()
    jax.clear_caches()


_switch = Switch(_move)


def enable() -> None:
    """Put plica behind JAX's lgamma, digamma, polygamma, igamma, igammac and betainc.

    It is for the whole process, and serves the calls where it is faster. A switch clears JAX's
    caches, so functions are compiled again.

    >>> plica.jax.enable()
    >>> print(f"{jax.scipy.special.gammaincc(3.0, 80.0):.6e}")
    5.921717e-32
    >>> plica.jax.disable()
    """
    _switch.set(1)


def disable() -> None:
    """Give the functions back to JAX. A second call does nothing.

    >>> plica.jax.disable()
    >>> plica.jax.is_enabled()
    False
    """
    _switch.set(0)


def is_enabled() -> bool:
    """Whether the drop-in is on.

    >>> with plica.jax.enabled():
    ...     plica.jax.is_enabled()
    True
    """
    return bool(_switch.level)


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """Turn the drop-in on for a block, and leave it afterwards as it was before.

    >>> with plica.jax.enabled():
    ...     float(jax.scipy.special.betainc(2.0, 1.0, 0.5))
    0.25
    """
    with _switch.at_least(1):
        yield
