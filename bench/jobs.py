"""Whole window jobs beside the ways that people do them: filters, tiling, and padded folds."""

import importlib.util
import itertools
import os
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.spatial import distance
from torch import Tensor
from torch.nn import functional

import plica
from bench.formulas import plain_segsum
from bench.measure import Contender

Row = dict[str, Contender]


def _copy(moved: int, device: str) -> Contender:
    source = torch.randint(2**31, (moved // 8,), dtype=torch.int32, device=device)
    return Contender(source.clone, device != "cpu")


def _step(function: Callable[..., Tensor], inputs: Any, grad: Tensor | None) -> Callable[[], Any]:
    if grad is None:
        return lambda: function(*inputs)
    return lambda: torch.autograd.grad(function(*inputs), inputs, grad)


def _beside_plain(
    ours: Any, plain: Any, inputs: Any, backward: bool, device: str, peers: list[str]
) -> Row:
    result = ours(*inputs)
    grad = torch.randn_like(result) if backward else None
    inputs = [each.requires_grad_(backward) for each in inputs]
    steps = {"plica": _step(ours, inputs, grad), "torch": _step(plain, inputs, grad)}
    torch.testing.assert_close(steps["plica"](), steps["torch"](), rtol=1e-4, atol=1e-3)
    if "compile" in peers:
        torch.compiler.reset()
        steps["compile"] = _step(torch.compile(plain, dynamic=False), inputs, grad)
    read = sum(each.nbytes for each in inputs)
    moved = read + result.nbytes + backward * (2 * read + result.nbytes)
    found = {name: Contender(step, device != "cpu") for name, step in steps.items()}
    return {"copy": _copy(moved, device)} | found


def plain_filter(
    x: Tensor,
    weights: Tensor,
    kernel_size: int,
    padding: int,
    dilation: int = 1,
    padding_mode: str = "zeros",
) -> Tensor:
    if padding_mode != "zeros":
        x, padding = functional.pad(x, [padding] * 4, padding_mode), 0
    columns = functional.unfold(x, kernel_size, dilation, padding)
    columns = columns.view(*weights.shape[:2], -1, *weights.shape[2:])
    return (columns * weights[:, :, None]).sum(3).flatten(1, 2)


def _filter(shape: Any, groups: int, size: int, backward: bool, device: str, peers: Any) -> Row:
    shapes = shape, (shape[0], groups, size * size, *shape[2:])
    inputs = [torch.randn(each, device=device) for each in shapes]
    ours, plain = (
        partial(each, kernel_size=size, padding=size // 2)
        for each in (plica.local_filter, plain_filter)
    )
    return _beside_plain(ours, plain, inputs, backward, device, peers)


def plain_correlation(
    a: Tensor,
    b: Tensor,
    kernel_size: int,
    padding: int,
    dilation: int = 1,
    padding_mode: str = "zeros",
    groups: int = 1,
) -> Tensor:
    b = functional.pad(b, [padding] * 4, "constant" if padding_mode == "zeros" else padding_mode)
    height, width = a.shape[2:]
    taps = itertools.product(range(0, kernel_size * dilation, dilation), repeat=2)
    products = (a * b[..., y : y + height, x : x + width] for y, x in taps)
    return torch.stack([each.unflatten(1, (groups, -1)).sum(2) for each in products], 2)


def _correlation(backward: bool, device: str, peers: list[str]) -> Row:
    inputs = [torch.randn(1 if device == "cpu" else 16, 128, 56, 56, device=device) for _ in "ab"]
    ours, plain = (
        partial(each, kernel_size=9, padding=4)
        for each in (plica.local_correlation, plain_correlation)
    )
    return _beside_plain(ours, plain, inputs, backward, device, peers)


def _symmetric(device: str) -> Row:
    v = torch.rand(4096 * 4095 // 2, device=device)
    ours = partial(plica.triu_unpack, v, 4096, 4096, 1, symmetric=True)
    in_scipy = partial(distance.squareform, v.cpu().numpy())
    np.testing.assert_array_equal(ours().cpu(), in_scipy())
    found = {"copy": _copy(3 * v.nbytes, device), "plica": Contender(ours, device != "cpu")}
    return found | ({"scipy": Contender(in_scipy, False)} if device == "cpu" else {})


def _between_stores() -> Row:
    import dask.array
    import zarr

    folder = tempfile.TemporaryDirectory()
    x, out = (
        zarr.create_array(
            f"{folder.name}/{name}", shape=(3, 8192, 8192), dtype="f4", chunks=(3, 512, 512)
        )
        for name in "xy"
    )
    x[...] = np.random.default_rng(0).integers(0, 256, x.shape, np.uint8)
    lazy = dask.array.from_zarr(x).map_overlap(np.negative, {1: 32, 2: 32}, "none")
    steps = {
        "plica": lambda _=folder: plica.map_tiles(np.negative, x, 512, halo=32, out=out),
        "dask": lambda: lazy.store(out, lock=False, num_workers=os.cpu_count()),
    }
    for name, step in steps.items():
        out[:, :600] = 0
        tracemalloc.start()
        step()
        print(f"{name} holds at most {tracemalloc.get_traced_memory()[1] >> 20} MB")
        tracemalloc.stop()
        np.testing.assert_array_equal(out[:, :600], -x[:, :600])
    return {name: Contender(step, False) for name, step in steps.items()}


def _segsum(backward: bool, device: str, peers: list[str]) -> Row:
    x = torch.randn(128 if device == "cpu" else 2048, 256, device=device)
    return _beside_plain(plica.segsum, plain_segsum, [x], backward, device, peers)


def _by_slices(fn: Any, x: Tensor, size: int, batch: int, weight: Tensor) -> Tensor:
    """The loop that MONAI runs."""
    starts = [[*range(0, n - size, size // 2), n - size] for n in x.shape[2:]]
    places = [(..., *(slice(a, a + size) for a in each)) for each in itertools.product(*starts)]
    total, weights = torch.zeros_like(x), torch.zeros_like(x[:, :1])
    for first in range(0, len(places), batch):
        some = places[first : first + batch]
        results = fn(torch.cat([x[each] for each in some])).mul_(weight)
        for place, tile in zip(some, results, strict=True):
            total[place] += tile
            weights[place] += weight
    return total.div_(weights)


def _tiling(shape: Any, size: int, batch: int, device: str) -> Row:
    x, kernel = torch.rand(shape, device=device), (size,) * (len(shape) - 2)
    taper = (
        (torch.arange(size, device=device) - (size - 1) / 2).div(size / 8).square().div(-2).exp()
    )
    weight = torch.stack(torch.meshgrid([taper] * len(kernel), indexing="ij")).prod(0).clip(1e-3)
    steps = {
        "plica": lambda: plica.map_tiles(
            torch.neg, x, kernel, size // 2, batch_size=batch, weight="gaussian"
        ),
        "slices": lambda: _by_slices(torch.neg, x, size, batch, weight),
    }
    if importlib.util.find_spec("monai"):
        from monai.inferers import sliding_window_inference

        steps["monai"] = lambda: sliding_window_inference(
            x, kernel, batch, torch.neg, 0.5, "gaussian"
        )
    for step in steps.values():
        torch.testing.assert_close(step(), -x)
    return {name: Contender(step, device != "cpu") for name, step in steps.items()}


def _padded_fold(shape: Any, size: int, stride: int, layout: Any, device: str) -> Row:
    """Here `plica` is the fold with zero padding."""
    window = {"padding": size // 2, "stride": stride, "layout": layout}
    cols = plica.unfold(torch.randn(shape, device=device), size, **window)
    fold = partial(plica.fold, cols, shape[2:], size, **window)
    modes = {"plica": "zeros"} | {each: each for each in ("reflect", "replicate", "circular")}
    return {
        name: Contender(partial(fold, padding_mode=mode), device != "cpu")
        for name, mode in modes.items()
    }


def rows(device: str, peers: list[str]) -> dict[str, Callable[[], Row]]:
    more = 1 if device == "cpu" else 8
    found: dict[str, Callable[[], Row]] = {}
    for backward, note in ((False, ""), (True, " with backward")):
        for name, (count, *shape), groups, size in (
            ("involution", (4, 128, 56, 56), 8, 7),
            ("kernel prediction", (2, 3, 256, 256), 1, 11),
            ("pixel-adaptive", (2, 64, 128, 128), 1, 5),
        ):
            own = (count * more, *shape), groups, size, backward
            found[name + note] = partial(_filter, *own, device, peers)
        found[f"correlation{note}"] = partial(_correlation, backward, device, peers)
        found[f"segsum{note}"] = partial(_segsum, backward, device, peers)
    found["symmetric unpack"] = partial(_symmetric, device)
    if device == "cpu":
        found["tiles from Zarr to Zarr"] = _between_stores
    for batch in (1, 4):
        found[f"tiles of a volume, {batch}"] = partial(
            _tiling, (1, 4, 240, 240, 155), 96, batch, device
        )
        found[f"tiles of an image, {batch}"] = partial(
            _tiling, (1, 3, 4000, 6000), 256, batch, device
        )
    for shape, size, stride, layout in (
        ((8 * more, 64, 56, 56), 3, 1, "columns"),
        ((2 * more, 64, 56, 56), 7, 1, "columns"),
        ((2 * more, 3, 1024, 1024), 64, 32, "columns"),
        ((2 * more, 3, 1024, 1024), 64, 32, "patches"),
    ):
        found[f"padded fold {size} {layout}"] = partial(
            _padded_fold, shape, size, stride, layout, device
        )
    return found
