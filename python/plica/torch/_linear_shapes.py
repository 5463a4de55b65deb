"""The shape and dtype of each triangle and window operator's result, for symbolic sizes."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from plica._rules.windows import Fold, OverlapAdd, is_last


class Outline(NamedTuple):
    shape: Callable[..., Any]
    dtype: Callable[..., Any] = lambda x, *_: x.dtype


def _lower_count(rows: Any, cols: Any, diagonal: Any) -> Any:
    def staircase(n: Any) -> Any:
        return torch.sym_max(n, 0) * (torch.sym_max(n, 0) + 1) // 2

    return (
        staircase(rows + diagonal)
        - staircase(diagonal)
        - staircase(rows + diagonal - cols)
        + staircase(diagonal - cols)
    )


def _triangle(name: str, count: Callable[[Any, Any, Any], Any]) -> dict[str, Outline]:
    return {
        name: Outline(lambda x, *_: x.shape),
        f"{name}_pack": Outline(
            lambda x, diagonal: [*x.shape[:-2], count(x.shape[-2], x.shape[-1], diagonal)]
        ),
        f"{name}_unpack": Outline(lambda v, rows, cols, *_: [*v.shape[:-1], rows, cols]),
        f"{name}_indices": Outline(
            lambda rows, cols, offset, _: [2, count(rows, cols, offset)],
            lambda *arguments: arguments[-1] or torch.int64,
        ),
    }


def _positions(sizes: Any, *window: Any, edge: int = 0) -> list[Any]:
    kernel, dilation, before, stride, after = window[:5]
    axes = zip(sizes, kernel, dilation, before, after or before, stride, strict=True)
    rooms = [(n + a + b - gap * (k - 1) - 1, step) for n, k, gap, a, b, step in axes]
    return [
        (torch.sym_max(room, 0) + step - 1 if edge else room) // step + 1 for room, step in rooms
    ]


def _unfolded(x: Tensor, *window: Any) -> list[Any]:
    kernel, (patches, edge, channel_axis) = window[0], window[-3:]
    last = is_last(channel_axis, x.ndim)
    shape = (x.movedim(-1, -len(kernel) - 1) if last else x).shape
    *batch, channels = shape[: -len(kernel)]
    windows = math.prod(_positions(shape[-len(kernel) :], *window, edge=edge))
    if not patches:
        return [*batch, channels * math.prod(kernel), windows]
    return [*batch, windows, *kernel, channels] if last else [*batch, windows, channels, *kernel]


def _folded(cols: Tensor, fold: Fold) -> list[Any]:
    shape, rank, last = cols.shape, len(fold.kernel), fold.is_last(cols.shape)
    if fold.patches:
        batch, channels = shape[: -rank - 2], shape[-1 if last else -rank - 1]
    else:
        batch, channels = shape[:-2], shape[-2] // math.prod(fold.kernel)
    return [*batch, *fold.output_size, channels] if last else [*batch, channels, *fold.output_size]


def _added(frames: Tensor, sums: OverlapAdd) -> list[Any]:
    *batch, count, size = frames.shape
    return [*batch, (count - 1) * sums.step + size if sums.length == -1 else sums.length]


def _of_sum(kind: Any, shape: Any) -> Outline:
    return Outline(
        lambda x, *rest: shape(x, kind(*rest)), lambda x, *rest: kind(*rest).dtype or x.dtype
    )


def _filtered(x: Tensor, _: Tensor, *window: Any) -> list[Any]:
    rank = len(window[0])
    return [*x.shape[:-rank], *_positions(x.shape[-rank:], *window)]


def _floating(dtype: torch.dtype) -> torch.dtype:
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def _product_dtype(a: Tensor, b: Tensor, *_: Any) -> torch.dtype:
    return _floating(torch.promote_types(a.dtype, b.dtype))


OUTLINES = {
    **_triangle("tril", _lower_count),
    **_triangle("triu", lambda rows, cols, diagonal: _lower_count(cols, rows, -diagonal)),
    "band": Outline(lambda x, *_: x.shape),
    "segsum": Outline(lambda x: [*x.shape, x.shape[-1]], lambda x: _floating(x.dtype)),
    "_segsum_backward": Outline(lambda grad: grad.shape[:-1]),
    "unfold": Outline(_unfolded),
    "fold": _of_sum(Fold, _folded),
    "overlap_add": _of_sum(OverlapAdd, _added),
    "unfold_backward": Outline(
        lambda _, sizes, *_window: sizes, lambda grad, *others: others[-1] or grad.dtype
    ),
    "local_filter": Outline(_filtered, _product_dtype),
    "_local_filter_x": Outline(lambda *arguments: arguments[-1], _product_dtype),
    "_local_filter_weights": Outline(lambda *arguments: arguments[-1], _product_dtype),
}
