"""Rules for torch.vmap. They run the operator once, with the mapped axis as a batch axis."""

from typing import Any

import torch
from torch import Tensor

from plica._catalogue import Function, Operator
from plica.torch import _calls, _linear, _shapes
from plica.torch._kernels import device_among


def _sample(value: Any, axis: int | None) -> Any:
    if not isinstance(value, Tensor):
        return value
    shape = [size for i, size in enumerate(value.shape) if i != axis]
    return torch.empty(shape, dtype=value.dtype, device="meta")


def _leading(x: Tensor, axis: int | None, count: int) -> Tensor:
    return x.expand(count, *x.shape) if axis is None else x.movedim(axis, 0)


def _of_linear(operator: Operator, count: int, axes: Any, arguments: Any, sample: Tensor) -> Any:
    values = [
        _leading(each, axis, count) if kind == "array" else each
        for kind, each, axis in zip(operator.kinds, arguments, axes, strict=True)
    ]
    if all(
        axis is None or kind == "array" for kind, axis in zip(operator.kinds, axes, strict=True)
    ):
        return _linear.RULES[operator.name].batched(operator.name, sample.shape, *values)

    def of_sample(i: int) -> Any:
        pairs = zip(arguments, axes, strict=True)
        own = (each if axis is None else each.select(axis, i) for each, axis in pairs)
        return _calls.call(operator.name, *own)

    return torch.stack([of_sample(i) for i in range(count)])  # each has a weight of its own


def _of_function(
    operator: Operator,
    function: Function,
    count: int,
    axes: Any,
    arguments: Any,
    samples: Any,
    sample: Any,
) -> Any:
    device = device_among(arguments)
    ranks = {
        name: each.ndim
        for name, each in zip(operator.names, samples, strict=True)
        if isinstance(each, Tensor)
    }
    rank = max(each for name, each in ranks.items() if name != "grad")
    # The result's gradient has its shape, and the mask lacks an axis that is reduced.
    wanted_ranks = {"grad": ranks.get("grad", 0), "where": rank - function.reduces}
    values = list(arguments)
    for i, (name, each) in enumerate(zip(operator.names, arguments, strict=True)):
        if isinstance(each, Tensor) and each.layout == torch.strided:
            lacking = wanted_ranks.get(name, rank) - ranks[name]
            values[i] = _leading(each.to(device), axes[i], count)[(slice(None), *(None,) * lacking)]
    axis, sum_over = values[function.arity : function.arity + 2]
    if function.has_axis:
        values[function.arity] = axis + (axis >= 0)
    if sum_over is not None:
        values[function.arity + 1] = [each + (each >= 0) for each in sum_over]
    if not operator.gives_gradients():
        # A sample's 0-d input has no say in the dtype, and must not gain one here.
        values[function.arity + 3] = sample.dtype
        return _calls.call(operator.name, *values)
    gradients = zip(_calls.call(operator.name, *values), sample, strict=True)
    return tuple(
        torch.empty(count, 0, device=device) if own is None else each.view(count, *own.shape)
        for each, own in gradients
    )


def batched(operator: Operator, info: Any, given_axes: tuple[Any, ...], *given: Any) -> Any:
    arguments = _calls.from_schema(operator, given)
    axes = [
        each if isinstance(each, int) else None for each in (*given_axes, *[None] * len(arguments))
    ]
    axes = axes[: len(arguments)]
    # With the mapped axis, a sample that has too few would pass.
    samples = tuple(map(_sample, arguments, axes))
    sample = _shapes.result(operator, samples)
    if operator.function is None:
        return _of_linear(operator, info.batch_size, axes, arguments, sample), 0
    result = _of_function(
        operator, operator.function, info.batch_size, axes, arguments, samples, sample
    )
    return result, (0,) * len(result) if isinstance(result, tuple) else 0
