"""Arrays that only slice, as Zarr's, h5py's and Dask's do. They go a block of chunks at a time.

A thread reads a few blocks ahead, and another writes behind. A block is held from the first tile
that meets it to the last one.
"""

import bisect
import collections
import itertools
import math
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plica._arrays import labels, library, ndarrays
from plica._arrays.dispatch import adapter_for
from plica._window.tiles.tiling import EVERY, Box, Sizes, Tiling

_MOST_TILES_IN_A_CHUNK = 4  # of its height. A taller one is not held whole.
_BLOCK_ELEMENTS = 2**21
_BLOCKS_ON_THE_WAY = 2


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


class _Piece(NamedTuple):
    """What one block has of some pixels, along one axis."""

    block: int
    in_block: Any  # a slice, or indices
    among: slice  # the pixels


class _Blocks:
    """A grid over a store's images. A block is named by its image and its index along each axis."""

    def __init__(self, store: Any, tiling: Tiling, first_rows: list[int], ends: list[int]) -> None:
        """A row of blocks starts with the chunk of each first row, and after that of each end."""
        self._store, self._tiling = store, tiling
        has_batch = tiling.images is not None
        self._has_channel = len(store.shape) > len(tiling.sizes) + has_batch
        self.channels = math.prod(store.shape[has_batch:]) // math.prod(tiling.sizes)
        self._first_axis = has_batch + (self._has_channel and not tiling.channels_last)
        self.borders = [self._row_borders(first_rows, ends)]
        self.borders += [self._other_borders(axis) for axis in range(1, len(tiling.sizes))]

    def _chunk_borders(self, axis: int) -> Any:
        store = self._store  # xarray keeps the chunks of a file among its encoding
        chunks = getattr(store, "shards", None) or getattr(store, "chunks", None)
        chunks = chunks or getattr(store, "encoding", {}).get("chunks")
        own = chunks[self._first_axis + axis] if chunks else 1
        if isinstance(own, tuple):
            return list(itertools.accumulate(own, initial=0))
        return range(0, self._tiling.sizes[axis] + own, own)

    def _row_borders(self, first_rows: list[int], ends: list[int]) -> list[int]:
        chunks, height = self._chunk_borders(0), self._tiling.sizes[0]

        def chunk_at(row: int) -> tuple[int, int]:
            after = bisect.bisect_right(chunks, row)
            begin, end = chunks[after - 1], min(chunks[after], height)
            is_held = end - begin <= _MOST_TILES_IN_A_CHUNK * self._tiling.kernel[0]
            return (begin, end) if is_held else (row, row + 1)

        found = {chunk_at(row)[0] for row in first_rows if row < height}
        return sorted(found | {chunk_at(min(end, height) - 1)[1] for end in ends} | {0, height})

    def _other_borders(self, axis: int) -> list[int]:
        tiling, chunks, found = self._tiling, self._chunk_borders(axis), [0]
        across = self.channels * math.prod((*tiling.kernel[:axis], *tiling.sizes[axis + 1 :]))
        step, length = max(_BLOCK_ELEMENTS // across, tiling.stride[axis]), tiling.sizes[axis]
        while found[-1] + step < length:
            found.append(chunks[bisect.bisect_left(chunks, found[-1] + step)])
        return [*(each for each in found if each < length), length]

    def pieces(self, axis: int, pixels: slice) -> list[_Piece]:
        borders, found = self.borders[axis], []
        for block in range(
            bisect.bisect_right(borders, pixels.start) - 1, bisect.bisect_left(borders, pixels.stop)
        ):
            top = borders[block]
            begin, end = max(pixels.start, top), min(pixels.stop, borders[block + 1])
            among = slice(begin - pixels.start, end - pixels.start)
            found.append(_Piece(block, slice(begin - top, end - top), among))
        return found

    def box(self, name: Sizes) -> Box:
        return tuple(slice(*at[i : i + 2]) for at, i in zip(self.borders, name[1:], strict=True))

    def _index(self, name: Sizes) -> Any:
        box = self._tiling.arranged(EVERY, self.box(name)) if self._has_channel else self.box(name)
        return (*name[: self._tiling.images is not None], *box)

    def read(self, name: Sizes) -> Any:
        block = ndarrays.as_input("x", self._store[self._index(name)])
        return block if self._has_channel else self._tiling.with_channel(block)

    def write(self, name: Sizes, block: Any) -> None:
        given = block if self._has_channel else self._tiling.without_channel(block)
        self._store[self._index(name)] = given


class Reader:
    """Gives the wanted tiles in their order."""

    def __init__(self, store: Any, tiling: Tiling, wanted: NDArray[Any], thread: Executor) -> None:
        self._tiling, self._wanted, self._thread = tiling, wanted.reshape(tiling.grid), thread
        tops = tiling.starts[0]
        self._blocks = _Blocks(store, tiling, tops, [top + tiling.kernel[0] for top in tops])
        self._pieces = [
            [self._pieces_at(axis, start) for start in starts]
            for axis, starts in enumerate(tiling.starts)
        ]
        self._readers = [collections.defaultdict[int, set[int]](set) for _ in tiling.sizes]
        for readers, along in zip(self._readers, self._pieces, strict=True):
            for index, pieces in enumerate(along):
                for piece in pieces:
                    readers[piece.block].add(index)
        self._held: dict[Sizes, Future[Any]] = {}
        self._uses: dict[Sizes, int] = {}  # that are still to come
        self._ahead: set[Sizes] = set()  # of any use
        self._next_tile, self._asking = -1, self._ask()
        # It says where results belong.
        self.image = np.empty(
            (0, *tiling.arranged(self._blocks.channels, tiling.kernel)),
            np.dtype(store.dtype).newbyteorder("="),
        )

    def _pieces_at(self, axis: int, start: int) -> list[_Piece]:
        tiling, borders = self._tiling, self._blocks.borders[axis]
        end = min(start + tiling.kernel[axis], tiling.sizes[axis])
        found, done = self._blocks.pieces(axis, slice(start, end)), end - start
        copied = tiling.padding(axis, tiling.kernel[axis] - done if tiling.padding_mode else 0)
        for after, run in itertools.groupby(copied, lambda at: bisect.bisect_right(borders, at)):
            pixels = np.array([*run]) - borders[after - 1]
            found.append(_Piece(after - 1, pixels, slice(done, done := done + len(pixels))))
        return found

    def _parts(self, number: int) -> Iterator[tuple[Sizes, tuple[_Piece, ...]]]:
        image, *indices = self._tiling.place(number)
        for pieces in itertools.product(*map(list.__getitem__, self._pieces, indices)):
            yield (image, *(piece.block for piece in pieces)), pieces

    def _ask(self) -> Iterator[int]:
        """Yields the number of a tile before it asks for a block that this is the first to meet."""
        for number in map(int, np.flatnonzero(self._wanted)):
            for name, _ in self._parts(number):
                if name in self._held:
                    continue
                yield number
                readers = (list(each[i]) for each, i in zip(self._readers, name[1:], strict=True))
                self._uses[name] = int(self._wanted[name[0]][np.ix_(*readers)].sum())
                self._held[name] = self._thread.submit(self._blocks.read, name)
                self._ahead.add(name)

    def _ask_up_to(self, number: int) -> None:
        end = self._wanted.size
        while self._next_tile < end and (
            self._next_tile <= number or len(self._ahead) < _BLOCKS_ON_THE_WAY
        ):
            self._next_tile = next(self._asking, end)

    def take(self, numbers: list[int]) -> NDArray[Any]:
        tiling, shape = self._tiling, (len(numbers), *self.image.shape[1:])
        tiles = np.zeros(shape, self.image.dtype)
        for tile, number in zip(tiles, numbers, strict=True):
            self._ask_up_to(number)
            parts = list(self._parts(number))
            for name, pieces in parts:
                part = self._held[name].result()
                for axis, piece in enumerate(pieces, not tiling.channels_last):
                    part = part[(*(EVERY,) * axis, piece.in_block)]
                tile[tiling.arranged(EVERY, [piece.among for piece in pieces])] = part
            for name in {name for name, _ in parts}:
                self._ahead.discard(name)
                self._uses[name] -= 1
                if not self._uses[name]:
                    del self._held[name], self._uses[name]
        self._ask_up_to(max(numbers, default=0) + len(numbers))
        return tiles


class Writer:
    """Takes each pixel once, and writes a block when it has all of that."""

    def __init__(self, store: Any, tiling: Tiling, tops: list[int], thread: Executor) -> None:
        """Pixels arrive in bands, which start at the `tops`."""
        self._blocks, self._tiling, self._thread = _Blocks(store, tiling, tops, []), tiling, thread
        self._dtype = np.dtype(store.dtype).newbyteorder("=")
        self._open: dict[Sizes, tuple[NDArray[Any], int]] = {}  # with the count that is lacking
        self._writes = collections.deque[Future[None]]()

    def __call__(self, image: int, box: Box, values: Any) -> None:
        tiling = self._tiling
        for pieces in itertools.product(*itertools.starmap(self._blocks.pieces, enumerate(box))):
            name = (image, *(piece.block for piece in pieces))
            block, lacking = self._open.pop(name) if name in self._open else self._new(name)
            part = block[tiling.arranged(EVERY, [piece.in_block for piece in pieces])]
            among = tiling.arranged(EVERY, [piece.among for piece in pieces])
            part[...] = 0 if values is None else values[among]
            if part.size < lacking:
                self._open[name] = block, lacking - part.size
            else:
                self.wait(_BLOCKS_ON_THE_WAY - 1)
                self._writes.append(self._thread.submit(self._blocks.write, name, block))

    def _new(self, name: Sizes) -> tuple[NDArray[Any], int]:
        sizes = [each.stop - each.start for each in self._blocks.box(name)]
        block = np.empty(self._tiling.arranged(self._blocks.channels, sizes), self._dtype)
        return block, block.size

    def wait(self, left: int = 0) -> None:
        while len(self._writes) > left:
            self._writes.popleft().result()
