"""Keeps a DTensor sharded through the gamma functions. Importing this module registers the rule."""

from typing import Any

import torch
from torch.distributed.tensor import Replicate, Shard
from torch.distributed.tensor.experimental import register_sharding

from plica import _library


def _elementwise(x: Any, *arguments: int) -> list[tuple[list[Any], list[Any]]]:
    placements = [Replicate(), *map(Shard, range(x.ndim))]
    return [([each], [each, *(None for _ in arguments)]) for each in placements]


register_sharding([getattr(torch.ops.plica, name).default for name in _library.GAMMA])(_elementwise)
