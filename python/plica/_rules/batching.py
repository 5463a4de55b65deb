"""Rules for vmap. They run the operator once, with the mapped axis as its first."""

from typing import Any

from plica._catalogue import Function, Operator
from plica._rules import draws
from plica._rules.array_ops import ArrayOps
from plica._rules.linear import RULES


def _leading(ops: ArrayOps, x: Any, axis: int | None, count: int) -> Any:
    return ops.broadcast_to(x, (count, *x.shape)) if axis is None else ops.moveaxis(x, axis, 0)


def _of_linear(
    ops: ArrayOps, operator: Operator, count: int, axes: Any, arguments: Any, sample: Any
) -> Any:
    described = list(zip(operator.kinds, arguments, axes, strict=True))
    if all(axis is None or kind == "array" for kind, _, axis in described):
        values = [
            _leading(ops, x, axis, count) if kind == "array" else x for kind, x, axis in described
        ]
        return RULES[operator.name].batched(
            ops, operator.name, operator.named(values), sample.shape
        )

    if not count:
        nothing = ops.broadcast_to(ops.ones(ops.real_dtype(), arguments), (0, *sample.shape))
        return ops.astype(nothing, sample.dtype)

    def of_sample(i: int) -> Any:
        own = (x if axis is None else ops.moveaxis(x, axis, 0)[i] for _, x, axis in described)
        return ops.call(operator.name, *own)

    return ops.stack([of_sample(i) for i in range(count)])  # each has a weight of its own


def _of_function(
    ops: ArrayOps,
    operator: Operator,
    function: Function,
    count: int,
    axes: Any,
    arguments: Any,
    sample: Any,
) -> Any:
    described = list(zip(operator.names, arguments, axes, strict=True))
    ranks = {name: x.ndim - (axis is not None) for name, x, axis in described if ops.is_array(x)}
    rank = max(each for name, each in ranks.items() if name != "grad")
    # The result's gradient has its shape, and the mask lacks an axis that is reduced.
    wanted_ranks = {"grad": ranks.get("grad", 0), "where": rank - function.reduces}
    # An argument that is not mapped broadcasts, unless each sample needs its own of it.
    repeats = (
        count
        if operator.gives_gradients() or function.has_axis or function.order is not None
        else 1
    )
    values = list(arguments)
    for i, (name, x, axis) in enumerate(described):
        if ops.is_array(x):
            lacking = wanted_ranks.get(name, rank) - ranks[name]
            values[i] = _leading(ops, x, axis, repeats)[(slice(None), *(None,) * lacking)]
    p = operator.named(values)
    if function.has_axis:
        p = p._replace(axis=p.axis + (p.axis >= 0))
    if p.sum_over is not None:
        p = p._replace(sum_over=[each + (each >= 0) for each in p.sum_over])
    if not operator.gives_gradients():
        # A sample's 0-d input has no say in the dtype, and must not gain one here.
        return ops.apply(operator.name, p, dtype=sample.dtype)
    gradients = zip(ops.apply(operator.name, p), sample, strict=True)
    return tuple(None if own is None else x.reshape(count, *own.shape) for x, own in gradients)


def batched(
    ops: ArrayOps, operator: Operator, count: int, axes: Any, arguments: Any, sample: Any
) -> Any:
    """`axes` has None for each unmapped argument. `sample` describes one sample's result."""
    if operator.sampler:
        return draws.batched(ops, operator, count, axes, arguments, sample)
    if operator.function is None:
        return _of_linear(ops, operator, count, axes, arguments, sample)
    return _of_function(ops, operator, operator.function, count, axes, arguments, sample)
