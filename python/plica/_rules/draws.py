"""The pathwise derivatives of the samplers, and their rule for vmap.

A sampler's `_gradients` operator draws again from the same key, and is linear in `grad`.
"""

from collections.abc import Sequence
from typing import Any

from plica._catalogue import OPERATORS, Operator, Parameters, Sampler
from plica._rules.array_ops import ArrayOps, total

Values = Sequence[Any]


def no_second_derivatives(name: str) -> NotImplementedError:
    return NotImplementedError(f"plica's {name} has no second derivatives in its parameters")


def whole_shape(ops: ArrayOps, p: Parameters) -> Any:
    """The library works it out too, but not from symbolic sizes."""
    if p.is_whole_shape:
        return tuple(p.shape)
    return ops.broadcast_shapes((), *(x.shape for x in p.inputs if ops.is_array(x)))


def unsummed(ops: ArrayOps, sampler: Sampler, p: Parameters, grad: Any, needed: Values) -> Any:
    wanted = sum(1 << i for i in range(len(p.inputs)) if needed[i])
    return ops.apply(f"_{sampler.name}_gradients", p, grad=grad, wanted=wanted)


def gradients(ops: ArrayOps, sampler: Sampler, p: Parameters, grad: Any, needed: Values) -> Any:
    """One for each input that is needed."""
    found = zip(unsummed(ops, sampler, p, grad, needed), p.inputs, strict=False)
    return [
        None if each is None else ops.astype(ops.sum_to(each, x.shape), x.dtype)
        for each, x in found
    ]


def _of_shares(ops: ArrayOps, p: Parameters, along: Any, are_logarithms: bool) -> Any:
    """They are a softmax of the logarithms of gamma draws, which have the same indices."""
    shape = whole_shape(ops, p)
    changes = {"inputs": (*p.inputs, 1.0), "grad": along, "wanted": 1}
    logs = ops.apply("_log_gamma_sample_gradients", p, **changes)[0]
    shares = ops.apply("dirichlet_sample", p, dtype=logs.dtype)
    mean = (shares * ops.where(shares > 0, logs, 0)).sum(p.axis % len(shape), keepdims=True)
    return logs - mean if are_logarithms else shares * ops.where(shares > 0, logs - mean, 0)


def tangent(ops: ArrayOps, sampler: Sampler, p: Parameters, along: Values) -> Any:
    """The change of the draws along one direction, or None, for each input."""
    if sampler.has_axis:
        return _of_shares(ops, p, along[0], sampler.gives_logarithms)
    count = len(p.inputs)
    return total(
        unsummed(ops, sampler, p, along[i], [i == j for j in range(count)])[i]
        for i in range(count)
        if along[i] is not None
    )


def batched(
    ops: ArrayOps, operator: Operator, count: int, axes: Any, arguments: Any, sample: Any
) -> Any:
    """The mapped axis is no part of an element's index: only a mapped key tells samples apart."""
    one = next(filter(lambda x: x is not None, sample)) if isinstance(sample, tuple) else sample
    p = operator.named(arguments)
    values = list(arguments)
    for i, axis in enumerate(axes):
        if axis is not None:
            rank = p.batch_axes + 1 if operator.names[i] == "key" else len(one.shape)
            x = ops.moveaxis(values[i], axis, 0)
            values[i] = x[(slice(None), *(None,) * (rank + 1 - x.ndim))]
    changes = {"shape": [count, *one.shape], "is_whole_shape": True, "dtype": one.dtype}
    changes |= {"axis": p.axis + (p.axis >= 0), "batch_axes": p.batch_axes + 1}
    return ops.apply(operator.name, operator.named(values), **changes)


def sampler_of(name: str) -> Sampler:
    sampler = OPERATORS[name].sampler
    assert sampler is not None
    return sampler
