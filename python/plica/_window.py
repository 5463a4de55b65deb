"""Sliding windows. A size is one integer for both axes, or (height, width)."""

from typing import SupportsIndex

from plica._arguments import Integers, integer, integers, pair
from plica._arrays import Array, adapter_for


def _window(
    kernel_size: Integers, dilation: Integers, padding: Integers, stride: Integers
) -> tuple[list[int], ...]:
    return (
        pair("kernel_size", kernel_size),
        pair("dilation", dilation),
        pair("padding", padding),
        pair("stride", stride),
    )


def unfold(
    x: Array,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Integers = 0,
    stride: Integers = 1,
    *,
    out: Array = None,
) -> Array:
    """Copy each window of `x`, shaped (N, C, H, W), to a column: (N, C·kh·kw, L).

    N may be absent from both. The padding reads as zero.

    >>> plica.unfold([[[1, 2, 3], [4, 5, 6]]], 2)
    array([[1, 2],
           [2, 3],
           [4, 5],
           [5, 6]])
    """
    window = _window(kernel_size, dilation, padding, stride)
    return adapter_for(x).apply("unfold", x, window, out)


def fold(
    cols: Array,
    output_size: Integers,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Integers = 0,
    stride: Integers = 1,
    *,
    out: Array = None,
) -> Array:
    """The adjoint of `unfold`: add each column to its window of an image of `output_size`.

    Integers wrap, bools are or-ed, and 16-bit floats are summed in float32 and rounded once.

    >>> plica.fold([[1, 1]] * 4, (2, 3), 2)
    array([[[1, 2, 1],
            [1, 2, 1]]])
    """
    window = _window(kernel_size, dilation, padding, stride)
    return adapter_for(cols).apply("fold", cols, (pair("output_size", output_size), *window), out)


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
    return adapter_for(grad).apply("unfold_backward", grad, arguments, out)
