"""The shapes, derivatives, batching rules and checks of the operators in folding.py.

`shape` is that of the windows.
"""

import math
from collections.abc import Iterator
from typing import Any

from plica._catalogue import Parameters
from plica._rules.array_ops import ArrayOps
from plica._rules.linear import EXAMPLES, PROBES, RULES, Rules
from plica._rules.samples import FLOATS, SIZES, SUMMED, Probe, Sample, example, probe
from plica._window import geometry
from plica._window.geometry import has_channels_last, spatial_axes, window

_PLAIN = {"mean": False, "weight": None, "squares": False, "dtype": None}


class _Fold:
    name, input = "fold", "cols"

    @staticmethod
    def is_last(p: Parameters, shape: Any) -> bool:
        has_batch = len(shape) > (len(p.kernel_size) + 2 if p.patches else 2)
        return has_channels_last(p, has_batch + 1 + len(p.kernel_size))

    @classmethod
    def shape(cls, p: Parameters, _maximum: Any) -> list[Any]:
        shape, rank, last = p.cols.shape, len(p.kernel_size), cls.is_last(p, p.cols.shape)
        if p.patches:
            batch, channels = shape[: -rank - 2], shape[-1 if last else -rank - 1]
        else:
            batch, channels = shape[:-2], shape[-2] // math.prod(p.kernel_size)
        return [*batch, *p.output_size, channels] if last else [*batch, channels, *p.output_size]

    @staticmethod
    def kernel(p: Parameters, _shape: Any) -> Any:
        return p.kernel_size

    @staticmethod
    def spread(ops: ArrayOps, p: Parameters, image: Any, _shape: Any) -> Any:
        return ops.apply("unfold", p, x=image)

    @classmethod
    def stretched(cls, ops: ArrayOps, p: Parameters, weight: Any, shape: Any) -> Any:
        """So that it multiplies each window."""
        if not p.patches:
            taps = math.prod(p.kernel_size)
            return ops.broadcast_to(weight.reshape(taps), (shape[-2] // taps, taps)).reshape(-1, 1)
        return weight[..., None] if cls.is_last(p, shape) else weight

    @classmethod
    def summed_over_one_plane(cls, ops: ArrayOps, p: Parameters, weight: Any, shape: Any) -> Any:
        last = cls.is_last(p, shape)
        if p.patches:
            one = weight[..., None] if last else weight[None]
            cols = ops.broadcast_to(one, (shape[-len(p.kernel_size) - 2], *one.shape))
        else:
            cols = ops.broadcast_to(weight.reshape(-1, 1), (math.prod(p.kernel_size), shape[-1]))
        return ops.apply("fold", p, cols=cols, channel_axis=[-1] if last else None, **_PLAIN)


class _OverlapAdd:
    name, input = "overlap_add", "frames"

    @staticmethod
    def shape(p: Parameters, _maximum: Any) -> list[Any]:
        *batch, count, size = p.frames.shape
        return [*batch, (count - 1) * p.step + size if p.length == -1 else p.length]

    @staticmethod
    def kernel(_p: Parameters, shape: Any) -> Any:
        return shape[-1:]

    @staticmethod
    def spread(ops: ArrayOps, p: Parameters, signal: Any, shape: Any) -> Any:
        if p.edge == geometry.DROP or not shape[-1]:
            return ops.slide(signal, -1, shape[-1], p.step)[..., : shape[-2], :]
        rows = signal.reshape(math.prod(shape[:-2]), 1, signal.shape[-1])
        frames = window((shape[-1],), stride=p.step, layout="patches")
        return ops.apply("unfold", frames, x=rows, edge=p.edge).reshape(shape)

    @staticmethod
    def stretched(_ops: ArrayOps, _p: Parameters, weight: Any, _shape: Any) -> Any:
        return weight

    @staticmethod
    def summed_over_one_plane(ops: ArrayOps, p: Parameters, weight: Any, shape: Any) -> Any:
        return ops.apply("overlap_add", p, frames=ops.broadcast_to(weight, shape[-2:]), **_PLAIN)


def _sum_rules(kind: type[_Fold] | type[_OverlapAdd]) -> Rules:
    def over_weights(ops: ArrayOps, p: Parameters, image: Any, shape: Any) -> Any:
        if not p.mean:
            return image
        dtype, weight = ops.real_dtype(image.dtype), p.weight
        if weight is None:
            weight = ops.broadcast_to(ops.ones(dtype, [image]), kind.kernel(p, shape))
        weight = ops.astype(weight, dtype) ** (1 + p.squares)
        total = kind.summed_over_one_plane(ops, p, weight, shape)
        is_covered = total != 0
        total = ops.where(is_covered, total, 1)
        if getattr(total, "requires_grad", True):
            # The square of a tiny total would turn a gradient of 0 into NaN.
            image, total = image / ops.stop_gradient(total), total / ops.stop_gradient(total)
        return ops.where(is_covered, image / total, 0)

    def adjoint(ops: ArrayOps, grad: Any, shape: Any, p: Parameters) -> Any:
        windows = kind.spread(ops, p, over_weights(ops, p, grad, shape), shape)
        if p.weight is None:
            return windows
        return windows * kind.stretched(
            ops, p, ops.astype(p.weight, ops.real_dtype(grad.dtype)), shape
        )

    def in_steps(ops: ArrayOps, p: Parameters) -> Any:
        x = getattr(p, kind.input)
        dtype = x.dtype if p.dtype is None else p.dtype
        p = p._replace(weight=ops.astype(p.weight, ops.real_dtype(x.dtype, dtype)))
        weighted = {kind.input: x * kind.stretched(ops, p, p.weight, x.shape)}
        result = over_weights(ops, p, ops.apply(kind.name, p, **weighted, **_PLAIN), x.shape)
        return ops.astype(result.round() if ops.is_whole(dtype) else result, dtype)

    return Rules(kind.shape, adjoint, in_steps=in_steps)


def _unfolded(p: Parameters, maximum: Any) -> list[Any]:
    shape, rank, last = p.x.shape, len(p.kernel_size), has_channels_last(p, p.x.ndim)
    batch, channels = shape[: -rank - 1], shape[-1 if last else -rank - 1]
    count = math.prod(geometry.positions(p, shape[spatial_axes(p, len(shape))], p.edge, maximum))
    if not p.patches:
        return [*batch, channels * math.prod(p.kernel_size), count]
    patch = [*p.kernel_size, channels] if last else [channels, *p.kernel_size]
    return [*batch, count, *patch]


def _over_images(ops: ArrayOps, name: str, p: Parameters, sample: Any) -> Any:
    field, image_rank = ("x", p.x.ndim - 1) if name == "unfold" else ("cols", len(sample))
    x, p = (
        getattr(p, field),
        p._replace(channel_axis=[-1] if has_channels_last(p, image_rank) else None),
    )
    if image_rank == len(p.kernel_size) + 1:
        return ops.apply(name, p)
    return ops.apply(name, p, **{field: geometry.merged(x)}).reshape(x.shape[0], *sample)


def _over_signals(ops: ArrayOps, name: str, p: Parameters, _sample: Any) -> Any:
    count = p.grad.shape[0]
    if not p.input_sizes:
        return ops.apply(name, p, grad=p.grad[:, None], input_sizes=[count, 1], dim=1)[:, 0]
    return ops.apply(name, p, input_sizes=[count, *p.input_sizes], dim=p.dim + (p.dim >= 0))


def _probes() -> Iterator[Probe]:
    for dtype in SIZES:
        yield probe("unfold", window((2, 3), padding=1), x=Sample((3, 9, 13), dtype))
        yield probe("unfold", window((2, 3)), x=Sample((3, 2, 5), dtype))
        yield probe("unfold", window((2, 3), 1, 1, 2, "reflect"), x=Sample((3, 5, 7), dtype))
    for dtype in ("int16", "float32"):
        yield probe("unfold", window((16,), stride=8), x=Sample((3, 264), dtype))

    def in_a_cube(of: str, **sums: Any) -> Probe:
        cols = Sample((36, 45), of)
        return probe("fold", window((3, 2, 3)), cols=cols, output_size=[5, 4, 7], **sums)

    for dtype in SUMMED:
        yield probe("fold", window(3), cols=Sample((27, 35), dtype), output_size=[7, 9])
        yield probe("overlap_add", frames=Sample((3, 11, 7), dtype), step=1)
        yield in_a_cube(dtype)
    weight = Sample((3, 2, 3), "float32")
    yield from (in_a_cube(dtype, weight=weight) for dtype in FLOATS)
    yield in_a_cube("int16", weight=weight, dtype="float32")
    yield in_a_cube("int64", mean=True)


RULES["unfold"] = Rules(
    shape=_unfolded,
    adjoint=lambda ops, grad, shape, p: ops.apply(
        "fold", p, cols=grad, output_size=shape[spatial_axes(p, len(shape))]
    ),
    batched=_over_images,
)
RULES["fold"] = _sum_rules(_Fold)._replace(batched=_over_images)
RULES["overlap_add"] = _sum_rules(_OverlapAdd)
RULES["unfold_backward"] = Rules(
    shape=lambda p, _: p.input_sizes,
    adjoint=lambda ops, grad, _, p: ops.slide(grad, p.dim, p.size, p.step),
    batched=_over_signals,
)
_ROWS, _COLUMNS = [[1, 2, 3], [4, 5, 6]], [[1, 2], [2, 3], [4, 5], [5, 6]]
EXAMPLES += [
    example("unfold", _COLUMNS, window(2), x=[_ROWS]),
    example("fold", [[[1, 4, 3], [4, 10, 6]]], window(2), cols=_COLUMNS, output_size=[2, 3]),
    example("unfold_backward", [1, 2, 7, 5, 6], grad=_ROWS, input_sizes=[5], dim=0, size=3, step=2),
    example("overlap_add", [1, 2, 7, 5, 6], frames=_ROWS, step=2),
]
PROBES.append(_probes)
