"""What fn returns: one array, or a tuple or a dict of them. Each becomes an image of its own."""

import dataclasses
import math
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from plica._arrays.dispatch import Array, adapter_for, moved
from plica._arrays.dtypes import whole_name
from plica._window.tiles import blend, stores
from plica._window.tiles.tiling import EVERY, Box, Sizes, Tiling, of_result
from plica._window.tiles.weights import weight_map


def listed(arrays: Any) -> dict[Any, Any]:
    """By key or index. A single array has the key None."""
    if isinstance(arrays, Mapping):
        return dict(arrays)
    return dict(enumerate(arrays)) if isinstance(arrays, tuple | list) else {None: arrays}


def rebuilt(kind: type, arrays: dict[Any, Any]) -> Any:
    if issubclass(kind, Mapping):
        return arrays
    if None in arrays:
        return arrays[None]
    return getattr(kind, "_make", list if issubclass(kind, list) else tuple)(arrays.values())


def checked(given: Any, count: int) -> dict[Any, Any]:
    """fn's arrays for that many tiles."""
    found = listed(given)
    for tiles in found.values() or [given]:
        if not hasattr(tiles, "shape"):
            raise TypeError(
                f"fn gave a {type(tiles).__name__}; expected an array, or a tuple or a dict of them"
            )
        if not tiles.ndim or tiles.shape[0] != count:
            raise ValueError(f"fn gave shape {tuple(tiles.shape)}; expected {count} tiles")
    return found


class Job(NamedTuple):
    tiling: Tiling
    is_plain: bool  # the image has no channel axis
    halo: Sizes | None
    trim: Sizes | None
    blend: str | None
    weight: Any
    skips: bool


class Form:
    """How one result is laid out, as its first tiles show."""

    def __init__(self, job: Job, first: Array) -> None:
        tiling, rank = job.tiling, len(job.tiling.kernel)
        if first.ndim not in (1, 2, rank + 1, rank + 2):
            raise ValueError(f"fn gave shape {tuple(first.shape)}; expected {rank + 2} axes")
        self._tile = first.dtype, tuple(first.shape[1:])
        channel = EVERY if first.ndim in (2, rank + 2) else None
        spatial = (None if first.ndim <= 2 else EVERY,) * rank
        self._index = (EVERY, *tiling.arranged(channel, spatial))
        shape = tuple(first[self._index].shape[1:])
        self.channels, size = (
            (shape[-1], shape[:-1]) if tiling.channels_last else (shape[0], shape[1:])
        )
        self.has_channel = channel is not None and not (job.is_plain and self.channels == 1)
        self.tiling = of_result(tiling, size, job.halo, job.trim)

    def standard(self, tiles: Array) -> Array:
        """With a channel axis, and all the others."""
        dtype, shape = self._tile
        if tiles.dtype != dtype:
            raise TypeError(f"fn gave dtype {tiles.dtype}; expected {dtype}, as at first")
        if tuple(tiles.shape[1:]) != shape:
            raise ValueError(
                f"fn gave tiles of {tuple(tiles.shape[1:])}; expected {shape}, as at first"
            )
        return tiles if tiles.ndim == len(self._index) else tiles[self._index]

    def shown(self, image: Array) -> Array:
        return image if self.has_channel else self.tiling.without_channel(image)


class Result:
    """One image, as it grows. It lies in `out`, or where `first` does."""

    def __init__(self, job: Job, first: Array, out: Array, x: Array, thread: Executor) -> None:
        self._form = form = Form(job, first)
        tiling, like = form.tiling, blend.none_like(form.tiling, form.standard(first))
        self._like, self._next = like, 0
        self._writer: stores.Writer | None = None
        self._zeros: Array = None
        expected = form.shown(np.broadcast_to(0, tiling.shape(form.channels))).shape
        if out is not None and tuple(out.shape) != expected:
            raise ValueError(f"out has shape {tuple(out.shape)}; expected {expected}")
        dtype = like.dtype if out is None else out.dtype
        if stores.is_store(out):
            dtype, self.image = np.dtype(dtype).newbyteorder("="), out
        else:
            target = out if out is None or form.has_channel else tiling.with_channel(out)
            own = x if out is not None and adapter_for(x) is adapter_for(out) else None
            self._image = blend.image_for(tiling, like, dtype, target, own)
            self.image = form.shown(self._image)
        self._blend: Any = self._blender(job, like, dtype, thread) if all(expected) else None

    def _blender(self, job: Job, like: Array, dtype: Any, thread: Executor) -> Any:
        tiling = self._form.tiling
        are_labels = job.blend is None and job.weight is None and whole_name(like.dtype)
        is_nearest = job.blend == "nearest" or are_labels or set(tiling.kernel) == {1}
        if stores.is_store(self.image):
            tops = [part.start for part, _ in tiling.parts[0]] if is_nearest else tiling.starts[0]
            self._writer = stores.Writer(self.image, tiling, tops, thread)
        write = self._writer or self._assign
        if is_nearest:
            return blend.Nearest(tiling, dtype, write)
        sums = blend.sums_for(tiling, like, dtype)
        weight = weight_map(job.weight, list(job.tiling.kernel), list(tiling.kernel), sums)
        if not (self._writer or job.skips):
            return blend.Mean(tiling, self._image, like, weight)
        ones = np.ones((1, *tiling.arranged(1, tiling.kernel)), f"f{sums.itemsize}")
        return blend.MeanBands(
            tiling, like, dtype, write, weight, moved(ones, sums) if job.skips else None
        )

    def _assign(self, image: int, box: Box, values: Array) -> None:
        tiling = self._form.tiling
        index = (image,) * (tiling.images is not None) + tiling.arranged(EVERY, box)
        self._image[index] = 0 if values is None else values

    def _skip_to(self, number: int) -> None:
        if self._next < number and self._zeros is None:
            tiling = self._form.tiling
            one = dataclasses.replace(tiling, images=1, sizes=tiling.kernel)
            self._zeros = blend.image_for(one, self._like, self._like.dtype)
            self._zeros[...] = 0
        for skipped in range(self._next, number):
            self._blend.add(self._zeros, skipped, True)

    def add(self, tiles: Array, runs: list[tuple[int, int]]) -> None:
        tiles, done = self._form.standard(tiles), 0
        for first, count in runs if self._blend else ():
            self._skip_to(first)
            self._blend.add(tiles if count == len(tiles) else tiles[done : done + count], first)
            self._next, done = first + count, done + count

    def finish(self) -> Array:
        if self._blend:
            self._skip_to(math.prod(self._form.tiling.grid))
        if self._writer:
            self._writer.wait()
        return self.image
