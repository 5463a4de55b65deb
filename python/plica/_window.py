"""Sliding windows over one, two or three axes."""

from typing import Any, Literal, SupportsIndex, get_args

from plica import _arguments
from plica._arguments import Integers, Padding, choice, integer, integers, per_axis
from plica._arrays import Array, apply, traced_whole

__all__ = ["fold", "overlap_add", "unfold", "unfold_backward"]

PaddingMode = Literal["zeros", "reflect", "replicate", "circular"]
Layout = Literal["columns", "patches"]
Reduce = Literal["sum", "mean"]
_MODES, _LAYOUTS, _REDUCTIONS = map(get_args, (PaddingMode, Layout, Reduce))


def _window(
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


def _reduction(reduce: str, weight: Array) -> tuple[bool, Array]:
    return choice("reduce", reduce, _REDUCTIONS) == 1, weight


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
    out: Array = None,
) -> Array:
    """Copy each of the L windows of `x`, shaped (N, C, *size), to a column or a patch.

    The length of `kernel_size` says over how many axes the windows slide; an integer means two.
    An axis's `padding` may be a pair, (before, after). The result is (N, C·kh·kw, L) for "columns"
    and (N, L, C, *kernel_size) for "patches". N may be absent from both sides.

    >>> plica.unfold([[[1, 2, 3], [4, 5, 6]]], 2)
    array([[1, 2],
           [2, 3],
           [4, 5],
           [5, 6]])
    >>> plica.unfold([[1, 2, 3]], (2,), padding=[(1, 0)], padding_mode="reflect")
    array([[2, 1, 2],
           [1, 2, 3]])
    """
    window = _window(kernel_size, dilation, padding, stride, padding_mode, layout)
    return apply("unfold", (x, *window), out)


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
    reduce: Reduce = "sum",
    weight: Array = None,
    out: Array = None,
) -> Array:
    """The adjoint of `unfold`: add each window to its place in an image of `output_size`.

    `weight` has the kernel's shape and multiplies each window. The "mean" divides by the summed
    weights, and is 0 where they are. Integers wrap, bools are or-ed, and 16-bit floats are summed
    in float32 and rounded once.

    >>> plica.fold([[1, 1]] * 4, (2, 3), 2)
    array([[[1, 2, 1],
            [1, 2, 1]]])
    >>> plica.fold([[1.0, 4.0], [2.0, 5.0]], 3, (2,), reduce="mean")
    array([[1., 3., 5.]])
    """
    window = _window(kernel_size, dilation, padding, stride, padding_mode, layout)
    size = per_axis("output_size", output_size, len(window[0]))
    return apply("fold", (cols, size, *window, *_reduction(reduce, weight)), out)


@traced_whole
def overlap_add(
    frames: Array,
    step: SupportsIndex,
    *,
    weight: Array = None,
    reduce: Reduce = "sum",
    out: Array = None,
) -> Array:
    """Add up frames that start `step` apart: (…, count, size) to (…, (count - 1)·step + size).

    `weight` and `reduce` are as in `fold`.

    >>> plica.overlap_add([[1, 1, 1], [1, 1, 1]], 2)
    array([1, 1, 2, 1, 1])
    """
    arguments = (integer("step", step), *_reduction(reduce, weight))
    return apply("overlap_add", (frames, *arguments), out)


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
    arguments = (sizes, integer("dim", dim), integer("size", size), integer("step", step))
    return apply("unfold_backward", (grad, *arguments), out)
