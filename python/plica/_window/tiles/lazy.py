"""With a halo, a Dask array gives Dask arrays. Each batch of tiles is a task."""

import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._arrays.dispatch import adapter_for
from plica._window.tiles import results
from plica._window.tiles.results import Form, Job
from plica._window.tiles.tiling import EVERY, Tiling

# From tiles and their numbers, what fn gives.
Call = Callable[[Any, Any], Any]


def _on_host(call: Call, tiles: Any, numbers: Any) -> tuple[type, dict[Any, Any]]:
    given = call(tiles, numbers)
    found = results.checked(given, len(tiles))
    return type(given), {key: adapter_for(x).to_host(x) for key, x in found.items()}


def _run(
    call: Call, tiling: Tiling, forms: Any, step: int, wanted: Any, block: Any, block_id: Any
) -> dict[Any, Any]:
    """The block has its tiles side by side along the last axis, and so has each result."""
    axis = -2 if tiling.channels_last else -1
    image, *indices = (
        each
        for i, each in enumerate(block_id)
        if i != (len(block_id) - 1 if tiling.channels_last else 1)
    )
    tiles = np.stack(np.split(block[0], block.shape[axis] // tiling.kernel[-1], axis))
    first = np.ravel_multi_index((image, *indices[:-1], indices[-1] * step), tiling.grid)
    kept = np.flatnonzero(wanted[first : first + len(tiles)])
    found = _on_host(call, tiles[kept], first + kept)[1] if len(kept) else None
    joined = {}
    for key, (form, dtype) in forms.items():
        own = form.tiling
        whole = np.zeros((len(tiles), *own.arranged(form.channels, own.kernel)), dtype)
        if found is not None:
            whole[kept] = form.standard(found[key])
        places = (own.place(first + i)[1:] for i in range(len(tiles)))
        parts = (
            [each[at][1] for each, at in zip(own.parts, place, strict=True)] for place in places
        )
        cut = [x[own.arranged(EVERY, part)] for x, part in zip(whole, parts, strict=True)]
        joined[key] = np.concatenate(cut, axis)[None]
    return joined


def _grouped(sizes: list[int], step: int) -> tuple[int, ...]:
    return tuple(sum(sizes[i : i + step]) for i in range(0, len(sizes), step))


def _chunks(tiling: Tiling, channels: int, sizes: list[list[int]], step: int) -> tuple[Any, ...]:
    spatial = (*map(tuple, sizes[:-1]), _grouped(sizes[-1], step))
    return ((1,) * tiling.grid[0], *tiling.arranged((channels,), spatial))


def mapped(call: Call, job: Job, x: Any, step: int, wanted: NDArray[Any]) -> Any:
    """fn runs once at once, on a tile of zeros, to show its results' forms."""
    dask, tiling = sys.modules["dask.array"], job.tiling
    x = tiling.with_channel(x) if job.is_plain else x
    x = x[None] if tiling.images is None else x
    channels = x.shape[-1 if tiling.channels_last else 1]
    zeros = np.zeros((1, *tiling.arranged(channels, tiling.kernel)), x.dtype.newbyteorder("="))
    kind, first = _on_host(call, zeros, [0])
    forms = {key: (Form(job, each), each.dtype) for key, each in first.items()}
    for spatial, (starts, size) in enumerate(zip(tiling.starts, tiling.kernel, strict=True)):
        axis = spatial + 2 - tiling.channels_last
        if (lacking := starts[-1] + size - x.shape[axis]) and tiling.padding_mode:
            x = dask.concatenate([x, dask.take(x, tiling.padding(spatial, lacking), axis)], axis)
        elif lacking:
            x = dask.pad(x, [(0, lacking * (i == axis)) for i in range(x.ndim)])
        x = dask.concatenate([x[(EVERY,) * axis + (slice(at, at + size),)] for at in starts], axis)
    sizes = [[size] * count for size, count in zip(tiling.kernel, tiling.grid[1:], strict=True)]
    x = x.rechunk(_chunks(tiling, channels, sizes, step)).astype(zeros.dtype)
    run = partial(_run, call, tiling, forms, step, wanted)
    batches = x.map_blocks(run, meta=np.empty((0,) * x.ndim, object))
    images = {}
    for key, (form, dtype) in forms.items():
        sizes = [[part.stop - part.start for part, _ in each] for each in form.tiling.parts]
        chunks = _chunks(tiling, form.channels, sizes, step)
        image = batches.map_blocks(
            operator.itemgetter(key), chunks=chunks, meta=np.empty((0,) * x.ndim, dtype)
        )
        images[key] = form.shown(image[0] if tiling.images is None else image)
    return results.rebuilt(kind, images)
