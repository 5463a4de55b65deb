"""Runs a function over an image a few tiles at a time, and blends the results."""

import contextlib
import math
import sys
from collections.abc import Callable
from typing import Any, Literal, SupportsIndex

import numpy as np

from plica import _core, _library, _numpy, _window
from plica._arguments import Integers, choice, integer
from plica._arrays import Array, adapter_for, moved
from plica._blend import Mean, Nearest, checked_weight
from plica._dtypes import whole_name

__all__ = ["map_tiles"]

_BLENDS = ("mean", "nearest")
_MOST_COLOURS = 4


class _Shapes(_library.NumpyLike):
    has_values = False

    def allocate(self, shape: _library.Dims, dtype: np.dtype[Any]) -> Any:
        return np.broadcast_to(np.zeros((), dtype), shape)


def _without_gradients(x: Array, out: Array) -> Any:
    """fn may use PyTorch, whatever `x` is."""
    if "torch" not in sys.modules:
        return contextlib.nullcontext()
    from plica.torch import _tensors

    return _tensors.without_gradients(x, out)


class _MlxSources:
    """MLX cannot be asked whether it is differentiating, so the result must raise if it is."""

    def __init__(self, x: Array, weight: Any) -> None:
        self._tie = getattr(adapter_for(x), "without_derivatives", None)
        self._token = x
        self.add(weight)

    def add(self, source: Any) -> None:
        if self._tie:
            self._token = self.tied(type(self._token)(0), source)
            self._token.item()  # frees the source, unless it is being differentiated

    def tied(self, value: Array, *sources: Any) -> Array:
        if not self._tie:
            return value
        return self._tie("derivative through map_tiles", value, self._token, *sources)


def _as_bits(x: Array) -> Array:
    """A bfloat16 tensor would reach NumPy as a copy."""
    is_bfloat16 = str(getattr(x, "dtype", None)) == "torch.bfloat16"
    return x.detach().view(sys.modules["torch"].int16) if is_bfloat16 else x


def _check_out(x: Array, out: Array) -> None:
    """The library sees an overlap only between arrays of one kind."""
    own, other = adapter_for(x), adapter_for(out)
    if not other.WRITES:
        raise TypeError(f"out is a {type(out).__name__}; expected an array that can be written to")
    if other is _numpy:
        _numpy.check_out(out)
    on_host = {str(getattr(each, "device", "cpu")) for each in (x, out)} == {"cpu"}
    if not on_host:
        return
    image, target = own.to_host(_as_bits(x)), other.to_host(_as_bits(out))
    if own is not other and np.may_share_memory(image, target):
        raise _core.OverlapError("out overlaps x; expected separate memory")
    if image.size and target.size:
        views = (_numpy.library.view("x", each) for each in (image, target))
        if _core.overlap_in_a_file(*views):
            raise _core.OverlapError(
                "out overlaps x, or maps the same part of a file; expected separate memory"
            )


def _check_tiling(shape: tuple[int, ...], window: tuple[Any, ...]) -> None:
    kernel, _, _, stride, *_, channel_axis = window
    if any(step > size for step, size in zip(stride, kernel, strict=True)):
        raise ValueError(
            f"stride is {tuple(stride)}; expected at most kernel_size, {tuple(kernel)}, "
            "so that the tiles leave no gaps"
        )
    if channel_axis is None and 0 < shape[-1] < kernel[-1] and shape[-1] <= _MOST_COLOURS:
        raise ValueError(
            f"x has shape {shape}, whose last axis looks like channels; expected channel_axis=-1, "
            f"or channel_axis={-len(kernel) - 1} if they come first"
        )


def _in_native_order(array: Any) -> Any:
    """The same bytes. Converting them would read a whole mapped file."""
    is_swapped = isinstance(array, np.ndarray) and not array.dtype.isnative
    return array.view(array.dtype.newbyteorder()) if is_swapped else array


def map_tiles(
    fn: Callable[[Array], Array],
    x: Array,
    kernel_size: Integers,
    stride: Integers,
    *,
    batch_size: SupportsIndex = 1,
    edge: _window.Edge = "shift",
    padding_mode: _window.PaddingMode = "zeros",
    blend: Literal["mean", "nearest"] | None = None,
    weight: Array | Literal["gaussian", "hann"] = None,
    channel_axis: SupportsIndex | None = None,
    out: Array = None,
    progress: bool = False,
) -> Array:
    """Call `fn` on batches of tiles of `x`, and blend its results into one image.

    `x` and the geometry are as in `unfold`. A batch is (B, C, *kernel_size), or with
    `channel_axis=-1` has its channels last. `fn` may change the channel count, scale the tiles by
    whole factors, and give any kind of array on any device. What it makes of padding is dropped.
    The result has the dtype of fn's, and the kind and device of `x`; or all three of `out`.

    `blend` is their "mean" under `weight`, or takes each pixel from the tile whose centre is
    "nearest". That is the default for integers and bools, such as labels, unless `weight` is given.

    Only one batch and the result are held, so no gradient is recorded. `progress` counts the tiles
    on stderr.

    >>> plica.map_tiles(lambda tiles: 2 * tiles, [[1.0, 2, 3, 4, 5]], (4,), 2, weight="hann")
    array([[ 2.,  4.,  6.,  8., 10.]])
    """
    window = _window.arguments(kernel_size, 1, 0, stride, padding_mode, "patches")
    window += _window.options(edge, channel_axis)
    if (step := integer("batch_size", batch_size)) < 1:
        raise ValueError(f"batch_size is {step}; expected at least 1")
    sources = _MlxSources(x, weight)
    weight = checked_weight(weight)
    if blend is not None and choice("blend", blend, _BLENDS) and weight is not None:
        raise ValueError("weight is given; expected none, because blend is 'nearest'")
    own = adapter_for(x)
    reader = own if own.WRITES else _numpy
    if out is not None:
        _check_out(x, out)
    given = own.to_host(x) if reader is _numpy else x
    image, target = _in_native_order(given), _in_native_order(out)
    image = reader.adopt(image, image)
    outline = np.broadcast_to(np.uint8(0), tuple(image.shape))
    patches = _core.call(_Shapes(), "unfold", (outline, *window)).shape
    count = math.prod(patches[: -len(window[0]) - 1])
    _check_tiling(outline.shape, window)

    result: Mean | None = None
    home = image if out is None else target
    device = home.device
    with _without_gradients(x, out):
        for first in range(0, max(count, 1), step):
            size = min(step, count - first)
            tiles = reader.apply("_take_windows", (image, *window, first, size), None, image)
            if tiles.dtype != given.dtype:
                tiles.byteswap(inplace=True)
            tiles = fn(tiles if reader is own else own.adopt(tiles, x))
            if not hasattr(tiles, "shape"):
                raise TypeError(f"fn gave a {type(tiles).__name__}; expected one array")
            if not tiles.ndim or tiles.shape[0] != size:
                raise ValueError(f"fn gave shape {tuple(tiles.shape)}; expected {size} tiles")
            sources.add(tiles)
            if type(tiles) is not type(home) or tiles.device != device:
                tiles = moved(tiles, home)
            if result is None:
                are_labels = blend is None and weight is None and whole_name(tiles.dtype)
                if blend == "nearest" or are_labels:
                    result = Nearest(image, window, target, tiles)
                else:
                    result = Mean(image, window, weight, target, tiles)
            result.add(tiles, first)
            del tiles  # before the next batch is taken
            if progress:
                done = first + size
                print(f"\r{done}/{count} tiles", end="\n" * (done == count), file=sys.stderr)
    if target is not out:
        target.byteswap(inplace=True)
    assert result is not None
    if out is not None or reader is own:
        return result.image if out is None else out
    return sources.tied(own.adopt(result.image, x))
