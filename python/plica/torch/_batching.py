"""Rules for torch.vmap. They run the operator once, with the mapped axis as a batch axis."""

from typing import Any

import torch
from torch import Tensor

from plica import _library
from plica.torch import _likelihood_kernels, _shapes


def batched(
    name: str, info: Any, axes: tuple[Any, ...], x: Tensor, *arguments: Any
) -> tuple[Tensor, int]:
    operator = getattr(torch.ops.plica, name)
    if name in _library.GAMMA:
        return operator(x, *arguments), axes[0]

    if name in _library.WEIGHING and axes[-1] is not None:
        samples = [x] * info.batch_size if axes[0] is None else x.unbind(axes[0])
        weights = arguments[-1].unbind(axes[-1])
        return torch.stack(
            [operator(s, *arguments[:-1], w) for s, w in zip(samples, weights, strict=True)]
        ), 0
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
    image_rank = {"unfold": x.ndim - 1, "fold": sample.ndim}.get(name)
    if image_rank and image_rank == len(arguments[0]) + 2:  # a sample has a batch axis already
        return operator(x.flatten(0, 1), *arguments).view(info.batch_size, *sample.shape), 0
    return operator(x, *arguments), 0


def batched_likelihood(
    name: str, count: int, info: Any, axes: tuple[Any, ...], *arguments: Any
) -> tuple[Any, Any]:
    """`count` inputs come first. For the slopes, the result's gradient follows them."""
    tensors = [
        x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
        for x, axis in zip(arguments, axes, strict=False)
        if isinstance(x, Tensor)
    ]
    axis, *rest = arguments[len(tensors) :]
    if len(tensors) == count:
        # With the mapped axis, a sample that has too few would pass.
        samples = (torch.empty(x.shape[1:], dtype=x.dtype, device="meta") for x in tensors)
        _likelihood_kernels.new_result(name, *samples, axis)
    rank = max(x.ndim for x in tensors[:count])
    for i, x in enumerate(tensors[:count]):
        # A sample's 0-d input has no say in the dtype, and must not gain one here.
        if x.ndim == 1 and x.is_floating_point():
            dtypes = [
                each.dtype for each in tensors[:count] if each.ndim > 1 and each.is_floating_point()
            ]
            x = x.to(dtypes[0]) if dtypes else x
        tensors[i] = x[(slice(None), *(None,) * (rank - x.ndim))]
    result = getattr(torch.ops.plica, name)(*tensors, axis if axis < 0 else axis + 1, *rest)
    return result, (0,) * len(result) if isinstance(result, tuple) else 0
