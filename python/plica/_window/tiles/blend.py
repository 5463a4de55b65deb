"""An image from tiles that arrive in order: their weighted mean, or the nearest one."""

import bisect
import dataclasses
from collections.abc import Callable
from typing import Any

from plica._arrays.dispatch import Array, adapter_for
from plica._catalogue import OPERATORS
from plica._window.tiles.tiling import EVERY, Tiling, runs

# Takes an image's number, its first row and the one past the last, and those rows.
Write = Callable[[int, int, int, Any], None]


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

    def __init__(self, tiling: Tiling, image: Array) -> None:
        self._tiling, self._images = tiling, image[None] if tiling.images is None else image
        for axis, parts in enumerate(tiling.parts):  # what "drop" leaves out
            before = (EVERY,) * (1 + (not tiling.channels_last) + axis)
            self._images[(*before, slice(parts[-1][0].stop, None))] = 0

    def add(self, tiles: Array, first: int, is_skipped: bool = False) -> None:
        tiling = self._tiling
        if tiles.dtype != self._images.dtype:
            tiles = rounded(tiling, tiles, self._images.dtype)
        for i in range(len(tiles)):
            image, *indices = tiling.place(first + i)
            in_image, in_tile = zip(*map(list.__getitem__, tiling.parts, indices), strict=True)
            own = tiles[(i, *tiling.arranged(EVERY, in_tile))]
            self._images[(image, *tiling.arranged(EVERY, in_image))] = own


class _Bands:
    """Holds the image under one row of tiles, and writes the rows that no later tile reaches."""

    def __init__(self, tiling: Tiling, like: Array, dtype: Any, write: Write) -> None:
        self._tiling, self._like, self._dtype, self._write = tiling, like[:0], dtype, write

    def add(self, tiles: Array, first: int, is_skipped: bool = False) -> None:
        per_row = self._tiling.per_row
        for start, count in runs(range(first, first + len(tiles)), per_row):
            image, row = self._tiling.place(start)[:2]
            if start % per_row == 0:
                self._begin(row)
            self._add(tiles[start - first :][:count], row, start % per_row, is_skipped)
            if (start + count) % per_row == 0:
                self._finish(image, row)

    def _begin(self, row: int) -> None:
        raise NotImplementedError

    def _add(self, tiles: Array, row: int, first: int, is_skipped: bool) -> None:
        raise NotImplementedError

    def _finish(self, image: int, row: int) -> None:
        raise NotImplementedError


class NearestBands(_Bands):
    def _begin(self, row: int) -> None:
        tiling, start = self._tiling, self._tiling.starts[0][row]
        is_last = row + 1 == tiling.grid[1]
        # The last row's band has what is dropped, or lacks what is padding. It is still one row.
        band = tiling.band(tiling.sizes[0] - start if is_last else tiling.kernel[0])
        self._band = image_for(band, self._like, self._dtype)
        self._nearest = Nearest(band, self._band)

    def _add(self, tiles: Array, row: int, first: int, is_skipped: bool) -> None:
        self._nearest.add(tiles, first)

    def _finish(self, image: int, row: int) -> None:
        tiling, (kept, own) = self._tiling, self._tiling.parts[0][row]
        end = tiling.sizes[0] if row + 1 == tiling.grid[1] else kept.stop
        self._write(
            image, kept.start, end, self._band[tiling.rows(own.start, own.start + end - kept.start)]
        )
        del self._band, self._nearest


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

    def rows(self, begin: int, end: int) -> Any:
        return self._image[self._tiling.rows(begin - self._top, end - self._top)]


class MeanBands(_Bands):
    """With `ones`, a tile of one channel, it is the mean of the tiles that are not skipped."""

    def __init__(
        self, tiling: Tiling, like: Array, dtype: Any, write: Write, weight: Array, ones: Array
    ) -> None:
        super().__init__(tiling, like, dtype, write)
        sums = sums_for(tiling, like, dtype)
        is_complex = "complex" in str(like.dtype)
        wide = dtype if not len(sums) else like.dtype if is_complex else sums.dtype
        self._mean = _MovingMean(tiling, like, wide, weight)
        self._ones = ones
        self._share = None if ones is None else _MovingMean(tiling, ones, ones.dtype, weight)

    def _begin(self, row: int) -> None:
        for each in filter(None, (self._mean, self._share)):
            each.begin(row)

    def _add(self, tiles: Array, row: int, first: int, is_skipped: bool) -> None:
        self._mean.add(tiles, first)
        for i in range(len(tiles)) if self._share else ():
            self._share.add(self._ones * (not is_skipped), first + i)  # type: ignore[union-attr]

    def _finish(self, image: int, row: int) -> None:
        begin, end = [*self._tiling.starts[0][row : row + 2], self._tiling.sizes[0]][:2]
        block = self._mean.rows(begin, end)
        if self._share:
            share = self._share.rows(begin, end)
            block = block / (share + (share == 0))
        if block.dtype != self._dtype:
            block = rounded(self._tiling, block[None], self._dtype)[0]
        self._write(image, begin, end, block)
