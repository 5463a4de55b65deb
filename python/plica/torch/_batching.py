"""Rules for torch.vmap. Each runs the operator once, with the mapped axis as a batch axis."""

from typing import Any

import torch
from torch import Tensor

from plica import _library
from plica.torch import _shapes


def batched(
    name: str, info: Any, axes: tuple[Any, ...], x: Tensor, *arguments: Any
) -> tuple[Tensor, int]:
    operator = getattr(torch.ops.plica, name)
    if name in _library.GAMMA:
        return operator(x, *arguments), axes[0]

    x = x.movedim(axes[0], 0)
    # With the mapped axis, a sample that has too few would pass.
    sample = _shapes.result(
        name, torch.empty(x.shape[1:], dtype=x.dtype, device="meta"), *arguments
    )
    if name == "unfold_backward":
        sizes, dim, size, step = arguments
        if not sizes:
            return operator(x.unsqueeze(1), [info.batch_size, 1], 1, size, step).squeeze(1), 0
        return operator(x, [info.batch_size, *sizes], dim if dim < 0 else dim + 1, size, step), 0
    if x.ndim == {"unfold": 5, "fold": 4}.get(name):
        return operator(x.flatten(0, 1), *arguments).view(info.batch_size, *sample.shape), 0
    return operator(x, *arguments), 0
