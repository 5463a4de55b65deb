"""An image from tiles that arrive a batch at a time: their weighted mean, or the nearest one."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._arguments import choice
from plica._arrays.dispatch import Array, adapter_for, moved
from plica._catalogue import OPERATORS
from plica._window import geometry
from plica._window.geometry import Window, has_channels_last, spatial_axes

_LEAST_WEIGHT = 1e-3

# From the distance to the tile's centre, in tiles. Gaussian is MONAI's default map.
_TAPERS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "gaussian": lambda distance: np.exp(-0.5 * (8 * distance) ** 2),
    "hann": lambda distance: np.cos(np.pi * distance) ** 2,
}


def _rescaled(length: int, name: str, old: int, new: int) -> int:
    if length * new % old:
        raise ValueError(
            f"fn shrinks a tile from {old} to {new}; expected {name} {length} to shrink evenly too"
        )
    return length * new // old


def _resized(weight: NDArray[Any], shape: list[int]) -> NDArray[Any]:
    """To the nearest element, as MONAI does it."""
    pairs = zip(weight.shape, shape, strict=True)
    return weight[np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in pairs))]


def _weight_map(weight: Any, kernel: list[int], scaled: list[int], sums: Array) -> Array:
    """Of the dtype, and on the device, of the sums."""
    dtype = f"f{sums.itemsize}"
    if weight is None:
        return None
    if not isinstance(weight, str):
        if list(weight.shape) not in (kernel, scaled):
            raise ValueError(f"weight has shape {weight.shape}; expected a tile's, {tuple(kernel)}")
        return moved(_resized(weight, scaled).astype(dtype), sums)
    tapers = [
        _resized(_TAPERS[weight]((np.arange(old) + 0.5) / old - 0.5), [new])
        for old, new in zip(kernel, scaled, strict=True)
    ]
    # Only the factors go to the device.
    factors = moved(np.concatenate(tapers).astype(dtype), sums)
    product = factors[: scaled[0]]
    for axis in range(1, len(scaled)):
        product = product[..., None] * factors[sum(scaled[:axis]) : sum(scaled[: axis + 1])]
    return product.clip(_LEAST_WEIGHT)


class Mean:
    """The result so far. The first of fn's results settles its shape and dtype."""

    def __init__(self, x: Array, window: Window, weight: Any, out: Array, first: Array):
        kernel, rank = window.kernel_size, len(window.kernel_size)
        last = has_channels_last(window, x.ndim)
        if first.ndim != rank + 2:
            raise ValueError(f"fn gave shape {tuple(first.shape)}; expected {rank + 2} axes")
        spatial = spatial_axes(window, x.ndim)
        scaled, shape = list(first.shape[spatial]), list(x.shape)
        sizes = list(zip(kernel, scaled, strict=True))
        if any(not new or (new % old and old % new) for old, new in sizes):
            raise ValueError(
                f"fn gave tiles of {tuple(scaled)}; "
                f"expected {tuple(kernel)}, or that scaled by whole factors"
            )
        shape[spatial] = (
            _rescaled(each, "the image's", *size)
            for each, size in zip(shape[spatial], sizes, strict=True)
        )
        shape[-1 if last else -rank - 1] = first.shape[-1 if last else 1]
        stride = [
            _rescaled(each, "stride", *size)
            for each, size in zip(window.stride, sizes, strict=True)
        ]
        self._adapter = adapter_for(first)
        self._window = window._replace(kernel_size=scaled, stride=stride, padding_mode=0)
        self._result = {"shape": shape, "dtype": None if out is None else out.dtype}
        self._sums = self._run("_window_sums", self._window, first, **self._result)
        self._weight = _weight_map(weight, kernel, scaled, self._sums)
        self._x = x if out is not None and adapter_for(x) is self._adapter else None
        self._tile = first.dtype, tuple(first.shape[1:])
        self.image = out

    def _run(
        self, name: str, window: Window, tiles: Array, out: Array = None, **fields: Any
    ) -> Any:
        arguments = OPERATORS[name].arguments(window, tiles=tiles, **fields)
        return self._adapter.apply(name, arguments, out, tiles)

    def _check(self, tiles: Array) -> None:
        dtype, shape = self._tile
        if tiles.dtype != dtype:
            raise TypeError(f"fn gave dtype {tiles.dtype}; expected {dtype}, as at first")
        if tuple(tiles.shape[1:]) != shape:
            raise ValueError(
                f"fn gave tiles of {tuple(tiles.shape[1:])}; expected {shape}, as at first"
            )

    def add(self, tiles: Array, first: int) -> None:
        self._check(tiles)
        fields = {"first": first, "weight": self._weight, "sums": self._sums, "x": self._x}
        self.image = self._run(
            "_add_windows", self._window, tiles, self.image, **self._result, **fields
        )


def _nearest_parts(length: int, size: int, step: int, edge: int) -> list[tuple[slice, slice]]:
    """For each tile along an axis, the elements nearest to its centre: in the axis, and in the
    tile. A tie goes to the earlier tile.
    """
    room = max(length - size, 0)
    starts = list(range(0, room + (step if edge else 1), step))
    if edge == geometry.SHIFT:
        starts[-1] = room
    borders = [(a + b + size + 1) // 2 for a, b in itertools.pairwise(starts)]
    borders = [min(each, length) for each in (0, *borders, starts[-1] + size)]
    return [
        (slice(begin, end), slice(begin - start, end - start))
        for start, (begin, end) in zip(starts, itertools.pairwise(borders), strict=True)
    ]


class Nearest(Mean):
    """Each element is copied from the tile whose centre is nearest."""

    def __init__(self, x: Array, window: Window, out: Array, first: Array):
        super().__init__(x, window, None, out, first)
        super().add(first[:0], 0)  # checks `out`, or allocates it
        own, rank = self._window, self.image.ndim
        self._last = has_channels_last(own, rank)
        self._images = self.image if rank == len(own.stride) + 2 else self.image[None]
        axes = zip(
            self.image.shape[spatial_axes(own, rank)], own.kernel_size, own.stride, strict=True
        )
        self._parts = [_nearest_parts(*each, own.edge) for each in axes]
        self._channels = () if self._last else (slice(None),)
        for axis, parts in enumerate(self._parts):  # what "drop" leaves out
            before = (slice(None),) * (1 + axis)
            self._images[(*before, *self._channels, slice(parts[-1][0].stop, None))] = 0

    def _rounded(self, tiles: Array) -> Array:
        """To the dtype of `out`, as the mean rounds: each tile is an image of one window."""
        whole = self._window._replace(channel_axis=[-1] if self._last else None)
        result = {"shape": list(tiles.shape), "dtype": self.image.dtype}
        sums = self._run("_window_sums", whole, tiles, **result)
        return self._run("_add_windows", whole, tiles, first=0, sums=sums, **result)

    def add(self, tiles: Array, first: int) -> None:
        self._check(tiles)
        if tiles.dtype != self.image.dtype:
            tiles = self._rounded(tiles)
        for i in range(len(tiles)):
            number, places = first + i, []
            for parts in reversed(self._parts):
                number, place = divmod(number, len(parts))
                places.append(parts[place])
            in_image, in_tile = zip(*reversed(places), strict=True)
            own = tiles[(i, *self._channels, *in_tile)]
            self._images[(number, *self._channels, *in_image)] = own


def checked_weight(weight: Any) -> Any:
    if isinstance(weight, str):
        choice("weight", weight, tuple(_TAPERS))
    if weight is None or isinstance(weight, str):
        return weight
    array = adapter_for(weight).to_host(weight)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise TypeError(f"weight has dtype {array.dtype}; expected floating, integer or bool")
    return array
