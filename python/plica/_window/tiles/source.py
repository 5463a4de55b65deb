"""The tiles of an image, a batch at a time, and which of them a mask leaves."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._arrays import ndarrays
from plica._arrays.dispatch import Array, adapter_for, described
from plica._catalogue import OPERATORS
from plica._window.tiles.tiling import Tiling, runs


def in_native_order(array: Any) -> Any:
    """The same bytes. Converting them would read a whole mapped file."""
    is_swapped = isinstance(array, np.ndarray) and not array.dtype.isnative
    return array.view(array.dtype.newbyteorder()) if is_swapped else array


def wanted_tiles(tiling: Tiling, mask: Array, by_parts: bool) -> NDArray[Any]:
    """Whether each tile, or else the part of it that is kept, has an element of the mask."""
    if mask is None:
        return np.broadcast_to(True, math.prod(tiling.grid))
    mask = mask if hasattr(mask, "shape") else described(mask)
    shape, batch = tuple(mask.shape), (tiling.images, *tiling.sizes)
    if shape not in (tiling.sizes, batch):
        raise ValueError(
            f"mask has shape {shape}; expected the image's without channels, {tiling.sizes}"
        )
    spans = [
        [part for part, _ in parts] if by_parts else [slice(at, at + size) for at in starts]
        for parts, starts, size in zip(tiling.parts, tiling.starts, tiling.kernel, strict=True)
    ]
    found = []
    for *image, rows in itertools.product(*[range(tiling.grid[0])] * (shape == batch), spans[0]):
        band = mask[(*image, rows)]
        columns = adapter_for(band).to_host(band).any(0)
        found += [columns[each].any() for each in itertools.product(*spans[1:])]
    return np.tile(np.array(found, bool), 1 if shape == batch else tiling.grid[0])


def _taken(tiling: Tiling, image: Array, first: int, count: int, out: Array) -> Array:
    arguments = OPERATORS["_take_windows"].arguments(
        tiling.window, x=image, first=first, count=count
    )
    return adapter_for(image).apply("_take_windows", arguments, out, image)


class InMemory:
    def __init__(self, x: Array, tiling: Tiling, is_plain: bool) -> None:
        own = adapter_for(x)
        self._x, self._tiling = x, tiling
        reader = own if own.writes else ndarrays.ADAPTER
        given = own.to_host(x) if reader is ndarrays.ADAPTER else x
        image = reader.adopt(in_native_order(given), given)
        self._is_swapped = image.dtype != given.dtype
        self.image = tiling.with_channel(image) if is_plain else image

    def take(self, numbers: list[int]) -> Array:
        some = runs(numbers, math.prod(self._tiling.grid)) or [(0, 0)]
        first = some[0][0] if len(some) == 1 else 0
        tiles, done = _taken(self._tiling, self.image, first, len(numbers), None), 0
        for first, count in some if len(some) > 1 else ():
            _taken(self._tiling, self.image, first, count, tiles[done : done + count])
            done += count
        if self._is_swapped:
            tiles.byteswap(inplace=True)
        own = adapter_for(self._x)
        return tiles if own.writes else own.adopt(tiles, self._x)
