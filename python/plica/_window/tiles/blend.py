"""An image from tiles that arrive in order: their weighted mean, or the nearest one."""

import bisect
import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Any

from plica._arrays.dispatch import Array, adapter_for
from plica._catalogue import OPERATORS
from plica._window.tiles.tiling import EVERY, Box, Tiling, runs

# Takes an image's number, some of its pixels, and their values or None for zeros.
Write = Callable[[int, Box, Any], None]


def _run(name: str, tiling: Tiling, tiles: Array, dtype: Any, out: Array = None, **own: Any) -> Any:
    shape = list(tiling.shape(tiles.shape[-1 if tiling.channels_last else 1]))
    arguments = OPERATORS[name].arguments(
        tiling.window, tiles=tiles, shape=shape, dtype=dtype, **own
    )
    return adapter_for(tiles).apply(name, arguments, out, tiles)


def sums_for(tiling: Tiling, like: Array, dtype: Any) -> Array:
    """Empty, if an image of that dtype can hold its own."""
    return _run("_window_sums", tiling, like, dtype)


def image_for(tiling: Tiling, like: Array, dtype: Any, out: Array = None, x: Array = None) -> Array:
    """Checks `out`, also against the `x` that is being read, or else allocates it."""
    sums = sums_for(tiling, like, dtype)
    return _run("_add_windows", tiling, like[:0], dtype, out, first=0, sums=sums, x=x)


def none_like(tiling: Tiling, tiles: Array) -> Array:
    """No tiles of that kind. A slice would keep the batch alive."""
    return image_for(dataclasses.replace(tiling, images=0, sizes=tiling.kernel), tiles, tiles.dtype)


def rounded(tiling: Tiling, tiles: Array, dtype: Any) -> Array:
    """As the mean rounds: each tile is an image of one window."""
    size = tuple(tiles.shape[1:-1] if tiling.channels_last else tiles.shape[2:])
    whole = Tiling(len(tiles), size, size, size, tiling.edge, tiling.channels_last)
    return _run("_add_windows", whole, tiles, dtype, first=0, sums=sums_for(whole, tiles, dtype))


class Mean:
    def __init__(self, tiling: Tiling, image: Array, like: Array, weight: Array) -> None:
        self._tiling, self._image, self._weight = tiling, image, weight
        self._sums = sums_for(tiling, like, image.dtype)

    def add(self, tiles: Array, first: int, is_skipped: bool = False) -> None:
        fields = {"first": first, "weight": self._weight, "sums": self._sums}
        _run("_add_windows", self._tiling, tiles, self._image.dtype, self._image, **fields)


class Nearest:
    """Each element is copied from the tile whose centre is nearest."""

    def __init__(self, tiling: Tiling, dtype: Any, write: Write) -> None:
        self._tiling, self._dtype, self._write = tiling, dtype, write

    def add(self, tiles: Array, first: int, is_skipped: bool = False) -> None:
        tiling = self._tiling
        if tiles.dtype != self._dtype:
            tiles = rounded(tiling, tiles, self._dtype)
        for i in range(len(tiles)):
            image, *indices = tiling.place(first + i)
            in_image, in_tile = zip(*map(list.__getitem__, tiling.parts, indices), strict=True)
            self._write(image, in_image, tiles[(i, *tiling.arranged(EVERY, in_tile))])
            if not tiling.edge:
                self._clear_dropped(image, indices, in_image)

    def _clear_dropped(self, image: int, indices: list[int], kept: Box) -> None:
        sides = zip(kept, indices, self._tiling.grid[1:], self._tiling.sizes, strict=True)
        spans = (
            [own, slice(own.stop, size)] if index + 1 == count and own.stop < size else [own]
            for own, index, count, size in sides
        )
        for box in itertools.islice(itertools.product(*spans), 1, None):
            self._write(image, box, None)


class _MovingMean:
    """A row of tiles gets the whole image's bits in an image of just the rows that overlap it."""

    def __init__(self, tiling: Tiling, like: Array, dtype: Any, weight: Array) -> None:
        self._tiling, self._like, self._dtype, self._weight = tiling, like[:0], dtype, weight

    def begin(self, row: int) -> None:
        tiling, starts, size = self._tiling, self._tiling.starts[0], self._tiling.kernel[0]
        first = bisect.bisect_right(starts, starts[row] - size)
        last = bisect.bisect_left(starts, starts[row] + size) - 1
        top, end = (
            starts[first],
            tiling.sizes[0] if last + 1 == len(starts) else starts[last] + size,
        )
        band = tiling.band(end - top)
        image = image_for(band, self._like, self._dtype)  # only this row's part of it is touched
        if first < row:
            shared = starts[row], min(starts[row - 1] + size, end)
            image[tiling.rows(*(each - top for each in shared))] = self.rows(*shared)
        self._image, self._top, self._first = image, top, (row - first) * tiling.per_row
        self._mean = Mean(band, image, self._like, self._weight)

    def add(self, tiles: Array, first: int) -> None:
        self._mean.add(tiles, self._first + first)

    def rows(self, begin: int, end: int, *others: slice) -> Any:
        return self._image[(*self._tiling.rows(begin - self._top, end - self._top), *others)]


class MeanBands:
    """Holds the image under one row of tiles, and writes the pixels that no later tile reaches.

    With `ones`, a tile of one channel, it is the mean of the tiles that are not skipped.
    """

    def __init__(
        self, tiling: Tiling, like: Array, dtype: Any, write: Write, weight: Array, ones: Array
    ) -> None:
        self._tiling, self._dtype, self._write = tiling, dtype, write
        sums = sums_for(tiling, like, dtype)
        is_complex = "complex" in str(like.dtype)
        wide = dtype if not len(sums) else like.dtype if is_complex else sums.dtype
        self._mean = _MovingMean(tiling, like, wide, weight)
        self._ones = ones
        self._share = None if ones is None else _MovingMean(tiling, ones, ones.dtype, weight)

    def add(self, tiles: Array, first: int, is_skipped: bool = False) -> None:
        per_row = self._tiling.per_row
        for start, count in runs(range(first, first + len(tiles)), per_row):
            image, row = self._tiling.place(start)[:2]
            done = start % per_row
            for each in filter(None, (self._mean, self._share)) if done == 0 else ():
                each.begin(row)
            self._mean.add(tiles[start - first :][:count], done)
            for i in range(count) if self._share else ():
                self._share.add(self._ones * (not is_skipped), done + i)  # type: ignore[union-attr]
            self._finish(image, row, done, done + count)

    def _finish(self, image: int, row: int, *done: int) -> None:
        """Writes what the row's tiles between these two counts have finished."""
        tiling = self._tiling
        per_column = math.prod(tiling.grid[3:])
        spans = (row, row + 1), [count // per_column for count in done]
        box = [slice(0, size) for size in tiling.sizes]
        for axis, (starts, span) in enumerate(zip(tiling.starts, spans, strict=False)):
            box[axis] = slice(*(starts[i] if i < len(starts) else tiling.sizes[axis] for i in span))
        if any(each.start >= each.stop for each in box):
            return
        block = self._mean.rows(box[0].start, box[0].stop, *box[1:])
        if self._share:
            share = self._share.rows(box[0].start, box[0].stop, *box[1:])
            block = block / (share + (share == 0))
        if block.dtype != self._dtype:
            block = rounded(tiling, block[None], self._dtype)[0]
        self._write(image, tuple(box), block)
