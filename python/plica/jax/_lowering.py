"""The primitive's way into a compiled program: one call of XLA's foreign interface."""

import functools
import math
from typing import Any

import jax
import numpy as np
from jax.interpreters import mlir

from plica import _core
from plica._arrays import ndarrays
from plica._catalogue import OPERATORS, is_only_on_cpu
from plica.jax import _internals, _sharding
from plica.jax._abstract import AbstractArrays, Fixed, abstract_result, listed
from plica.jax._calls import primitive

PLATFORMS = ("cpu", "cuda") if _core.built_with_cuda() else ("cpu",)
_TARGET = "plica_v1"  # its settings change only with its number


def types_of(*avals: Any, name: str, fixed: Fixed, **_: Any) -> Any:
    if any(not each.sharding.mesh.empty for each in avals):
        return jax.make_jaxpr(functools.partial(_sharding.stand_in, name, fixed))(*avals).out_avals
    results = listed(abstract_result(name, fixed.filled(avals)))
    return [jax.core.ShapedArray(each.shape, each.dtype) for each in results]


@functools.lru_cache(4096)
def _compiled(**parameters: Any) -> Any:
    return jax.jit(functools.partial(primitive.bind, **parameters))


def _eagerly(*arrays: Any, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return _compiled(**parameters)(*arrays)


def _lower(
    platform: str, ctx: Any, *operands: Any, name: str, fixed: Fixed, batch_axes: int
) -> Any:
    operator = OPERATORS[name]
    if platform == "cuda" and is_only_on_cpu(operator, operator.named(fixed.filled(operands))):
        rule = mlir.lower_fun(_through_the_host, multiple_results=True)
        return rule(ctx, *operands, name=name, fixed=fixed)
    is_shared = getattr(ctx.module_context.axis_context, "num_devices", 1) > 1
    if (
        operator.arity
        and is_shared
        and not batch_axes
        and ctx.avals_out[0].size + math.prod(each.size for each in ctx.avals_in) > 2
    ):
        split = _sharding.with_places if operator.sampler else _sharding.without_sums
        plain = functools.partial(split, name, fixed)
        return mlir.lower_fun(plain, multiple_results=True)(ctx, *operands)
    library = AbstractArrays(_core.DeviceKind[platform])
    settings, size = _core.xla_settings(library, name, fixed.filled(ctx.avals_in))
    workspace = [jax.core.ShapedArray((size,), np.uint8)] if size else []
    extra = _sharding.partitioning(ctx, batch_axes) if batch_axes > 0 and not size else None
    rule = jax.ffi.ffi_lowering(_TARGET, extra_attributes=extra)
    with_workspace = ctx.replace(avals_out=[*ctx.avals_out, *workspace])
    results = rule(with_workspace, *operands, name=name, settings=np.array(settings, np.int64))
    return results[: len(ctx.avals_out)]


def _through_the_host(*arrays: Any, name: str, fixed: Fixed, **_: Any) -> Any:
    """For a device that has no kernel for the call."""
    types = listed(abstract_result(name, fixed.filled(arrays)))

    def run(*given: Any) -> list[Any]:
        results = listed(ndarrays.run(name, fixed.filled(map(np.asarray, given)), None))
        return [np.asarray(x, own.dtype) for x, own in zip(results, types, strict=True)]

    return jax.pure_callback(run, types, *arrays)


_internals.check_handler(_core.xla_handler(_core.DeviceKind.cpu))
primitive.def_abstract_eval(types_of)
primitive.def_impl(_eagerly)
mlir.register_lowering(primitive, mlir.lower_fun(_through_the_host, multiple_results=True))
for _platform in PLATFORMS:
    _handler = _core.xla_handler(_core.DeviceKind[_platform])
    jax.ffi.register_ffi_target(_TARGET, _handler, {"cuda": "CUDA"}.get(_platform, _platform))
    mlir.register_lowering(primitive, functools.partial(_lower, _platform), _platform)
jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)
