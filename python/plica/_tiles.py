"""Runs a function over an image a few tiles at a time, and blends the results."""

import contextlib
import math
import sys
from collections.abc import Callable
from typing import Any, Literal, SupportsIndex

import numpy as np

from plica import _core, _library, _numpy, _window
from plica._arguments import Integers, integer
from plica._arrays import Array, adapter_for, moved
from plica._blend import Blend, checked_weight

__all__ = ["map_tiles"]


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


def _check_out(x: Array, out: Array) -> None:
    """The library sees an overlap only between arrays of one kind."""
    own, other = adapter_for(x), adapter_for(out)
    if not other.WRITES:
        raise TypeError(f"out is a {type(out).__name__}; expected an array that can be written to")
    if other is _numpy:
        _numpy.check_out(out)
    on_host = {str(getattr(each, "device", "cpu")) for each in (x, out)} == {"cpu"}
    if own is not other and on_host and np.may_share_memory(own.to_host(x), other.to_host(out)):
        raise _core.OverlapError("out overlaps x; expected separate memory")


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
    weight: Array | Literal["gaussian", "hann"] = None,
    channel_axis: SupportsIndex | None = None,
    out: Array = None,
    progress: bool = False,
) -> Array:
    """Call `fn` on batches of tiles of `x`, and blend its results by a weighted mean.

    `x` and the geometry are as in `unfold`. A batch is (B, C, *kernel_size), or with
    `channel_axis=-1` has its channels last. `fn` may change the channel count, scale the tiles by
    whole factors, and give any kind of array on any device. What it makes of padding is dropped.
    The result has the dtype of fn's, and the kind and device of `x`; or all three of `out`.

    Only one batch and the result are held, so no gradient is recorded. `progress` counts the tiles
    on stderr.

    >>> plica.map_tiles(lambda tiles: 2 * tiles, [[1.0, 2, 3, 4, 5]], (4,), 2, weight="hann")
    array([[ 2.,  4.,  6.,  8., 10.]])
    """
    window = _window.arguments(kernel_size, 1, 0, stride, padding_mode, "patches")
    window += _window.options(edge, channel_axis)
    if (step := integer("batch_size", batch_size)) < 1:
        raise ValueError(f"batch_size is {step}; expected at least 1")
    weight = checked_weight(weight)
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

    blend, home = None, image if out is None else target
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
            if type(tiles) is not type(home) or tiles.device != device:
                tiles = moved(tiles, home)
            blend = blend or Blend(image, window, weight, target, tiles)
            blend.add(tiles, first)
            del tiles  # before the next batch is taken
            if progress:
                done = first + size
                print(f"\r{done}/{count} tiles", end="\n" * (done == count), file=sys.stderr)
    if target is not out:
        target.byteswap(inplace=True)
    assert blend is not None
    return out if out is not None else blend.image if reader is own else own.adopt(blend.image, x)
