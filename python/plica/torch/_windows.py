"""The rules of the window operators."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from plica.torch._calls import call
from plica.torch._rules import Rules


class _Fold(NamedTuple):
    output_size: Any
    kernel: Any
    dilation: Any
    before: Any
    stride: Any
    after: Any
    mode: int
    patches: bool
    mean: bool
    weight: Any
    squares: bool
    dtype: Any
    edge: int
    channel_axis: Any

    def sums(self, cols: Tensor) -> Any:
        plain = self._replace(mean=False, weight=None, squares=False, dtype=None)
        return call("fold", cols, *plain)

    def spread(self, image: Tensor, shape: torch.Size) -> Any:
        return call("unfold", image, *self[1:8], self.edge, self.channel_axis)

    def is_last(self, shape: torch.Size) -> bool:
        has_batch = len(shape) > (len(self.kernel) + 2 if self.patches else 2)
        return _is_last(self.channel_axis, has_batch + 1 + len(self.kernel))

    def stretched(self, weight: Tensor, shape: torch.Size) -> Tensor:
        """So that it multiplies each window."""
        if not self.patches:
            return weight.flatten().repeat(shape[-2] // weight.numel())[:, None]
        return weight[..., None] if self.is_last(shape) else weight

    def summed_over_one_plane(self, weight: Tensor, shape: torch.Size) -> Any:
        last = self.is_last(shape)
        if self.patches:
            one = weight[..., None] if last else weight[None]
            cols = one.expand(shape[-len(self.kernel) - 2], *one.shape)
        else:
            cols = weight.expand(self.kernel).reshape(-1, 1).expand(-1, shape[-1])
        return self._replace(channel_axis=[-1] if last else None).sums(cols)

    def kernel_of(self, shape: torch.Size) -> Any:
        return self.kernel


class _OverlapAdd(NamedTuple):
    step: int
    mean: bool
    weight: Any
    squares: bool
    dtype: Any
    edge: int
    length: int

    def sums(self, frames: Tensor) -> Any:
        plain = self._replace(mean=False, weight=None, squares=False, dtype=None)
        return call("overlap_add", frames, *plain)

    def spread(self, signal: Tensor, shape: torch.Size) -> Any:
        if not self.edge or not shape[-1]:
            return signal.unfold(-1, shape[-1], self.step).narrow(-2, 0, shape[-2])
        rows = signal.reshape(math.prod(shape[:-2]), 1, signal.shape[-1])
        window: Any = [shape[-1]], [1], [0], [self.step], [], 0, True, self.edge
        return call("unfold", rows, *window).view(shape)

    def stretched(self, weight: Tensor, shape: torch.Size) -> Tensor:
        return weight

    def summed_over_one_plane(self, weight: Tensor, shape: torch.Size) -> Any:
        return self.sums(weight.expand(shape[-2:]))

    def kernel_of(self, shape: torch.Size) -> Any:
        return shape[-1:]


def _is_last(channel_axis: Any, rank: int) -> bool:
    return channel_axis is not None and channel_axis[0] in (-1, rank - 1)


def _summed_as(*dtypes: torch.dtype) -> torch.dtype:
    """The real type that windows are weighted and summed in."""
    is_wide = any(each in (torch.float64, torch.complex128) for each in dtypes)
    return torch.float64 if is_wide else torch.float32


def _over_weights(sums: _Fold | _OverlapAdd, image: Tensor, shape: torch.Size) -> Any:
    if not sums.mean:
        return image
    dtype = _summed_as(image.dtype)
    weight = sums.weight
    if weight is None:
        weight = image.new_ones((), dtype=dtype).expand(sums.kernel_of(shape))
    total = sums.summed_over_one_plane(weight.to(dtype) ** (1 + sums.squares), shape)
    is_covered = total != 0
    total = torch.where(is_covered, total, 1)
    if total.requires_grad:  # the square of a tiny total would turn a gradient of 0 into NaN
        image, total = image / total.detach(), total / total.detach()
    return torch.where(is_covered, image / total, 0)


def _sum_rules(kind: Any, shape: Any, batched: Any = None) -> Rules:
    def adjoint(grad: Tensor, shape: torch.Size, *others: Any) -> Any:
        sums = kind(*others)
        windows = sums.spread(_over_weights(sums, grad, shape), shape)
        if sums.weight is None:
            return windows
        return windows * sums.stretched(sums.weight.to(_summed_as(grad.dtype)), shape)

    def in_steps(x: Tensor, *others: Any) -> Any:
        sums = kind(*others)
        dtype = sums.dtype or x.dtype
        weight = sums.weight.to(_summed_as(x.dtype, dtype))
        sums = sums._replace(weight=weight)
        result = _over_weights(sums, sums.sums(x * sums.stretched(weight, x.shape)), x.shape)
        return (result if dtype.is_floating_point or dtype.is_complex else result.round()).to(dtype)

    rules = Rules(
        lambda x, *others: shape(x, kind(*others)),
        adjoint,
        dtype=lambda x, *others: kind(*others).dtype or x.dtype,
        in_steps=in_steps,
    )
    return rules if batched is None else rules._replace(batched=batched)


def _positions(sizes: Any, *window: Any, edge: int = 0) -> list[Any]:
    kernel, dilation, before, stride, after = window[:5]
    axes = zip(sizes, kernel, dilation, before, after or before, stride, strict=True)
    rooms = [(n + a + b - gap * (k - 1) - 1, step) for n, k, gap, a, b, step in axes]
    return [
        (torch.sym_max(room, 0) + step - 1 if edge else room) // step + 1 for room, step in rooms
    ]


def _unfolded(x: Tensor, *window: Any) -> list[Any]:
    kernel, (patches, edge, channel_axis) = window[0], window[-3:]
    last = _is_last(channel_axis, x.ndim)
    shape = (x.movedim(-1, -len(kernel) - 1) if last else x).shape
    *batch, channels = shape[: -len(kernel)]
    windows = math.prod(_positions(shape[-len(kernel) :], *window, edge=edge))
    if not patches:
        return [*batch, channels * math.prod(kernel), windows]
    return [*batch, windows, *kernel, channels] if last else [*batch, windows, channels, *kernel]


def _unfold_adjoint(grad: Tensor, shape: torch.Size, *window: Any) -> Any:
    rank, last = len(window[0]), _is_last(window[-1], len(shape))
    size = shape[-rank - 1 : -1] if last else shape[-rank:]
    return call("fold", grad, size, *window[:-2], False, None, False, None, *window[-2:])


def _folded(cols: Tensor, fold: _Fold) -> list[Any]:
    shape, rank, last = cols.shape, len(fold.kernel), fold.is_last(cols.shape)
    if fold.patches:
        batch, channels = shape[: -rank - 2], shape[-1 if last else -rank - 1]
    else:
        batch, channels = shape[:-2], shape[-2] // math.prod(fold.kernel)
    return [*batch, *fold.output_size, channels] if last else [*batch, channels, *fold.output_size]


def _added(frames: Tensor, sums: _OverlapAdd) -> list[Any]:
    *batch, count, size = frames.shape
    return [*batch, (count - 1) * sums.step + size if sums.length == -1 else sums.length]


def _with_images(name: str, image_rank: int, sample: torch.Size, x: Tensor, *others: Any) -> Any:
    others = (*others[:-1], [-1] if _is_last(others[-1], image_rank) else None)
    if image_rank == len(others[0]) + 1:
        return call(name, x, *others)
    # A sample has a batch axis already.
    return call(name, x.flatten(0, 1), *others).view(len(x), *sample)


def _slide_batch(name: str, _: torch.Size, grad: Tensor, sizes: Any, dim: int, *window: int) -> Any:
    if not sizes:
        return call(name, grad.unsqueeze(1), [len(grad), 1], 1, *window).squeeze(1)
    return call(name, grad, [len(grad), *sizes], dim if dim < 0 else dim + 1, *window)


def _filter(x: Tensor, weights: Tensor, window: Any) -> Any:
    return call("local_filter", x, weights, *window[:6])


def _by_x(grad: Tensor, weights: Tensor, x: Tensor, window: Any) -> Any:
    return call("_local_filter_x", grad, weights, *window[:6], x.shape)


def _by_weights(grad: Tensor, x: Tensor, weights: Tensor, window: Any) -> Any:
    return call("_local_filter_weights", grad, x, *window[:6], weights.shape)


def _filter_batch(name: str, sample: torch.Size, a: Tensor, b: Tensor, *window: Any) -> Any:
    count, has_batch = len(a), a.ndim == len(window[0]) + 3
    if has_batch:
        a, b = a.flatten(0, 1), b.flatten(0, 1)
    shapes = [[len(a), *each[has_batch:]] for each in window[6:]]
    return call(name, a, b, *window[:6], *shapes).view(count, *sample)


def _product_dtype(a: Tensor, b: Tensor, *_: Any) -> torch.dtype:
    dtype = torch.promote_types(a.dtype, b.dtype)
    return dtype if dtype.is_floating_point else torch.get_default_dtype()


def _filter_rules(shape: Any, *by_factors: Any) -> Rules:
    return Rules(shape, batched=_filter_batch, dtype=_product_dtype, by_factors=by_factors)


RULES = {
    "unfold": Rules(
        _unfolded,
        _unfold_adjoint,
        batched=lambda name, sample, x, *others: _with_images(name, x.ndim - 1, sample, x, *others),
    ),
    "fold": _sum_rules(
        _Fold,
        _folded,
        lambda name, sample, *arguments: _with_images(name, len(sample), sample, *arguments),
    ),
    "overlap_add": _sum_rules(_OverlapAdd, _added),
    "unfold_backward": Rules(
        lambda _, sizes, *_window: sizes,
        lambda grad, _shape, _sizes, *window: grad.unfold(*window),
        batched=_slide_batch,
    ),
    "local_filter": _filter_rules(
        lambda x, _, *window: [
            *x.shape[: -len(window[0])],
            *_positions(x.shape[-len(window[0]) :], *window),
        ],
        lambda grad, x, weights, *window: _by_x(grad, weights, x, window),
        lambda grad, x, weights, *window: _by_weights(grad, x, weights, window),
    ),
    "_local_filter_x": _filter_rules(
        lambda *arguments: arguments[-1],
        lambda grad, _, weights, *window: _filter(grad, weights, window),
        lambda grad, first, weights, *window: _by_weights(first, grad, weights, window),
    ),
    "_local_filter_weights": _filter_rules(
        lambda *arguments: arguments[-1],
        lambda grad, _, x, *window: _filter(x, grad, window),
        lambda grad, first, x, *window: _by_x(first, grad, x, window),
    ),
}
