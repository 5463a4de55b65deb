"""The primitive's types, and its way into a compiled program: one call of XLA's foreign interface."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.mlir import ir
from jax.interpreters import mlir

from plica import _core, _numpy
from plica._catalogue import OPERATORS, Function
from plica._rules import functions
from plica.jax._calls import KIT, call, primitive
from plica.jax._outlines import Fixed, Outlines, listed, outline

PLATFORMS = ("cpu", "cuda") if _core.built_with_cuda() else ("cpu",)
_TARGET = "plica_v1"  # its settings change only with its number
_FACTORS = "ijklmnopqrstuvwxyz"  # Shardy's names for axes


def _stand_in(name: str, fixed: Fixed, *arrays: Any) -> list[Any]:
    """Plain operations whose results lie on a mesh as the operator's do."""
    operator, arguments = OPERATORS[name], fixed.filled(arrays)
    result, function = outline(name, arguments), operator.function
    if isinstance(result, tuple):
        return [x for x, each in zip(arguments, result, strict=False) if each is not None]
    zeros = [jnp.zeros_like(x, result.dtype) if KIT.is_array(x) else 0 for x in arguments]
    if function is None:
        alike = arrays[0].shape == result.shape
        return [zeros[0] if alike else jnp.zeros(result.shape, result.dtype) + zeros[0].sum()]
    total: Any = sum(zeros[: function.arity], jnp.zeros((), result.dtype))
    total = total.sum(arguments[function.arity]) if function.reduces else total
    return [functions.summed(function, arguments, total + sum(zeros[function.arity :]))]


def types_of(*avals: Any, name: str, fixed: Fixed, **_: Any) -> Any:
    if any(not each.sharding.mesh.empty for each in avals):
        return jax.make_jaxpr(functools.partial(_stand_in, name, fixed))(*avals).out_avals
    results = listed(outline(name, fixed.filled(avals)))
    return [jax.core.ShapedArray(each.shape, each.dtype) for each in results]


@functools.lru_cache(4096)
def _compiled(**parameters: Any) -> Any:
    return jax.jit(functools.partial(primitive.bind, **parameters))


def _eagerly(*arrays: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return _compiled(**parameters)(*arrays)


def _without_sums(name: str, function: Function, fixed: Fixed, *arrays: Any) -> list[Any]:
    """The same call with all its arrays alike in their leading axes, so that XLA can split those."""
    given = fixed.filled(arrays)
    inputs, (axis, _, where, dtype, *rest) = given[: function.arity], given[function.arity :]
    result = outline(name, given)
    if isinstance(result, tuple):
        rest[0] = functions.unsummed(KIT, function, given, rest[0])
    others = [] if function.has_axis else [where, *rest[:1]]
    shape = jnp.broadcast_shapes(*(x.shape for x in (*inputs, *others) if KIT.is_array(x)))
    outer = functions.without(shape, axis) if function.reduces else shape

    # XLA splits nothing unless one axis stays whole, so each array gets one more.
    def spread(x: Any, to: Any) -> Any:
        return jnp.broadcast_to(x, to)[..., None] if KIT.is_array(x) else x

    # The polygamma kernels need a workspace for a mask, and that could not be split.
    mask = spread(where, outer) if function.order is None else None
    dtype = dtype if isinstance(result, tuple) else result.dtype
    count = axis % len(shape) if function.has_axis else len(shape)
    settings = count if function.has_axis else axis, None, mask, dtype
    arguments = *(spread(x, shape) for x in inputs), *settings
    found = call(name, *arguments, *(spread(x, outer) for x in rest), batch_axes=count or -1)
    if isinstance(result, tuple):
        return [
            KIT.sum_to(x[..., 0], own.shape) for x, own in zip(found, result, strict=True) if own
        ]
    found = found[..., 0] if where is None else jnp.where(where, found[..., 0], 0)
    return [functions.summed(function, given, found)]


def _partitioning(ctx: Any, count: int) -> dict[str, Any]:
    found = {"mhlo.frontend_attributes": mlir.ir_attribute({"num_batch_dims": str(count)})}
    shape = max((each.shape for each in ctx.avals_in), key=len)
    if jax.config.jax_use_shardy_partitioner and len(shape) <= len(_FACTORS):

        def axes(aval: Any) -> str:
            own = (
                functions.without(_FACTORS[: len(shape)], count)
                if aval.ndim < len(shape)
                else _FACTORS
            )
            return f"[{', '.join(own[: aval.ndim])}]"

        sides = (f"({', '.join(map(axes, avals))})" for avals in (ctx.avals_in, ctx.avals_out))
        sizes = ", ".join(f"{factor}={size}" for factor, size in zip(_FACTORS, shape, strict=False))
        rule = f"#sdy.op_sharding_rule<{'->'.join(sides)} {{{sizes}}}, custom>"
        found["sdy.sharding_rule"] = ir.Attribute.parse(rule)
    return found


def _lower(
    platform: str, ctx: Any, *operands: Any, name: str, fixed: Fixed, batch_axes: int
) -> Any:
    function = OPERATORS[name].function
    is_shared = getattr(ctx.module_context.axis_context, "num_devices", 1) > 1
    if (
        function
        and is_shared
        and not batch_axes
        and math.prod(each.size for each in ctx.avals_in) > 1
    ):
        plain = functools.partial(_without_sums, name, function, fixed)
        return mlir.lower_fun(plain, multiple_results=True)(ctx, *operands)
    library = Outlines(_core.DeviceKind[platform])
    settings, size = _core.xla_settings(library, name, fixed.filled(ctx.avals_in))
    workspace = [jax.core.ShapedArray((size,), np.uint8)] if size else []
    extra = _partitioning(ctx, batch_axes) if batch_axes > 0 else None
    rule = jax.ffi.ffi_lowering(_TARGET, extra_attributes=extra)
    with_workspace = ctx.replace(avals_out=[*ctx.avals_out, *workspace])
    results = rule(with_workspace, *operands, name=name, settings=np.array(settings, np.int64))
    return results[: len(ctx.avals_out)]


def _through_the_host(*arrays: Any, name: str, fixed: Fixed, **_: Any) -> Any:
    """For a device that this build has no kernels for."""
    types = listed(outline(name, fixed.filled(arrays)))

    def run(*given: Any) -> list[Any]:
        results = listed(_numpy.run(name, fixed.filled(map(np.asarray, given)), None))
        return [np.asarray(x, own.dtype) for x, own in zip(results, types, strict=True)]

    return jax.pure_callback(run, types, *arrays)


primitive.def_abstract_eval(types_of)
primitive.def_impl(_eagerly)
mlir.register_lowering(primitive, mlir.lower_fun(_through_the_host, multiple_results=True))
for _platform in PLATFORMS:
    _handler = _core.xla_handler(_core.DeviceKind[_platform])
    jax.ffi.register_ffi_target(_TARGET, _handler, {"cuda": "CUDA"}.get(_platform, _platform))
    mlir.register_lowering(primitive, functools.partial(_lower, _platform), _platform)
jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)
