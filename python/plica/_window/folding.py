"""Copies windows out of an image or a signal, and adds them back."""

from collections.abc import Callable
from typing import Any, Literal, SupportsIndex, get_args

from plica._arguments import Integers, Padding, choice, integer, integers, per_axis
from plica._arrays.dispatch import Array, apply, described
from plica._arrays.dtypes import whole_name
from plica._catalogue import OPERATORS
from plica._tracing import traced_whole
from plica._window import folding_rules, geometry  # noqa: F401 (registers the rules)
from plica._window.geometry import Edge, Layout, PaddingMode

__all__ = ["fold", "overlap_add", "unfold", "unfold_backward"]

Reduce = Literal["sum", "mean", "least_squares"]
_REDUCTIONS = get_args(Reduce)
_UNFOLD, _FOLD = OPERATORS["unfold"], OPERATORS["fold"]


def _sum_dtype(x: Array, dtype: Any, out: Array, overlaps: Callable[[], Any]) -> Any:
    """An integer sum wraps only in a dtype that the caller chose."""
    name = whole_name(described(x).dtype) if dtype is None else None
    if name is None or name == "bool":
        return dtype
    if out is not None:
        return described(out).dtype
    return ("uint64" if name == "uint64" else "int64") if overlaps() else None


def _reduction(
    x: Array, reduce: str, weight: Array, dtype: Any, out: Array, overlaps: Callable[[], Any]
) -> tuple[bool, bool, Any]:
    """Whether it is a mean, whether of squared weights, and its dtype."""
    if reduce == "sum":
        return False, False, _sum_dtype(x, dtype, out, overlaps) if weight is None else dtype
    return True, choice("reduce", reduce, _REDUCTIONS) == 2, dtype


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
    given = geometry.window(
        kernel_size, dilation, padding, stride, padding_mode, layout, edge, channel_axis
    )
    return apply("unfold", _UNFOLD.arguments(given, x=x), out)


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
    given = geometry.window(
        kernel_size, dilation, padding, stride, padding_mode, layout, edge, channel_axis
    )
    size = per_axis("output_size", output_size, len(given.kernel_size))
    mean, squares, dtype = _reduction(
        cols, reduce, weight, dtype, out, lambda: geometry.may_overlap(given)
    )
    sums = {"mean": mean, "weight": weight, "squares": squares, "dtype": dtype}
    return apply("fold", _FOLD.arguments(given, cols=cols, output_size=size, **sums), out)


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
    hop, rule = integer("step", step), choice("edge", edge, geometry.EDGES)

    def overlaps() -> Any:
        return rule == geometry.SHIFT or hop < (0, *described(frames).shape)[-1]

    mean, squares, dtype = _reduction(frames, reduce, weight, dtype, out, overlaps)
    return apply("overlap_add", (frames, hop, mean, weight, squares, dtype, rule, total), out)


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
