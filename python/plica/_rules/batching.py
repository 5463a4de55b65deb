"""Rules for vmap. They run the operator once, with the mapped axis as its first."""

from typing import Any

from plica._catalogue import Function, Operator
from plica._rules import LINEAR
from plica._rules.kit import Kit


def _leading(kit: Kit, x: Any, axis: int | None, count: int) -> Any:
    return kit.broadcast_to(x, (count, *x.shape)) if axis is None else kit.moveaxis(x, axis, 0)


def _of_linear(
    kit: Kit, operator: Operator, count: int, axes: Any, arguments: Any, sample: Any
) -> Any:
    described = list(zip(operator.kinds, arguments, axes, strict=True))
    if all(axis is None or kind == "array" for kind, _, axis in described):
        values = [
            _leading(kit, x, axis, count) if kind == "array" else x for kind, x, axis in described
        ]
        return LINEAR[operator.name].batched(kit, operator.name, sample.shape, *values)

    if not count:
        nothing = kit.broadcast_to(kit.ones(kit.real_dtype(), arguments), (0, *sample.shape))
        return kit.astype(nothing, sample.dtype)

    def of_sample(i: int) -> Any:
        own = (x if axis is None else kit.moveaxis(x, axis, 0)[i] for _, x, axis in described)
        return kit.call(operator.name, *own)

    return kit.stack([of_sample(i) for i in range(count)])  # each has a weight of its own


def _of_function(
    kit: Kit,
    operator: Operator,
    function: Function,
    count: int,
    axes: Any,
    arguments: Any,
    sample: Any,
) -> Any:
    described = list(zip(operator.names, arguments, axes, strict=True))
    ranks = {name: x.ndim - (axis is not None) for name, x, axis in described if kit.is_array(x)}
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
        if kit.is_array(x):
            lacking = wanted_ranks.get(name, rank) - ranks[name]
            values[i] = _leading(kit, x, axis, repeats)[(slice(None), *(None,) * lacking)]
    axis, sum_over = values[function.arity : function.arity + 2]
    if function.has_axis:
        values[function.arity] = axis + (axis >= 0)
    if sum_over is not None:
        values[function.arity + 1] = [each + (each >= 0) for each in sum_over]
    if not operator.gives_gradients():
        # A sample's 0-d input has no say in the dtype, and must not gain one here.
        values[function.arity + 3] = sample.dtype
        return kit.call(operator.name, *values)
    gradients = zip(kit.call(operator.name, *values), sample, strict=True)
    return tuple(None if own is None else x.reshape(count, *own.shape) for x, own in gradients)


def batched(
    kit: Kit, operator: Operator, count: int, axes: Any, arguments: Any, sample: Any
) -> Any:
    """`axes` has None for each unmapped argument. `sample` outlines one sample's result."""
    if operator.function is None:
        return _of_linear(kit, operator, count, axes, arguments, sample)
    return _of_function(kit, operator, operator.function, count, axes, arguments, sample)
