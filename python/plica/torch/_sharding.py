"""Keeps a DTensor sharded through the elementwise operators. Importing this registers the rules."""

from functools import partial
from typing import Any

import torch
from torch.distributed.tensor import Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from plica import _library


def _elementwise(x: Any, *arguments: int) -> list[tuple[list[Any], list[Any]]]:
    placements = [Replicate(), *map(Shard, range(x.ndim))]
    return [([each], [each, *(None for _ in arguments)]) for each in placements]


register_sharding([getattr(torch.ops.plica, name).default for name in _library.GAMMA])(_elementwise)


def _broadcasting(outputs: int, *arguments: Any) -> list[tuple[list[Any], list[Any]]]:
    shapes = [getattr(each, "shape", None) for each in arguments]
    rank = max(len(shape) for shape in shapes if shape is not None)

    def placement(shape: Any, back: int) -> Any:
        if shape is None:
            return None
        return (
            Shard(len(shape) - back)
            if 0 < back <= len(shape) and shape[-back] != 1
            else Replicate()
        )

    rules = [([Replicate()] * outputs, [placement(shape, 0) for shape in shapes])]
    for back in range(1, rank + 1):
        placements = [placement(shape, back) for shape in shapes]
        if any(isinstance(each, Shard) for each in placements):
            rules.append(([Shard(rank - back)] * outputs, placements))  # type: ignore[list-item]
    return rules


for _name, _inputs in _library.LIKELIHOODS.items():
    if not _name.startswith("dirichlet"):
        register_sharding(getattr(torch.ops.plica, _name).default)(partial(_broadcasting, 1))
        register_sharding(getattr(torch.ops.plica, f"_{_name}_slopes").default)(
            partial(_broadcasting, len(_inputs))
        )
