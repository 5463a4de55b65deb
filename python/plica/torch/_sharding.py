"""Keeps a DTensor sharded through the catalogue's functions. Importing this registers the rules."""

from functools import partial
from typing import Any

import torch
from torch.distributed.tensor import Partial, Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from plica._catalogue import MOST_ARGUMENTS, OPERATORS, Function, Operator


def _along(shape: Any, axes: list[int], axis: int | None, otherwise: Any) -> Any:
    """How an array that ends in `axes` of the elements is placed, if those are cut at `axis`."""
    axes = axes[len(axes) - len(shape) :]
    return Shard(axes.index(axis)) if axis in axes and shape[axes.index(axis)] != 1 else otherwise


def _rules(
    operator: Operator, function: Function, *given: Any
) -> list[tuple[list[Any], list[Any]]]:
    arguments = operator.filled(given[: len(operator.names)])
    shapes = {
        name: each.shape
        for name, each in zip(operator.names, arguments, strict=True)
        if hasattr(each, "shape")
    }
    lacks_axes = ("grad", "where") if function.reduces else ("grad",)
    shape = torch.broadcast_shapes(
        *(each for name, each in shapes.items() if name not in lacks_axes)
    )
    p = operator.named(arguments)
    own = p.axis % len(shape) if function.has_axis else None
    elements = list(range(len(shape)))
    unsummed = [each for each in elements if each != own or not function.reduces]
    kept = [each for each in unsummed if each not in [unsummed[i] for i in p.sum_over or ()]]
    axes_of = {"grad": kept, "where": unsummed}

    def rule(axis: int | None) -> tuple[list[Any], list[Any]]:
        summed = Replicate() if axis is None else Partial()
        inputs = [
            _along(shapes[name], axes_of.get(name, elements), axis, Replicate())
            if name in shapes
            else None
            for name in operator.names
        ]
        if not operator.gives_gradients():
            return [_along([shape[each] for each in kept], kept, axis, summed)], inputs
        return [
            _along(shapes[operator.names[i]], elements, axis, summed)
            if p.wanted >> i & 1
            else Replicate()
            for i in range(MOST_ARGUMENTS)
        ], inputs

    return [rule(None), *(rule(axis) for axis in elements if axis != own and shape[axis] != 1)]


for _operator in OPERATORS.values():
    if _operator.function is not None:
        _overload = getattr(torch.ops.plica, _operator.name).default
        register_sharding(_overload)(partial(_rules, _operator, _operator.function))
