"""Sliding windows over one, two or three axes."""

import math
from collections.abc import Callable
from typing import Any, Literal, SupportsIndex, get_args

from plica import _arguments
from plica._arguments import Integers, Padding, choice, integer, integers, per_axis
from plica._arrays import Array, apply, described, traced_whole
from plica._dtypes import whole_name

__all__ = ["fold", "local_filter", "overlap_add", "unfold", "unfold_backward"]

PaddingMode = Literal["zeros", "reflect", "replicate", "circular"]
Layout = Literal["columns", "patches"]
Reduce = Literal["sum", "mean", "least_squares"]
Edge = Literal["drop", "shift", "pad"]
_MODES, _LAYOUTS, _REDUCTIONS, _EDGES = map(get_args, (PaddingMode, Layout, Reduce, Edge))


def arguments(
    kernel_size: Integers,
    dilation: Integers,
    padding: Padding,
    stride: Integers,
    padding_mode: str,
    layout: str,
) -> tuple[Any, ...]:
    kernel = _arguments.kernel(kernel_size)
    before, after = _arguments.padding_sides(padding, len(kernel))
    return (
        kernel,
        per_axis("dilation", dilation, len(kernel)),
        before,
        per_axis("stride", stride, len(kernel)),
        after,
        choice("padding_mode", padding_mode, _MODES),
        choice("layout", layout, _LAYOUTS) == 1,
    )


def options(edge: str, channel_axis: SupportsIndex | None) -> tuple[Any, ...]:
    axes = None if channel_axis is None else [integer("channel_axis", channel_axis)]
    return choice("edge", edge, _EDGES), axes


def _reduction(reduce: str, weight: Array, dtype: Any) -> tuple[Any, ...]:
    chosen = choice("reduce", reduce, _REDUCTIONS)
    return chosen > 0, weight, chosen == 2, dtype


def _overlaps(window: tuple[Any, ...], edge: str) -> bool:
    """Whether these settings let two taps meet in one element, whatever the image's size."""
    kernel, dilation, before, stride, after, mode, _ = window
    pads = any(each > 0 for each in (*before, *after)) or edge != "drop"
    if mode and pads:
        return True
    axes = zip(kernel, dilation, stride, strict=True)
    return any(
        size > 1 and (edge == "shift" or step < size * math.gcd(int(step), int(gap)))
        for size, gap, step in axes
    )


def _sum_dtype(x: Array, dtype: Any, out: Array, overlaps: Callable[[], Any]) -> Any:
    """An integer sum wraps only in a dtype that the caller chose."""
    name = whole_name(described(x).dtype) if dtype is None else None
    if name is None or name == "bool":
        return dtype
    if out is not None:
        return described(out).dtype
    return ("uint64" if name == "uint64" else "int64") if overlaps() else None


@traced_whole
def unfold(
    x: Array,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Padding = 0,
    stride: Integers = 1,
    *,
    padding_mode: PaddingMode = "zeros",
    layout: Layout = "columns",
    edge: Edge = "drop",
    channel_axis: SupportsIndex | None = None,
    out: Array = None,
) -> Array:
    """Copy each of the L windows of `x`, shaped (N, C, *size), to a column or a patch.

    The length of `kernel_size` says over how many axes the windows slide; an integer means two.
    An axis's `padding` may be a pair, (before, after). The result is (N, C·kh·kw, L) for "columns"
    and (N, L, C, *kernel_size) for "patches". N may be absent from both sides. With
    `channel_axis=-1`, the image and the patches have their channels last.

    Where the windows stop short of an axis's end, "drop" leaves the rest out, "shift" adds a window
    that ends there, and "pad" extends the axis by `padding_mode` until one more fits. The last two
    also extend an axis that is shorter than a window.

    >>> plica.unfold([[[1, 2, 3], [4, 5, 6]]], 2)
    array([[1, 2],
           [2, 3],
           [4, 5],
           [5, 6]])
    >>> plica.unfold([[1, 2, 3]], (2,), padding=[(1, 0)], padding_mode="reflect")
    array([[2, 1, 2],
           [1, 2, 3]])
    >>> plica.unfold([[1, 2, 3, 4, 5]], (2,), stride=2, edge="shift")
    array([[1, 3, 4],
           [2, 4, 5]])
    """
    window = arguments(kernel_size, dilation, padding, stride, padding_mode, layout)
    return apply("unfold", (x, *window, *options(edge, channel_axis)), out)


@traced_whole
def fold(
    cols: Array,
    output_size: Integers,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Padding = 0,
    stride: Integers = 1,
    *,
    padding_mode: PaddingMode = "zeros",
    layout: Layout = "columns",
    edge: Edge = "drop",
    channel_axis: SupportsIndex | None = None,
    reduce: Reduce = "sum",
    weight: Array = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The adjoint of `unfold`: add each window to its place in an image of `output_size`.

    `weight` has the kernel's shape and multiplies each window. The "mean" divides by the summed
    weights, and "least_squares" by their summed squares; both are 0 where those are. A mean of
    integers rounds to nearest even. Where windows can overlap, their sum is int64, or uint64 for
    that dtype, unless `dtype` or `out` says otherwise. Bools are or-ed, and 16-bit floats are
    summed in float32 and rounded once.

    >>> plica.fold([[1, 1]] * 4, (2, 3), 2)
    array([[[1, 2, 1],
            [1, 2, 1]]])
    >>> plica.fold([[1.0, 4.0], [2.0, 5.0]], 3, (2,), reduce="mean")
    array([[1., 3., 5.]])
    """
    window = arguments(kernel_size, dilation, padding, stride, padding_mode, layout)
    size = per_axis("output_size", output_size, len(window[0]))
    if reduce == "sum" and weight is None:
        dtype = _sum_dtype(cols, dtype, out, lambda: _overlaps(window, edge))
    others = (*_reduction(reduce, weight, dtype), *options(edge, channel_axis))
    return apply("fold", (cols, size, *window, *others), out)


@traced_whole
def overlap_add(
    frames: Array,
    step: SupportsIndex,
    *,
    weight: Array = None,
    reduce: Reduce = "sum",
    edge: Edge = "drop",
    length: SupportsIndex | None = None,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """Add up frames that start `step` apart: (…, count, size) to (…, (count - 1)·step + size).

    `weight`, `reduce` and `dtype` are as in `fold`: "least_squares" with the analysis window as the
    weight finishes an inverse STFT. `length` is that of the signal which `unfold` cut into these
    frames under `edge`. The rules "shift" and "pad" need it.

    >>> plica.overlap_add([[1, 1, 1], [1, 1, 1]], 2)
    array([1, 1, 2, 1, 1])
    """
    total = -1 if length is None else integer("length", length)
    if length is not None and type(total) is int and total < 0:
        raise ValueError(f"length is {total}; expected at least 0")
    hop = integer("step", step)
    if reduce == "sum" and weight is None:
        dtype = _sum_dtype(
            frames, dtype, out, lambda: edge == "shift" or hop < (0, *described(frames).shape)[-1]
        )
    others = (*_reduction(reduce, weight, dtype), choice("edge", edge, _EDGES), total)
    return apply("overlap_add", (frames, hop, *others), out)


@traced_whole
def local_filter(
    x: Array,
    weights: Array,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Padding = 0,
    stride: Integers = 1,
    *,
    padding_mode: PaddingMode = "zeros",
    out: Array = None,
) -> Array:
    """Apply a different kernel at each position: `unfold`, multiply, and sum over the taps.

    `x` is (N, C, *size) and `weights` (N, G, taps, *positions), with the taps in `unfold`'s order.
    G divides C, and consecutive channels share a group. The result is (N, C, *positions). N may be
    absent from all three.

    >>> plica.local_filter([[1, 2, 4]], [[[1, 0.5], [0, 0.5]]], (2,))
    array([[1., 3.]])
    """
    window = arguments(kernel_size, dilation, padding, stride, padding_mode, "columns")
    return apply("local_filter", (x, weights, *window[:-1]), out)


@traced_whole
def unfold_backward(
    grad: Array,
    input_sizes: Integers,
    dim: SupportsIndex,
    size: SupportsIndex,
    step: SupportsIndex,
    *,
    dtype: Any = None,
    out: Array = None,
) -> Array:
    """The adjoint of the view `Tensor.unfold(dim, size, step)` of an array shaped `input_sizes`.

    In `grad`, axis `dim` counts the windows and a last axis runs through each. Overlaps are summed
    as in `fold`.

    >>> plica.unfold_backward([[1, 1, 1], [1, 1, 1]], [5], 0, 3, 2)
    array([1, 1, 2, 1, 1])
    """
    sizes = integers("input_sizes", input_sizes)
    width, hop = integer("size", size), integer("step", step)
    dtype = _sum_dtype(grad, dtype, out, lambda: hop < width)
    return apply("unfold_backward", (grad, sizes, integer("dim", dim), width, hop, dtype), out)
