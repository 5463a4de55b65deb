"""Arrays that only slice, as Zarr's, h5py's and Dask's do. They go a band of rows at a time.

A thread reads ahead, and another writes behind. Both keep to the store's chunks.
"""

import bisect
import itertools
import math
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._arrays import labels, library, ndarrays
from plica._arrays.dispatch import adapter_for
from plica._window.tiles.tiling import Tiling

_MOST_TILES_IN_A_CHUNK = 4  # of its height. A taller one is not held whole.
_PIECE = 2**21  # elements in one request to a store, whose codecs hold copies of them
PADDINGS: dict[int, Any] = {1: "reflect", 2: "edge", 3: "wrap"}


def is_store(x: Any) -> bool:
    if isinstance(x, np.ndarray | np.generic) or labels.is_pandas(x) or library.is_sparse(x):
        return False
    slices = all(hasattr(x, each) for each in ("shape", "dtype", "__getitem__"))
    return slices and adapter_for(x) is ndarrays.ADAPTER


def is_same_store(a: Any, b: Any) -> bool:
    """Zarr and h5py tell of two handles on one array. Zarr's == would compare their contents."""
    if type(a) is type(b) and hasattr(type(a), "store_path"):
        return str(a.store_path) == str(b.store_path)
    return a is b or (type(a) is type(b) and hasattr(type(a), "id") and a.id == b.id)


def only_reads_its_file(x: Any) -> bool:
    """Dask and xarray keep what is assigned to them in memory."""
    if getattr(x, "encoding", {}).keys() & {"source", "preferred_chunks"}:
        return True
    graph = x.__dask_graph__() if hasattr(type(x), "__dask_graph__") else None
    leaves = (getattr(each, "value", each) for each in (graph or {}).values())
    return any(isinstance(each, np.memmap) or is_store(each) for each in leaves)


class Rows:
    """The rows of a store's images, each with a channel axis."""

    def __init__(self, store: Any, tiling: Tiling) -> None:
        self._store, self._tiling = store, tiling
        has_batch, height = tiling.images is not None, tiling.sizes[0]
        self._has_channel = len(store.shape) > len(tiling.sizes) + has_batch
        axis = has_batch + (self._has_channel and not tiling.channels_last)
        # xarray keeps the chunks of a file among its encoding.
        chunks = getattr(store, "shards", None) or getattr(store, "chunks", None)
        chunks = chunks or getattr(store, "encoding", {}).get("chunks")
        own = chunks[axis] if chunks else 1
        self._borders: Any = (
            list(itertools.accumulate(own, initial=0))
            if isinstance(own, tuple)
            else range(0, height + own, own)
        )
        self._width = np.max(chunks[axis + 1]) if chunks and len(tiling.sizes) > 1 else None

    def chunk_at(self, row: int) -> tuple[int, int]:
        """Its first row, and the one past it."""
        after = bisect.bisect_right(self._borders, row)
        begin, end = self._borders[after - 1], min(self._borders[after], self._tiling.sizes[0])
        is_held = end - begin <= _MOST_TILES_IN_A_CHUNK * self._tiling.kernel[0]
        return (begin, end) if is_held else (row, row + 1)

    def _pieces(self, image: int, begin: int, end: int) -> Iterator[tuple[Any, Any]]:
        """Whole chunks side by side, as indices into the store and into a block of these rows."""
        tiling, batch = self._tiling, (image,) * (self._tiling.images is not None)
        columns: list[tuple[slice, ...]] = [()]
        if self._width:
            shape = self._store.shape[len(batch) :]
            each = math.prod(shape) // math.prod(tiling.sizes[:2]) * (end - begin) * self._width
            step = int(self._width * max(_PIECE // each, 1))
            columns = [(slice(at, at + step),) for at in range(0, tiling.sizes[1], step)]
        rows = tiling.rows(begin, end)[0 if self._has_channel else -1 :]
        for own in columns:
            yield (*batch, *rows, *own), (*tiling.rows(0, None), *own)

    def read(self, image: int, begin: int, end: int) -> Any:
        block = None
        for stored, held in self._pieces(image, begin, end):
            piece = ndarrays.as_input("x", self._store[stored])
            piece = piece if self._has_channel else self._tiling.with_channel(piece)
            if not self._width:
                return piece
            if block is None:
                channels = piece.shape[-1 if self._tiling.channels_last else 0]
                block = np.empty(self._tiling.band(end - begin).shape(channels), piece.dtype)
            block[held] = piece
        return block

    def write(self, image: int, begin: int, end: int, blocks: list[Any]) -> None:
        for stored, held in self._pieces(image, begin, end):
            piece = _joined(self._tiling, [each[held] for each in blocks])
            self._store[stored] = (
                piece if self._has_channel else self._tiling.without_channel(piece)
            )


def _joined(tiling: Tiling, blocks: list[Any]) -> Any:
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, int(not tiling.channels_last))


class Reader:
    """Gives the part under each of `rows` in turn. Rows of tiles count through all images."""

    def __init__(self, store: Any, tiling: Tiling, rows: list[int], thread: Executor) -> None:
        self._rows, self._tiling, self._thread = Rows(store, tiling), tiling, thread
        self._coming = iter(rows)
        self._asked = -1, 0  # the image, and how far down
        self._held: list[tuple[int, int, Any]] = []
        self._next = self._ask()
        self._row, self._band = -1, None

    def _span(self, row: int) -> tuple[int, int, int]:
        image, index = divmod(row, self._tiling.grid[1])
        begin = self._tiling.starts[0][index]
        return image, begin, min(begin + self._tiling.kernel[0], self._tiling.sizes[0])

    def _ask(self) -> tuple[int, int, Future[Any]] | None:
        if (row := next(self._coming, None)) is None:
            return None
        image, begin, end = self._span(row)
        begin = max(begin, self._asked[1]) if image == self._asked[0] else begin
        if begin >= end:
            return None
        self._asked = image, self._rows.chunk_at(end - 1)[1]
        return (
            begin,
            self._asked[1],
            self._thread.submit(self._rows.read, image, begin, self._asked[1]),
        )

    def _padded(self, band: Any, image: int, lacking: int) -> Any:
        tiling, axis = self._tiling, int(not self._tiling.channels_last)
        if not tiling.padding_mode:
            return np.pad(band, [(0, lacking * (i == axis)) for i in range(band.ndim)])
        rows = np.pad(np.arange(tiling.sizes[0]), (0, lacking), PADDINGS[tiling.padding_mode])[
            -lacking:
        ]
        block = self._thread.submit(self._rows.read, image, int(rows.min()), int(rows.max()) + 1)
        return _joined(tiling, [band, block.result().take(rows - rows.min(), axis)])

    def band(self, row: int) -> NDArray[Any]:
        if row != self._row:
            image, begin, end = self._span(row)
            is_same_image = self._row // self._tiling.grid[1] == image
            self._row, self._band = row, None
            self._held = [each for each in self._held if is_same_image and each[1] > begin]
            if self._next is not None:
                self._held.append((*self._next[:2], self._next[2].result()))
            blocks = [
                x[self._tiling.rows(max(begin - top, 0), end - top)] for top, _, x in self._held
            ]
            self._band = _joined(self._tiling, blocks)
            later = self._tiling.starts[0][row % self._tiling.grid[1] + 1 :]
            self._held = [each for each in self._held if later and each[1] > later[0]]
            del blocks  # before the next one is read
            self._next = self._ask()
            if lacking := begin + self._tiling.kernel[0] - end:
                self._band = self._padded(self._band, image, lacking)
        return self._band  # type: ignore[return-value]


class Writer:
    """Takes each image's rows in order. It owns the blocks that it is given."""

    def __init__(self, store: Any, tiling: Tiling, thread: Executor) -> None:
        self._rows, self._tiling, self._thread = Rows(store, tiling), tiling, thread
        self._blocks: list[Any] = []
        self._done = 0
        self._last: Future[None] | None = None

    def __call__(self, image: int, begin: int, end: int, block: Any) -> None:
        tiling, is_last = self._tiling, end == self._tiling.sizes[0]
        ready = end if is_last else max(self._rows.chunk_at(end)[0], self._done)
        if ready <= begin:
            self._blocks.append(block)
            return
        whole = [*self._blocks, block[tiling.rows(0, ready - begin)]]
        self._blocks = [block[tiling.rows(ready - begin, None)]] * (ready < end)
        self.finish()
        self._last = self._thread.submit(self._rows.write, image, self._done, ready, whole)
        self._done = 0 if is_last else ready

    def finish(self) -> None:
        if self._last is not None:
            self._last.result()
