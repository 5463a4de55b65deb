"""What PyTorch must be told of each triangle and window operator. All are linear but for a fill."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from plica._catalogue import OPERATORS
from plica.torch._calls import call


def _with_leading_axis(name: str, sample: torch.Size, x: Tensor, *others: Any) -> Any:
    return call(name, x, *others)


def _without_fill(name: str, x: Tensor, *others: Any) -> Any:
    kinds = OPERATORS[name].kinds[1:]
    return call(
        name, x, *(0 if kind == "fill" else each for kind, each in zip(kinds, others, strict=True))
    )


class Rules(NamedTuple):
    # The result's shape, from arguments whose sizes may be symbolic.
    shape: Callable[..., Any]
    # From the result's gradient, the input's shape and the other arguments.
    adjoint: Callable[..., Any] | None = None
    # From the operator's name, the input's tangent and the other arguments.
    tangent: Callable[..., Any] = _without_fill
    # From the name, the shape of one sample's result, all samples and the other arguments.
    batched: Callable[..., Any] = _with_leading_axis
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


def _mask(name: str) -> Rules:
    return Rules(lambda x, *_: x.shape, lambda grad, _, *others: _without_fill(name, grad, *others))


def _triangle(name: str, count: Callable[[Any, Any, Any], Any]) -> dict[str, Rules]:
    pack, unpack = f"{name}_pack", f"{name}_unpack"
    return {
        name: _mask(name),
        pack: Rules(
            lambda x, diagonal: [*x.shape[:-2], count(x.shape[-2], x.shape[-1], diagonal)],
            lambda grad, shape, diagonal: call(unpack, grad, *shape[-2:], diagonal, 0),
        ),
        unpack: Rules(
            lambda v, rows, cols, *_: [*v.shape[:-1], rows, cols],
            lambda grad, _shape, _rows, _cols, diagonal, _fill: call(pack, grad, diagonal),
        ),
        f"{name}_indices": Rules(
            lambda rows, cols, offset, _: [2, count(rows, cols, offset)],
            dtype=lambda *arguments: arguments[-1] or torch.int64,
        ),
    }


def _unfolded(
    x: Tensor,
    kernel: Any,
    dilation: Any,
    before: Any,
    stride: Any,
    after: Any,
    _mode: int,
    patches: bool,
) -> list[Any]:
    *batch, channels = x.shape[: -len(kernel)]
    axes = zip(
        x.shape[-len(kernel) :], kernel, dilation, before, after or before, stride, strict=True
    )
    windows = math.prod(
        (n + a + b - gap * (k - 1) - 1) // step + 1 for n, k, gap, a, b, step in axes
    )
    if patches:
        return [*batch, windows, channels, *kernel]
    return [*batch, channels * math.prod(kernel), windows]


def _folded(cols: Tensor, size: Any, kernel: Any, *others: Any) -> list[Any]:
    shape, patches = cols.shape, others[-3]
    if patches:
        return [*shape[: -len(kernel) - 2], shape[-len(kernel) - 1], *size]
    return [*shape[:-2], shape[-2] // math.prod(kernel), *size]


def _with_images(name: str, image_rank: int, sample: torch.Size, x: Tensor, *others: Any) -> Any:
    if image_rank == len(others[0]) + 1:
        return call(name, x, *others)
    # A sample has a batch axis already.
    return call(name, x.flatten(0, 1), *others).view(len(x), *sample)


def _summed_as(grad: Tensor) -> torch.dtype:
    """The real type that windows are weighted and summed in."""
    return torch.promote_types(grad.dtype.to_real(), torch.float32)


def _over_weights(name: str, grad: Tensor, one_plane: list[int], *others: Any) -> Any:
    """`grad` over the summed weights."""
    ones = torch.ones((), dtype=_summed_as(grad), device=grad.device).expand(one_plane)
    weights = call(name, ones, *others[:-2], False, others[-1])
    return grad * torch.where(weights == 0, 0, 1 / weights)


def _fold_adjoint(grad: Tensor, shape: torch.Size, *others: Any) -> Any:
    _, *window, mean, weight = others
    kernel, patches = window[0], window[-1]
    if mean:
        one_plane = (
            [shape[-len(kernel) - 2], 1, *kernel] if patches else [math.prod(kernel), shape[-1]]
        )
        grad = _over_weights("fold", grad, one_plane, *others)
    windows = call("unfold", grad, *window)
    if weight is None:
        return windows
    weight = weight.to(_summed_as(grad))
    return windows * (
        weight if patches else weight.flatten().repeat(shape[-2] // weight.numel())[:, None]
    )


def _overlap_add_adjoint(
    grad: Tensor, shape: torch.Size, step: int, mean: bool, weight: Any
) -> Any:
    if mean:
        grad = _over_weights("overlap_add", grad, list(shape[-2:]), step, mean, weight)
    frames = grad.unfold(-1, shape[-1], step)
    return frames if weight is None else frames * weight.to(_summed_as(grad))


def _slide_batch(name: str, _: torch.Size, grad: Tensor, sizes: Any, dim: int, *window: int) -> Any:
    if not sizes:
        return call(name, grad.unsqueeze(1), [len(grad), 1], 1, *window).squeeze(1)
    return call(name, grad, [len(grad), *sizes], dim if dim < 0 else dim + 1, *window)


RULES = {
    **_triangle("tril", _lower_count),
    **_triangle("triu", lambda rows, cols, diagonal: _lower_count(cols, rows, -diagonal)),
    "band": _mask("band"),
    "segsum": Rules(
        lambda x: [*x.shape, x.shape[-1]],
        # x[k] is a term of the sums (i, j) with j < k <= i.
        lambda grad, _: call("tril", grad.cumsum(-1), -1).sum(-2).roll(1, -1),
        lambda name, x: call("tril", call(name, x), 0),
        dtype=lambda x: x.dtype if x.is_floating_point() else torch.get_default_dtype(),
    ),
    "unfold": Rules(
        _unfolded,
        lambda grad, shape, *window: call(
            "fold", grad, shape[-len(window[0]) :], *window, False, None
        ),
        batched=lambda name, sample, x, *others: _with_images(name, x.ndim - 1, sample, x, *others),
    ),
    "fold": Rules(
        _folded,
        _fold_adjoint,
        batched=lambda name, sample, *arguments: _with_images(
            name, len(sample), sample, *arguments
        ),
    ),
    "overlap_add": Rules(
        lambda x, step, *_: [*x.shape[:-2], (x.shape[-2] - 1) * step + x.shape[-1]],
        _overlap_add_adjoint,
    ),
    "unfold_backward": Rules(
        lambda _, sizes, *_window: sizes,
        lambda grad, _shape, _sizes, *window: grad.unfold(*window),
        batched=_slide_batch,
    ),
}
