"""Where the tiles of an image lie, and those of each result."""

import dataclasses
import itertools
import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._window import geometry
from plica._window.geometry import Window

Sizes = tuple[int, ...]
Part = tuple[slice, slice]  # in the image, and in the tile
Box = tuple[slice, ...]
EVERY = slice(None)


@dataclasses.dataclass(frozen=True)
class Tiling:
    """An image has a channel axis here, and so has a tile. A row of tiles shares its first axis."""

    images: int | None  # None if there is no batch axis
    sizes: Sizes
    kernel: Sizes
    stride: Sizes
    edge: int
    channels_last: bool
    padding_mode: int = 0

    @cached_property
    def window(self) -> Window:
        plain = geometry.window(self.kernel, stride=self.stride, layout="patches")
        axis = [-1] if self.channels_last else None
        return plain._replace(edge=self.edge, channel_axis=axis, padding_mode=self.padding_mode)

    @cached_property
    def starts(self) -> list[list[int]]:
        found = []
        for length, size, step in zip(self.sizes, self.kernel, self.stride, strict=True):
            room = max(length - size, 0)
            found.append(list(range(0, room + (step if self.edge else 1), step)))
            if self.edge == geometry.SHIFT:
                found[-1][-1] = room
        return found

    @cached_property
    def parts(self) -> list[list[Part]]:
        """What is nearest to each tile's centre, along each axis. A tie goes to the earlier."""
        found = []
        for length, size, starts in zip(self.sizes, self.kernel, self.starts, strict=True):
            borders = [(a + b + size + 1) // 2 for a, b in itertools.pairwise(starts)]
            borders = [min(each, length) for each in (0, *borders, starts[-1] + size)]
            spans = zip(starts, itertools.pairwise(borders), strict=True)
            found.append([(slice(a, b), slice(a - at, b - at)) for at, (a, b) in spans])
        return found

    @cached_property
    def grid(self) -> Sizes:
        return (1 if self.images is None else self.images, *map(len, self.starts))

    @cached_property
    def per_row(self) -> int:
        return math.prod(self.grid[2:])

    def place(self, number: int) -> list[int]:
        """Its image, and its index along each axis."""
        found = []
        for count in reversed(self.grid[1:]):
            number, index = divmod(number, count)
            found.append(index)
        return [number, *reversed(found)]

    def positions(self, numbers: Any) -> NDArray[np.int64]:
        """Of each tile: its image if there are several, and then its first element."""
        image, *indices = np.unravel_index(np.asarray(numbers, np.intp), self.grid)
        corners = [np.take(*each) for each in zip(self.starts, indices, strict=True)]
        return np.stack([image] * (self.images is not None) + corners, -1).astype(np.int64)

    def padding(self, axis: int, count: int) -> NDArray[np.int64]:
        """The pixels that so many past the image's end are copies of, unless they are zeros."""
        length = self.sizes[axis]
        past = np.arange(length, length + count)
        reflected = length - 1 - abs(past % max(2 * length - 2, 1) - (length - 1))
        return (reflected, past.clip(max=length - 1), past % length)[self.padding_mode - 1]

    def arranged(self, channel: Any, spatial: Any) -> tuple[Any, ...]:
        return (*spatial, channel) if self.channels_last else (channel, *spatial)

    def shape(self, channels: int) -> Sizes:
        return (
            *[self.images or 0] * (self.images is not None),
            *self.arranged(channels, self.sizes),
        )

    def rows(self, begin: int, end: int | None) -> tuple[Any, ...]:
        """An index into one image."""
        return (EVERY,) * (not self.channels_last) + (slice(begin, end),)

    def band(self, height: int) -> "Tiling":
        return dataclasses.replace(self, images=None, sizes=(height, *self.sizes[1:]))

    def with_channel(self, array: Any) -> Any:
        return array[(..., None, *(EVERY,) * (0 if self.channels_last else len(self.sizes)))]

    def without_channel(self, array: Any) -> Any:
        return array[(..., 0, *(EVERY,) * (0 if self.channels_last else len(self.sizes)))]


def runs(numbers: Any, length: int) -> list[tuple[int, int]]:
    """The first and the count of each run of neighbours. None goes past a multiple of `length`."""
    found: list[tuple[int, int]] = []
    for number in numbers:
        if found and sum(found[-1]) == number and number % length:
            found[-1] = found[-1][0], found[-1][1] + 1
        else:
            found.append((number, 1))
    return found


def _is_scaled(old: int, new: int) -> bool:
    return new > 0 and not (new % old and old % new)


def _trim_of(kernel: Sizes, given: Sizes, halo: Sizes | None) -> Sizes:
    """How much fn has cut off each side."""
    cuts = tuple((old - new) // 2 for old, new in zip(kernel, given, strict=True))
    sides = zip(kernel, given, halo or (), strict=False)
    if not (
        halo and any(cuts) and all(old - new in range(0, 2 * h + 1, 2) for old, new, h in sides)
    ):
        return (0,) * len(kernel)
    if all(map(_is_scaled, kernel, given)):
        raise ValueError(
            f"fn gave tiles of {given} for {kernel}, which may be trimmed or scaled; "
            f"expected trim={cuts}, or trim=0"
        )
    return cuts


def of_result(tiling: Tiling, given: Sizes, halo: Sizes | None, trim: Sizes | None) -> Tiling:
    """For fn's tiles of that size. One value for each tile makes an image of the grid's size."""
    ones = (1,) * len(given)
    if given == ones != tiling.kernel and not any(trim or ()):
        return Tiling(tiling.images, tiling.grid[1:], ones, ones, tiling.edge, tiling.channels_last)
    trim = _trim_of(tiling.kernel, given, halo) if trim is None else trim
    kernel = tuple(size - 2 * cut for size, cut in zip(tiling.kernel, trim, strict=True))
    if not all(map(_is_scaled, kernel, given)):
        raise ValueError(
            f"fn gave tiles of {given}; expected {kernel}, or that scaled by whole factors"
            + (", or trimmed by at most the halo" if halo else ". For a trimmed rim, give a halo")
        )

    def scaled(lengths: Any, name: str) -> Sizes:
        for length, old, new in zip(lengths, kernel, given, strict=True):
            if length * new % old:
                raise ValueError(
                    f"fn shrinks a tile from {old} to {new}; "
                    f"expected {name} {length} to shrink evenly too"
                )
        return tuple(a * new // old for a, old, new in zip(lengths, kernel, given, strict=True))

    sizes = scaled([n - 2 * cut for n, cut in zip(tiling.sizes, trim, strict=True)], "the image's")
    stride = scaled(tiling.stride, "stride")
    return Tiling(tiling.images, sizes, given, stride, tiling.edge, tiling.channels_last)
