"""The adapter for MLX's arrays. They go through the CPU kernels, and have first gradients."""

from collections.abc import Callable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from plica._arrays import array_api, ndarrays
from plica._arrays.adapter import Adapter
from plica._arrays.array_api import adopt, to_host
from plica._catalogue import OPERATORS, Operator
from plica._rules import draws, formulas, linear
from plica._rules.array_ops import ArrayOps, sum_to


def _slide(x: Any, axis: int, size: int, step: int) -> Any:
    if not x.ndim:
        return x[None][:size]
    windows = np.lib.stride_tricks.sliding_window_view(x, size, axis)
    return windows[(slice(None),) * (axis % x.ndim) + (slice(None, None, step),)]


def _call(name: str, *arguments: Any) -> Any:
    return ndarrays.run(name, arguments, None)


_NUMPY = ArrayOps(
    call=_call,
    derivative=_call,
    is_array=lambda x: isinstance(x, np.ndarray),
    astype=lambda x, dtype: x.astype(dtype),
    real_dtype=lambda *dtypes: np.float64 if np.float64 in dtypes else np.float32,
    is_whole=lambda dtype: dtype.kind in "biu",
    ones=lambda dtype, _: np.ones((), dtype),
    broadcast_to=np.broadcast_to,
    broadcast_shapes=np.broadcast_shapes,
    sum_to=sum_to,
    moveaxis=np.moveaxis,
    expand_dims=np.expand_dims,
    where=np.where,
    log=np.log,
    stack=np.stack,
    zeros_like=np.zeros_like,
    stop_gradient=lambda x: x,
    slide=_slide,
)


def _refusal(what: str) -> Callable[..., Any]:
    def refuse(*_: Any) -> Any:
        raise NotImplementedError(f"plica gives MLX no {what}")

    return refuse


def without_derivatives(what: str, value: Any, *sources: Any) -> Any:
    """`value`, which raises if MLX differentiates it by one of the arrays that it was made of."""
    tied = mx.custom_function(lambda *_: value)
    tied.vjp(_refusal(what))
    tied.jvp(_refusal(what))
    return tied(*(each for each in sources if isinstance(each, mx.array)), mx.array(0))


def _gradients(operator: Operator, arguments: Sequence[Any], grad: Any, wanted: list[int]) -> Any:
    """By the place of each argument. All arrays are NumPy's."""
    function, p = operator.function, operator.named(arguments)
    if operator.sampler:
        needed = [i in wanted for i in range(operator.arity)]
        return draws.gradients(_NUMPY, operator.sampler, p, grad, needed)
    if function is None:
        shapes = {i: (operator.names[i], grad, arguments[i].shape) for i in wanted}
        return {i: linear.gradient(_NUMPY, operator.name, *each, p) for i, each in shapes.items()}
    found = formulas.gradients(
        _NUMPY, function, p, grad, [i in wanted for i in range(function.arity)]
    )
    return {i: sum_to(found[i], arguments[i].shape) for i in wanted}


def _on_host(name: str, kind: str, value: Any, like: Any) -> Any:
    if kind == "dtype":
        return array_api.numpy_dtype(value, like)
    return ndarrays.converted(name, kind, value)


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    operator = OPERATORS[name]
    own = [i for i, each in enumerate(arguments) if isinstance(each, mx.array)]
    if isinstance(out, mx.array):
        sources = [mx.array(each) for each in (out, *(arguments[i] for i in own))]
        array_api.apply(name, arguments, out, like)
        out[...] = without_derivatives("derivative through out=", mx.array(out), *sources)
        return out
    result = array_api.apply(name, arguments, out, like)
    if out is not None or not own or not mx.issubdtype(result.dtype, mx.inexact):
        return result
    if operator.sampler and operator.sampler.counts:
        return result
    own = [i for i in own if mx.issubdtype(arguments[i].dtype, mx.inexact)]
    wanted = [i for i in own if operator.kinds[i] in ("operand", "array")]
    primals = [
        x if i in wanted else without_derivatives(f"derivative by {operator.names[i]}", x, x)
        for i, x in ((i, arguments[i]) for i in own)
    ]

    def vjp(given: Any, grad: Any, _: Any) -> Any:
        given = [given] if isinstance(given, mx.array) else given
        filled = list(operator.filled(arguments))
        for i, each in zip(own, given, strict=True):
            filled[i] = each
        parameters = zip(operator.names, operator.kinds, filled, strict=True)
        on_host = [_on_host(*each, like) for each in parameters]
        found = _gradients(operator, on_host, to_host(grad), wanted) if wanted else []
        return [
            without_derivatives(
                "second derivatives", adopt(found[i], x).astype(x.dtype), grad, *given
            )
            if i in wanted
            else mx.zeros_like(x)
            for i, x in zip(own, given, strict=True)
        ]

    differentiable = mx.custom_function(lambda *_: result)
    differentiable.vjp(vjp)
    differentiable.jvp(_refusal("forward-mode derivatives"))
    return differentiable(*primals) if primals else result


ADAPTER = Adapter(
    apply,
    to_host,
    adopt,
    writes=False,
    may_be_traced=lambda x: isinstance(x, mx.array),
    without_derivatives=without_derivatives,
)
