"""The rules of the window operators."""

import math
from typing import Any, NamedTuple

from plica._rules.kit import Kit
from plica._rules.linear import Rules


def is_last(channel_axis: Any, rank: int) -> bool:
    return channel_axis is not None and channel_axis[0] in (-1, rank - 1)


class Fold(NamedTuple):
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

    def sums(self, kit: Kit, cols: Any) -> Any:
        plain = self._replace(mean=False, weight=None, squares=False, dtype=None)
        return kit.call("fold", cols, *plain)

    def spread(self, kit: Kit, image: Any, shape: Any) -> Any:
        return kit.call("unfold", image, *self[1:8], self.edge, self.channel_axis)

    def is_last(self, shape: Any) -> bool:
        has_batch = len(shape) > (len(self.kernel) + 2 if self.patches else 2)
        return is_last(self.channel_axis, has_batch + 1 + len(self.kernel))

    def stretched(self, kit: Kit, weight: Any, shape: Any) -> Any:
        """So that it multiplies each window."""
        if not self.patches:
            taps = math.prod(self.kernel)
            return kit.broadcast_to(weight.reshape(taps), (shape[-2] // taps, taps)).reshape(-1, 1)
        return weight[..., None] if self.is_last(shape) else weight

    def summed_over_one_plane(self, kit: Kit, weight: Any, shape: Any) -> Any:
        last = self.is_last(shape)
        if self.patches:
            one = weight[..., None] if last else weight[None]
            cols = kit.broadcast_to(one, (shape[-len(self.kernel) - 2], *one.shape))
        else:
            cols = kit.broadcast_to(weight.reshape(-1, 1), (math.prod(self.kernel), shape[-1]))
        return self._replace(channel_axis=[-1] if last else None).sums(kit, cols)

    def kernel_of(self, shape: Any) -> Any:
        return self.kernel


class OverlapAdd(NamedTuple):
    step: int
    mean: bool
    weight: Any
    squares: bool
    dtype: Any
    edge: int
    length: int

    def sums(self, kit: Kit, frames: Any) -> Any:
        plain = self._replace(mean=False, weight=None, squares=False, dtype=None)
        return kit.call("overlap_add", frames, *plain)

    def spread(self, kit: Kit, signal: Any, shape: Any) -> Any:
        if not self.edge or not shape[-1]:
            return kit.slide(signal, -1, shape[-1], self.step)[..., : shape[-2], :]
        rows = signal.reshape(math.prod(shape[:-2]), 1, signal.shape[-1])
        window: Any = [shape[-1]], [1], [0], [self.step], [], 0, True, self.edge
        return kit.call("unfold", rows, *window).reshape(shape)

    def stretched(self, kit: Kit, weight: Any, shape: Any) -> Any:
        return weight

    def summed_over_one_plane(self, kit: Kit, weight: Any, shape: Any) -> Any:
        return self.sums(kit, kit.broadcast_to(weight, shape[-2:]))

    def kernel_of(self, shape: Any) -> Any:
        return shape[-1:]


def _over_weights(kit: Kit, sums: Fold | OverlapAdd, image: Any, shape: Any) -> Any:
    if not sums.mean:
        return image
    dtype, weight = kit.real_dtype(image.dtype), sums.weight
    if weight is None:
        weight = kit.broadcast_to(kit.ones(dtype, [image]), sums.kernel_of(shape))
    total = sums.summed_over_one_plane(kit, kit.astype(weight, dtype) ** (1 + sums.squares), shape)
    is_covered = total != 0
    total = kit.where(is_covered, total, 1)
    if getattr(total, "requires_grad", True):
        # The square of a tiny total would turn a gradient of 0 into NaN.
        image, total = image / kit.stop_gradient(total), total / kit.stop_gradient(total)
    return kit.where(is_covered, image / total, 0)


def _sum_rules(kind: Any) -> Rules:
    def adjoint(kit: Kit, grad: Any, shape: Any, *others: Any) -> Any:
        sums = kind(*others)
        windows = sums.spread(kit, _over_weights(kit, sums, grad, shape), shape)
        if sums.weight is None:
            return windows
        return windows * sums.stretched(
            kit, kit.astype(sums.weight, kit.real_dtype(grad.dtype)), shape
        )

    def in_steps(kit: Kit, x: Any, *others: Any) -> Any:
        sums = kind(*others)
        dtype = x.dtype if sums.dtype is None else sums.dtype
        sums = sums._replace(weight=kit.astype(sums.weight, kit.real_dtype(x.dtype, dtype)))
        image = sums.sums(kit, x * sums.stretched(kit, sums.weight, x.shape))
        result = _over_weights(kit, sums, image, x.shape)
        return kit.astype(result.round() if kit.is_whole(dtype) else result, dtype)

    return Rules(adjoint, in_steps=in_steps)


def _unfold_adjoint(kit: Kit, grad: Any, shape: Any, *window: Any) -> Any:
    rank, last = len(window[0]), is_last(window[-1], len(shape))
    size = shape[-rank - 1 : -1] if last else shape[-rank:]
    return kit.call("fold", grad, size, *window[:-2], False, None, False, None, *window[-2:])


def _merged(x: Any) -> Any:
    """For a sample that has a batch axis already."""
    return x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])


def _with_images(kit: Kit, name: str, image_rank: int, sample: Any, x: Any, *others: Any) -> Any:
    others = (*others[:-1], [-1] if is_last(others[-1], image_rank) else None)
    if image_rank == len(others[0]) + 1:
        return kit.call(name, x, *others)
    return kit.call(name, _merged(x), *others).reshape(x.shape[0], *sample)


def _slide_batch(kit: Kit, name: str, _: Any, grad: Any, sizes: Any, dim: int, *window: int) -> Any:
    if not sizes:
        return kit.call(name, grad[:, None], [grad.shape[0], 1], 1, *window)[:, 0]
    return kit.call(name, grad, [grad.shape[0], *sizes], dim if dim < 0 else dim + 1, *window)


def _filter(kit: Kit, x: Any, weights: Any, _: Any, *window: Any) -> Any:
    return kit.call("local_filter", x, weights, *window[:6])


def _by_x(kit: Kit, grad: Any, weights: Any, shape: Any, *window: Any) -> Any:
    return kit.call("_local_filter_x", grad, weights, *window[:6], shape)


def _by_weights(kit: Kit, grad: Any, x: Any, shape: Any, *window: Any) -> Any:
    return kit.call("_local_filter_weights", grad, x, *window[:6], shape)


def _swapped(rule: Any) -> Any:
    return lambda kit, grad, other, *rest: rule(kit, other, grad, *rest)


def _filter_batch(kit: Kit, name: str, sample: Any, a: Any, b: Any, *window: Any) -> Any:
    count, has_batch = a.shape[0], a.ndim == len(window[0]) + 3
    if has_batch:
        a, b = _merged(a), _merged(b)
    shapes = [[a.shape[0], *each[has_batch:]] for each in window[6:]]
    return kit.call(name, a, b, *window[:6], *shapes).reshape(count, *sample)


def _filter_rules(*by_factors: Any) -> Rules:
    return Rules(batched=_filter_batch, by_factors=by_factors)


RULES = {
    "unfold": Rules(
        _unfold_adjoint,
        batched=lambda kit, name, sample, x, *rest: _with_images(
            kit, name, x.ndim - 1, sample, x, *rest
        ),
    ),
    "fold": _sum_rules(Fold)._replace(
        batched=lambda kit, name, sample, *rest: _with_images(kit, name, len(sample), sample, *rest)
    ),
    "overlap_add": _sum_rules(OverlapAdd),
    "unfold_backward": Rules(
        lambda kit, grad, _shape, _sizes, *window: kit.slide(grad, *window[:3]),
        batched=_slide_batch,
    ),
    "local_filter": _filter_rules(_by_x, _by_weights),
    "_local_filter_x": _filter_rules(_filter, _swapped(_by_weights)),
    "_local_filter_weights": _filter_rules(_swapped(_filter), _swapped(_by_x)),
}
