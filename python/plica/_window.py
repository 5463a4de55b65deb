"""Sliding windows over one, two or three axes."""

from typing import Any, Literal, SupportsIndex, get_args

from plica import _arguments
from plica._arguments import Integers, Padding, choice, integer, integers, per_axis
from plica._arrays import Array, apply, traced_whole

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
    integers rounds to nearest even. Their sum wraps, unless a wider `dtype` holds it. Bools are
    or-ed, and 16-bit floats are summed in float32 and rounded once.

    >>> plica.fold([[1, 1]] * 4, (2, 3), 2)
    array([[[1, 2, 1],
            [1, 2, 1]]])
    >>> plica.fold([[1.0, 4.0], [2.0, 5.0]], 3, (2,), reduce="mean")
    array([[1., 3., 5.]])
    """
    window = arguments(kernel_size, dilation, padding, stride, padding_mode, layout)
    size = per_axis("output_size", output_size, len(window[0]))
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
    others = (*_reduction(reduce, weight, dtype), choice("edge", edge, _EDGES), total)
    return apply("overlap_add", (frames, integer("step", step), *others), out)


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
    out: Array = None,
) -> Array:
    """The adjoint of the view `Tensor.unfold(dim, size, step)` of an array shaped `input_sizes`.

    In `grad`, axis `dim` counts the windows and a last axis runs through each. Overlaps are summed
    as in `fold`.

    >>> plica.unfold_backward([[1, 1, 1], [1, 1, 1]], [5], 0, 3, 2)
    array([1, 1, 2, 1, 1])
    """
    sizes = integers("input_sizes", input_sizes)
    others = (sizes, integer("dim", dim), integer("size", size), integer("step", step))
    return apply("unfold_backward", (grad, *others), out)
