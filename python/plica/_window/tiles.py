"""Runs a function over an image a few tiles at a time, and blends the results."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any, Literal, SupportsIndex

import numpy as np

from plica import _core
from plica._arguments import Integers, choice, integer
from plica._arrays import dispatch, ndarrays
from plica._arrays.dispatch import Array, adapter_for, moved
from plica._arrays.dtypes import whole_name
from plica._arrays.library import Dims, NumpyLike
from plica._catalogue import OPERATORS
from plica._rules.linear import PROBES
from plica._rules.samples import Probe, Sample, probe
from plica._window import geometry
from plica._window.blend import Mean, Nearest, checked_weight

__all__ = ["map_tiles"]

_BLENDS = ("mean", "nearest")
_MOST_COLOURS = 4


class _Shapes(NumpyLike):
    has_values = False

    def allocate(self, shape: Dims, dtype: np.dtype[Any]) -> Any:
        return np.broadcast_to(np.zeros((), dtype), shape)


class _Sources:
    """Where a framework cannot be asked whether it is differentiating, the result raises if so."""

    def __init__(self, x: Array, weight: Any) -> None:
        self._tie = adapter_for(x).without_derivatives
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


def _check_out(x: Array, out: Array) -> None:
    """The library sees an overlap only between arrays of one kind."""
    own, other = adapter_for(x), adapter_for(out)
    if not other.writes:
        raise TypeError(f"out is a {type(out).__name__}; expected an array that can be written to")
    if other is ndarrays.ADAPTER:
        ndarrays.check_out(out)
    on_host = {str(getattr(each, "device", "cpu")) for each in (x, out)} == {"cpu"}
    if not on_host:
        return
    image, target = (own.memory_of or own.to_host)(x), (other.memory_of or other.to_host)(out)
    if own is not other and np.may_share_memory(image, target):
        raise _core.OverlapError("out overlaps x; expected separate memory")
    if image.size and target.size:
        views = (ndarrays.LIBRARY.view("x", each) for each in (image, target))
        if _core.overlap_in_a_file(*views):
            raise _core.OverlapError(
                "out overlaps x, or maps the same part of a file; expected separate memory"
            )


def _check_tiling(shape: tuple[int, ...], window: geometry.Window) -> None:
    kernel, stride, channel_axis = window.kernel_size, window.stride, window.channel_axis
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
    edge: geometry.Edge = "shift",
    padding_mode: geometry.PaddingMode = "zeros",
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
    window = geometry.window(kernel_size, 1, 0, stride, padding_mode, "patches", edge, channel_axis)
    if (step := integer("batch_size", batch_size)) < 1:
        raise ValueError(f"batch_size is {step}; expected at least 1")
    sources = _Sources(x, weight)
    weight = checked_weight(weight)
    if blend is not None and choice("blend", blend, _BLENDS) and weight is not None:
        raise ValueError("weight is given; expected none, because blend is 'nearest'")
    own = adapter_for(x)
    reader = own if own.writes else ndarrays.ADAPTER
    if out is not None:
        _check_out(x, out)
    given = own.to_host(x) if reader is ndarrays.ADAPTER else x
    image, target = _in_native_order(given), _in_native_order(out)
    image = reader.adopt(image, image)
    unread = np.broadcast_to(np.uint8(0), tuple(image.shape))
    patches = _core.call(_Shapes(), "unfold", OPERATORS["unfold"].arguments(window, x=unread)).shape
    count = math.prod(patches[: -len(window.kernel_size) - 1])
    _check_tiling(unread.shape, window)

    result: Mean | None = None
    home = image if out is None else target
    device = home.device
    with contextlib.ExitStack() as guards:
        for guard in dispatch.gradient_guards:  # fn may use any framework, whatever `x` is
            guards.enter_context(guard(x, out))
        for first in range(0, max(count, 1), step):
            size = min(step, count - first)
            taken = OPERATORS["_take_windows"].arguments(window, x=image, first=first, count=size)
            tiles = reader.apply("_take_windows", taken, None, image)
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


def _probes() -> Iterator[Probe]:
    window = geometry.window((4, 5), stride=2, layout="patches", edge="shift")
    for dtype, sums in (("float32", 0), ("float16", 3 * 4 * 9)):
        arrays = {"weight": Sample((4, 5), "float32"), "sums": Sample((sums,), "float32")}
        tiles = Sample((9, 3, 4, 5), dtype)
        yield probe("_add_windows", window, tiles=tiles, shape=[3, 7, 9], first=0, **arrays)


PROBES.append(_probes)
