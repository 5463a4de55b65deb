"""Runs a function over an image a few tiles at a time, and blends the results."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from plica import _arguments, _core
from plica._arguments import Integers, choice, integer, per_axis
from plica._arrays import dispatch, ndarrays, ufuncs
from plica._arrays.dispatch import Array, adapter_for, described, moved
from plica._arrays.library import Dims, NumpyLike
from plica._catalogue import OPERATORS
from plica._rules.linear import PROBES
from plica._rules.samples import Probe, Sample, probe
from plica._window import geometry
from plica._window.tiles import lazy, results, source, stores
from plica._window.tiles.results import Job, Result
from plica._window.tiles.tiling import Tiling, runs
from plica._window.tiles.weights import checked_weight

__all__ = ["map_tiles"]

_BLENDS = ("mean", "nearest")
_MOST_COLOURS = 4
_HOST = np.empty(0)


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


def _memory_of(x: Array) -> Any:
    own = adapter_for(x)
    return (own.memory_of or own.to_host)(x)


def _are_on_host(*arrays: Array) -> bool:
    return all(str(getattr(x, "device", "cpu")) == "cpu" and not stores.is_store(x) for x in arrays)


def _check_apart(outs: list[Array]) -> None:
    for a, b in itertools.combinations(outs, 2):
        if stores.is_same_store(a, b) or (
            _are_on_host(a, b) and np.shares_memory(_memory_of(a), _memory_of(b))
        ):
            raise _core.OverlapError("out has arrays that overlap; expected one for each result")


def _check_out(x: Array, out: Array) -> None:
    """The library sees an overlap only between arrays of one kind."""
    own, other = adapter_for(x), adapter_for(out)
    if stores.is_store(out):
        if stores.is_same_store(x, out):
            raise _core.OverlapError("out is x; expected another array")
        if stores.only_reads_its_file(out):
            raise TypeError(
                "out is a lazy view of a file, which writing to it would not change; "
                "expected the Zarr array or the HDF5 dataset itself"
            )
        return
    if not other.writes:
        raise TypeError(f"out is a {type(out).__name__}; expected an array that can be written to")
    if other is ndarrays.ADAPTER:
        ndarrays.check_out(out)
    if not _are_on_host(x, out):
        return
    image, target = _memory_of(x), _memory_of(out)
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


def _tiling_of(shape: Dims, window: geometry.Window) -> Tiling:
    rank = len(window.kernel_size)
    if len(shape) == rank:
        shape = (*shape, 1) if window.channel_axis == [-1] else (1, *shape)
    unread = np.broadcast_to(np.uint8(0), shape)
    _core.call(_Shapes(), "unfold", OPERATORS["unfold"].arguments(window, x=unread))
    _check_tiling(shape, window)
    is_last = geometry.has_channels_last(window, len(shape))
    sizes = shape[geometry.spatial_axes(window, len(shape))]
    images = shape[0] if len(shape) == rank + 2 else None
    steps = tuple(window.kernel_size), tuple(window.stride)
    return Tiling(images, sizes, *steps, window.edge, is_last, window.padding_mode)


def _with_halo(job: Job, halo: Dims, trim: Any) -> Job:
    """Unless padding is asked for, a tile is cut down to the image, so that fn sees none."""
    tiling = job.tiling
    if job.blend == "mean" or job.weight is not None:
        raise ValueError("halo is given; expected no mean and no weight, because it drops each rim")
    if not tiling.edge or (tiling.edge == geometry.SHIFT and tiling.padding_mode):
        raise ValueError("halo is given; expected edge='pad', or else 'shift' and no padding_mode")
    trim = None if trim is None else tuple(per_axis("trim", trim, len(halo)))
    if trim and not all(0 <= cut <= most for cut, most in zip(trim, halo, strict=True)):
        raise ValueError(f"trim is {trim}; expected 0 to the halo, {halo}")
    if tiling.edge == geometry.SHIFT:
        sides = zip(tiling.kernel, tiling.sizes, strict=True)
        kernel = tuple(min(size, length) or size for size, length in sides)
        stride = tuple(map(min, tiling.stride, kernel))
        tiling = dataclasses.replace(tiling, kernel=kernel, stride=stride)
    return job._replace(tiling=tiling, halo=halo, trim=trim, blend="nearest")


@contextlib.contextmanager
def _naming(tiling: Tiling, numbers: Any) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if len(numbers):
            where = ", ".join(map(str, map(tuple, tiling.positions(numbers).tolist())))
            count = math.prod(tiling.grid)
            note = f"map_tiles was at tile {numbers[0]} of {count}, in the batch at {where}"
            error.__dict__.setdefault("__notes__", []).append(note)
        raise


def _call(
    fn: Callable[..., Any], tiling: Tiling, positions: bool, device: Any, tiles: Array, numbers: Any
) -> Any:
    tiles = tiles if device is None else dispatch.to_device(tiles, device)
    return fn(tiles, tiling.positions(numbers)) if positions else fn(tiles)


def _call_alone(call: lazy.Call, tiling: Tiling, tiles: Array, numbers: Any) -> Any:
    with contextlib.ExitStack() as stack:
        for guard in dispatch.gradient_guards:
            stack.enter_context(guard())
        stack.enter_context(_naming(tiling, numbers))
        return call(tiles, numbers)


def _thread(stack: contextlib.ExitStack) -> ThreadPoolExecutor:
    thread = ThreadPoolExecutor(1, "map_tiles")
    stack.callback(thread.shutdown, cancel_futures=True)
    return thread


def _bar(stack: contextlib.ExitStack, total: int) -> Any:
    from tqdm.auto import tqdm

    without_thread = type("Bar", (tqdm,), {"monitor_interval": 0})
    return stack.enter_context(without_thread(total=total, unit="tile"))


def _eagerly(
    call: lazy.Call,
    job: Job,
    x: Array,
    wanted: NDArray[Any],
    step: int,
    out: Any,
    sources: _Sources,
    progress: bool,
) -> Any:
    tiling, outs = job.tiling, {} if out is None else results.listed(out)
    targets = {key: source.in_native_order(each) for key, each in outs.items()}
    numbers, kind = np.flatnonzero(wanted), type(None)
    images: dict[Any, Result] = {}
    with contextlib.ExitStack() as stack:
        for guard in dispatch.gradient_guards:  # fn may use any framework, whatever `x` is
            stack.enter_context(guard(x, *outs.values()))
        reading, writing = _thread(stack), _thread(stack)
        is_stored = stores.is_store(x) and all(x.shape)
        taker = (
            stores.Reader(x, tiling, wanted, reading)
            if is_stored
            else source.InMemory(x, tiling, job.is_plain)
        )
        bar = _bar(stack, len(numbers)) if progress else None
        for done in range(0, max(len(numbers), 1), step):
            batch = numbers[done : done + step].tolist()
            with _naming(tiling, batch):
                given = call(taker.take(batch), batch)
                kind, found = type(given), results.checked(given, len(batch))
                expected = (images or outs or found).keys()
                if found.keys() != expected:
                    where = "at first" if images else "in out"
                    raise TypeError(
                        f"fn gave the results {list(found)}; expected {list(expected)}, as {where}"
                    )
                for key, tiles in found.items():
                    sources.add(tiles)
                    target = targets.get(key)
                    home = (
                        taker.image
                        if target is None
                        else _HOST
                        if stores.is_store(target)
                        else target
                    )
                    if type(tiles) is not type(home) or tiles.device != home.device:
                        tiles = moved(tiles, home)
                    if key not in images:
                        images[key] = Result(job, tiles, target, taker.image, writing)
                    images[key].add(tiles, runs(batch, len(wanted)))
                del given, found, tiles  # before the next batch is taken
            if bar is not None:
                bar.update(len(batch))
        finished = {key: each.finish() for key, each in images.items()}
    for key, image in finished.items():
        if (target := targets.get(key)) is not outs.get(key):
            target.byteswap(inplace=True)  # type: ignore[union-attr]
        if target is not None:
            finished[key] = outs[key]
        elif not adapter_for(x).writes:
            finished[key] = sources.tied(adapter_for(x).adopt(image, x))
    return results.rebuilt(kind, finished)


def map_tiles(
    fn: Callable[..., Any],
    x: Array,
    kernel_size: Integers,
    stride: Integers | None = None,
    *,
    halo: Integers | None = None,
    trim: Integers | None = None,
    batch_size: SupportsIndex = 1,
    edge: geometry.Edge = "shift",
    padding_mode: geometry.PaddingMode = "zeros",
    blend: Literal["mean", "nearest"] | None = None,
    weight: Array | Literal["gaussian", "hann"] = None,
    channel_axis: SupportsIndex | None = None,
    mask: Array = None,
    positions: bool = False,
    device: Any = None,
    out: Any = None,
    progress: bool = False,
) -> Any:
    """Call `fn` on batches of tiles of `x`, and blend its results into one image.

    `x` and the geometry are as in `unfold`, and `x` may lack its channel axis. `x` and `out` may be
    anything that slices like an array, such as Zarr's or h5py's. A batch is (B, C, *kernel_size),
    or with `channel_axis=-1` has its channels last. With `device`, it is a PyTorch tensor there.
    With `positions`, `fn` also gets each tile's corner. Tiles where `mask` is empty are skipped.

    `fn` gives an array, or a tuple or a dict of them, and `out` and the result are the same. Each
    has its own channels and dtype, and is scaled by whole factors or has one value for a tile. An
    image has the dtype of fn's, and the kind and device of `x`; or all three of `out`.

    With `stride`, `blend` is the tiles' "mean" under `weight`, or takes each pixel from the tile
    whose centre is "nearest". That is the default for integers and bools, unless `weight` is given.
    With `halo`, tiles overlap by twice that, and each one's rim is dropped. A Dask array then stays
    lazy. `trim` is how much of the rim fn cuts off itself, where its results' size leaves doubt.

    No gradient is recorded. `progress` shows a bar on stderr.

    >>> plica.map_tiles(lambda tiles: 2 * tiles, [[1.0, 2, 3, 4, 5]], (4,), 2, weight="hann")
    array([[ 2.,  4.,  6.,  8., 10.]])
    >>> plica.map_tiles(lambda t: t[..., 2:] - t[..., :-2], np.arange(9) ** 2, (5,), halo=1)
    array([ 4,  8, 12, 16, 20, 24, 28])
    """
    if (stride is None) == (halo is None) or (halo is None and trim is not None):
        raise TypeError("expected exactly one of stride and halo, and trim only with halo")
    kernel = _arguments.kernel(kernel_size)
    rim = per_axis("halo", 0 if halo is None else halo, len(kernel))
    inner = [size - 2 * each for size, each in zip(kernel, rim, strict=True)]
    if halo is not None and (min(rim) < 0 or min(inner) < 1):
        raise ValueError(f"halo is {halo}; expected 0 or more, and below half of kernel_size")
    steps = inner if stride is None else stride
    window = geometry.window(kernel, 1, 0, steps, padding_mode, "patches", edge, channel_axis)
    if (step := integer("batch_size", batch_size)) < 1:
        raise ValueError(f"batch_size is {step}; expected at least 1")
    sources = _Sources(x, weight)
    weight = checked_weight(weight)
    if blend is not None and choice("blend", blend, _BLENDS) and weight is not None:
        raise ValueError("weight is given; expected none, because blend is 'nearest'")
    outs = [each for each in results.listed(out).values() if each is not None]
    for each in outs:
        _check_out(x, each)
    _check_apart(outs)
    if any(map(math.isnan, described(x).shape)):
        raise ValueError("x has chunks of unknown size; expected x.compute_chunk_sizes()")
    shape = tuple(map(int, described(x).shape))
    tiling = _tiling_of(shape, window)
    job = Job(tiling, len(shape) == len(kernel), None, None, blend, weight, False)
    job = job if halo is None else _with_halo(job, tuple(rim), trim)
    wanted = source.wanted_tiles(job.tiling, mask, halo is not None)
    job = job._replace(skips=not wanted.all())
    call = partial(_call, fn, job.tiling, positions, device)
    if halo is not None and out is None and ufuncs.is_lazy(x) and all(shape):
        return lazy.mapped(partial(_call_alone, call, job.tiling), job, x, step, wanted)
    return _eagerly(call, job, x, wanted, step, out, sources, progress)


def _probes() -> Iterator[Probe]:
    window = geometry.window((4, 5), stride=2, layout="patches", edge="shift")
    for dtype, sums in (("float32", 0), ("float16", 3 * 4 * 9)):
        arrays = {"weight": Sample((4, 5), "float32"), "sums": Sample((sums,), "float32")}
        tiles = Sample((9, 3, 4, 5), dtype)
        yield probe("_add_windows", window, tiles=tiles, shape=[3, 7, 9], first=0, **arrays)


PROBES.append(_probes)
