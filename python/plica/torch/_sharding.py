"""Keeps a DTensor sharded through the catalogue's functions. Importing this registers the rules."""

from functools import partial
from typing import Any

import torch
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.experimental import register_sharding

from plica._catalogue import MOST_ARGUMENTS, OPERATORS, Function, Operator
from plica._rules import draws
from plica.torch._array_ops import OPS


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


def drawn(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    """Each shard's rows get keys with their indices in the whole. The key is the first rank's."""
    p, has_axis = operator.named(arguments), draws.sampler_of(operator.name).has_axis
    shape = draws.whole_shape(OPS, p)
    largest = max((x for x in p.inputs if isinstance(x, DTensor)), key=torch.numel)
    leader: Any = largest.expand(shape)
    mesh, end = leader.device_mesh, p.axis % len(shape) if has_axis else len(shape)
    placed: list[Any] = [
        x if x.is_shard() and x.dim < end else Replicate() for x in leader.placements
    ]
    count = max([x.dim + 1 for x in placed if x.is_shard()], default=0)
    strides = torch.empty(shape, device="meta").stride()

    def local(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        x = x if isinstance(x, DTensor) else DTensor.from_local(x, mesh)
        own = x.expand(*shape[:count], *x[(None,) * (len(shape) - x.ndim)].shape[count:])
        return own.redistribute(mesh, placed).to_local()

    index = torch.zeros((), dtype=torch.int64, device=leader.device)
    for axis in range(count):
        cuts = [Shard(0) if x.is_shard(axis) else Replicate() for x in placed]
        places = distribute_tensor(torch.arange(shape[axis]) * strides[axis], mesh, cuts)
        index = index[..., None] + places.to_local()
    key = torch.tensor([p.seed, 0]) if p.key is None else p.key.view(torch.int64)
    seed, first = distribute_tensor(key, mesh).to_local()
    keys = torch.stack(torch.broadcast_tensors(seed, first + index), -1).view(torch.int32)
    changes = {"inputs": map(local, p.inputs), "key": keys, "batch_axes": count}
    found = OPS.apply(
        operator.name, p, **changes, shape=[*index.shape, *shape[count:]], is_whole_shape=True
    )
    return DTensor.from_local(found, mesh, placed, shape=torch.Size(shape), stride=strides)


for _operator in OPERATORS.values():
    if _operator.function is not None:
        _overload = getattr(torch.ops.plica, _operator.name).default
        register_sharding(_overload)(partial(_rules, _operator, _operator.function))
