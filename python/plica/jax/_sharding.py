"""Calls on arrays that are spread over several devices."""

import itertools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.mlir import ir

from plica._catalogue import OPERATORS
from plica._rules import draws, formulas
from plica.jax._abstract import Fixed, abstract_result, listed
from plica.jax._calls import OPS, call

_FACTORS = "ijklmnopqrstuvwxyz"  # Shardy's names for axes


def stand_in(name: str, fixed: Fixed, *arrays: Any) -> list[Any]:
    """Plain operations whose results lie on a mesh as the operator's do."""
    operator, arguments = OPERATORS[name], fixed.filled(arrays)
    result, function = abstract_result(name, arguments), operator.function
    if operator.sampler:
        inputs = [jnp.zeros_like(x) for x in arguments[: operator.arity] if OPS.is_array(x)]
        return [
            sum((x.astype(own.dtype) for x in inputs), jnp.zeros(own.shape, own.dtype))
            for own in listed(result)
        ]
    if isinstance(result, tuple):
        return [x for x, each in zip(arguments, result, strict=False) if each is not None]
    zeros: Any = [jnp.zeros_like(x, result.dtype) if OPS.is_array(x) else 0 for x in arguments]
    if function is None:
        alike = arrays[0].shape == result.shape
        return [zeros[0] if alike else jnp.zeros(result.shape, result.dtype) + zeros[0].sum()]
    p, inputs = operator.named(arguments), operator.named(zeros).inputs
    total: Any = sum(inputs, jnp.zeros((), result.dtype))
    total = total.sum(p.axis) if function.reduces else total
    return [formulas.summed(function, p, total + sum(zeros[len(inputs) :]))]


def _sharded_alike(values: list[Any]) -> list[Any]:
    """The partitioner before Shardy would gather all for the sake of one that was broadcast."""
    if jax.__version_info__ < (0, 7) and not jax.config.jax_use_shardy_partitioner:
        from jax.experimental.shard_alike import shard_alike

        places = [i for i, each in enumerate(values) if OPS.is_array(each)]
        for i, j in itertools.pairwise(places):
            if values[i].shape == values[j].shape:
                values[i], values[j] = shard_alike(values[i], values[j])
    return values


def without_sums(name: str, fixed: Fixed, *arrays: Any) -> list[Any]:
    """The same call with its arrays alike in their leading axes, so that XLA can split those."""
    operator, given = OPERATORS[name], fixed.filled(arrays)
    p, result, function = operator.named(given), abstract_result(name, given), operator.function
    assert function is not None
    factors = {"weight": p.weight} if "weight" in operator.names else {}
    if operator.gives_gradients():
        factors = {"grad": formulas.unsummed(OPS, function, p, p.grad)}
    others = [] if function.has_axis else [p.where, *factors.values()]
    shape = jnp.broadcast_shapes(*(x.shape for x in (*p.inputs, *others) if OPS.is_array(x)))
    outer = formulas.without(shape, p.axis) if function.reduces else shape

    # XLA splits nothing unless one axis stays whole, so each array gets one more.
    def spread(x: Any, to: Any) -> Any:
        return jnp.broadcast_to(x, to)[..., None] if OPS.is_array(x) else x

    count = p.axis % len(shape) if function.has_axis else len(shape)
    arguments = operator.arguments(
        p,
        inputs=[spread(x, shape) for x in p.inputs],
        axis=count if function.has_axis else -1,
        sum_over=None,
        # The polygamma kernels need a workspace for a mask, and that could not be split.
        where=spread(p.where, outer) if function.order is None else None,
        dtype=p.dtype if operator.gives_gradients() else result.dtype,
        **{factor: spread(x, outer) for factor, x in factors.items()},
    )
    found = call(name, *_sharded_alike([*arguments]), batch_axes=count or -1)
    if operator.gives_gradients():
        return [
            OPS.sum_to(x[..., 0], own.shape) for x, own in zip(found, result, strict=True) if own
        ]
    found = found[..., 0] if p.where is None else jnp.where(p.where, found[..., 0], 0)
    return [formulas.summed(function, p, found)]


def with_places(name: str, fixed: Fixed, *arrays: Any) -> list[Any]:
    """The same draws with a key for each element or row, which holds its index in the whole."""
    operator, given = OPERATORS[name], fixed.filled(arrays)
    p, result = operator.named(given), listed(abstract_result(name, given))[0]
    shape, has_axis = result.shape, draws.sampler_of(name).has_axis
    count = p.axis % len(shape) if has_axis else len(shape)
    if not count or math.prod(shape) >> 32 or not any(map(OPS.is_array, p.inputs)):
        return listed(call(name, *given, batch_axes=-1))
    words = np.array([p.seed, 0], np.int64).view(np.uint32) if p.key is None else p.key
    words = jax.lax.bitcast_convert_type(words, np.uint32)
    words = words.reshape(*words.shape[:-1], *(1,) * (count - p.batch_axes), -1)
    words = jnp.pad(words, [(0, 0)] * (words.ndim - 1) + [(0, 4 - words.shape[-1])])
    low = words[..., 2]
    for axis in range(p.batch_axes, count):
        stride = np.uint32(math.prod(shape[axis + 1 :]))
        low = low + jax.lax.broadcasted_iota(np.uint32, shape[:count], axis) * stride
    parts = words[..., 0], words[..., 1], low, words[..., 3] + (low < words[..., 2])
    key = jnp.stack([jnp.broadcast_to(each, shape[:count]) for each in parts], -1)

    def spread(x: Any, is_whole: bool = False) -> Any:
        if not OPS.is_array(x):
            return x
        rest = shape[count:] if is_whole else ((1,) * len(shape) + x.shape)[x.ndim + count :]
        return jnp.broadcast_to(x, (*shape[:count], *rest))[..., None]

    changes = {"inputs": [*map(spread, p.inputs[:-1]), spread(p.inputs[-1], True)], "key": key}
    changes |= {"grad": spread(getattr(p, "grad", None), True), "dtype": result.dtype}
    changes |= {"axis": count, "shape": [], "is_whole_shape": False, "batch_axes": count}
    found = call(name, *_sharded_alike([*operator.arguments(p, **changes)]), batch_axes=count)
    return [each[..., 0] for each in listed(found)]


def partitioning(ctx: Any, count: int) -> dict[str, Any]:
    """All arrays share their first `count` axes. Other axes of one size are one factor."""
    found = {
        "mhlo.frontend_attributes": ir.DictAttr.get(
            {"num_batch_dims": ir.StringAttr.get(str(count))}
        )
    }
    factors: dict[tuple[int, int], int] = {}

    def numbered(aval: Any) -> list[int]:
        return [factors.setdefault(each, len(factors)) for each in enumerate(aval.shape)]

    sides = [list(map(numbered, avals)) for avals in (ctx.avals_in, ctx.avals_out)]
    if jax.config.jax_use_shardy_partitioner and len(factors) <= len(_FACTORS):

        def axes(numbers: list[int]) -> str:
            return f"[{', '.join(_FACTORS[each] for each in numbers)}]"

        mapping = "->".join(f"({', '.join(map(axes, side))})" for side in sides)
        sizes = ", ".join(f"{_FACTORS[each]}={size}" for (_, size), each in factors.items())
        rule = f"#sdy.op_sharding_rule<{mapping} {{{sizes}}}, custom>"
        found["sdy.sharding_rule"] = ir.Attribute.parse(rule)
    return found
