"""Calls on arrays that are spread over several devices."""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.mlir import ir

from plica._catalogue import OPERATORS, Function
from plica._rules import formulas
from plica.jax._abstract import Fixed, abstract_result
from plica.jax._calls import OPS, call

_FACTORS = "ijklmnopqrstuvwxyz"  # Shardy's names for axes


def stand_in(name: str, fixed: Fixed, *arrays: Any) -> list[Any]:
    """Plain operations whose results lie on a mesh as the operator's do."""
    operator, arguments = OPERATORS[name], fixed.filled(arrays)
    result, function = abstract_result(name, arguments), operator.function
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


def without_sums(name: str, function: Function, fixed: Fixed, *arrays: Any) -> list[Any]:
    """The same call with its arrays alike in their leading axes, so that XLA can split those."""
    operator, given = OPERATORS[name], fixed.filled(arrays)
    p, result = operator.named(given), abstract_result(name, given)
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


def partitioning(ctx: Any, count: int) -> dict[str, Any]:
    found = {
        "mhlo.frontend_attributes": ir.DictAttr.get(
            {"num_batch_dims": ir.StringAttr.get(str(count))}
        )
    }
    shape = max((each.shape for each in ctx.avals_in), key=len)
    if jax.config.jax_use_shardy_partitioner and len(shape) <= len(_FACTORS):

        def axes(aval: Any) -> str:
            own = (
                formulas.without(_FACTORS[: len(shape)], count)
                if aval.ndim < len(shape)
                else _FACTORS
            )
            return f"[{', '.join(own[: aval.ndim])}]"

        sides = (f"({', '.join(map(axes, avals))})" for avals in (ctx.avals_in, ctx.avals_out))
        sizes = ", ".join(f"{factor}={size}" for factor, size in zip(_FACTORS, shape, strict=False))
        rule = f"#sdy.op_sharding_rule<{'->'.join(sides)} {{{sizes}}}, custom>"
        found["sdy.sharding_rule"] = ir.Attribute.parse(rule)
    return found
