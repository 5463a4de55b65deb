"""The weighted mean of tiles that arrive a batch at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._arguments import choice
from plica._arrays import Array, adapter_for, moved
from plica._rules.windows import is_last

_LEAST_WEIGHT = 1e-3

# From the distance to the tile's centre, in tiles. Gaussian is MONAI's default map.
_TAPERS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "gaussian": lambda distance: np.exp(-0.5 * (8 * distance) ** 2),
    "hann": lambda distance: np.cos(np.pi * distance) ** 2,
}


def _rescaled(length: int, name: str, old: int, new: int) -> int:
    if length * new % old:
        raise ValueError(
            f"fn shrinks a tile from {old} to {new}; expected {name} {length} to shrink evenly too"
        )
    return length * new // old


def _resized(weight: NDArray[Any], shape: list[int]) -> NDArray[Any]:
    """To the nearest element, as MONAI does it."""
    pairs = zip(weight.shape, shape, strict=True)
    return weight[np.ix_(*((2 * np.arange(new) + 1) * old // (2 * new) for old, new in pairs))]


def _weight_map(weight: Any, kernel: list[int], scaled: list[int], sums: Array) -> Array:
    """Of the dtype, and on the device, of the sums."""
    dtype = f"f{sums.itemsize}"
    if weight is None:
        return None
    if not isinstance(weight, str):
        if list(weight.shape) not in (kernel, scaled):
            raise ValueError(f"weight has shape {weight.shape}; expected a tile's, {tuple(kernel)}")
        return moved(_resized(weight, scaled).astype(dtype), sums)
    tapers = [
        _resized(_TAPERS[weight]((np.arange(old) + 0.5) / old - 0.5), [new])
        for old, new in zip(kernel, scaled, strict=True)
    ]
    # Only the factors go to the device.
    factors = moved(np.concatenate(tapers).astype(dtype), sums)
    product = factors[: scaled[0]]
    for axis in range(1, len(scaled)):
        product = product[..., None] * factors[sum(scaled[:axis]) : sum(scaled[: axis + 1])]
    return product.clip(_LEAST_WEIGHT)


class Blend:
    """The result so far. The first of fn's results settles its shape and dtype."""

    def __init__(self, x: Array, window: tuple[Any, ...], weight: Any, out: Array, first: Array):
        kernel, dilation, before, stride, after, _, patches, edge, channel_axis = window
        rank = len(kernel)
        last = is_last(channel_axis, x.ndim)
        if first.ndim != rank + 2:
            raise ValueError(f"fn gave shape {tuple(first.shape)}; expected {rank + 2} axes")
        spatial = slice(-rank - 1, -1) if last else slice(-rank, None)
        scaled, shape = list(first.shape[spatial]), list(x.shape)
        sizes = list(zip(kernel, scaled, strict=True))
        if any(not new or (new % old and old % new) for old, new in sizes):
            raise ValueError(
                f"fn gave tiles of {tuple(scaled)}; "
                f"expected {tuple(kernel)}, or that scaled by whole factors"
            )
        shape[spatial] = (
            _rescaled(each, "the image's", *size)
            for each, size in zip(shape[spatial], sizes, strict=True)
        )
        shape[-1 if last else -rank - 1] = first.shape[-1 if last else 1]
        stride = [
            _rescaled(each, "stride", *size) for each, size in zip(stride, sizes, strict=True)
        ]
        dtype = None if out is None else out.dtype
        self._adapter = adapter_for(first)
        self._settings = (
            *(shape, scaled, dilation, before, stride, after, 0, patches, edge, channel_axis),
            dtype,
        )
        self._sums = self._adapter.apply("_window_sums", (first, *self._settings), None, first)
        self._weight = _weight_map(weight, kernel, scaled, self._sums)
        self._x = x if out is not None and adapter_for(x) is self._adapter else None
        self._dtype = first.dtype
        self.image = out

    def add(self, tiles: Array, first: int) -> None:
        if tiles.dtype != self._dtype:
            raise TypeError(f"fn gave dtype {tiles.dtype}; expected {self._dtype}, as at first")
        arguments = (tiles, *self._settings, first, self._weight, self._sums, self._x)
        self.image = self._adapter.apply("_add_windows", arguments, self.image, tiles)


def checked_weight(weight: Any) -> Any:
    if isinstance(weight, str):
        choice("weight", weight, tuple(_TAPERS))
    if weight is None or isinstance(weight, str):
        return weight
    array = adapter_for(weight).to_host(weight)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise TypeError(f"weight has dtype {array.dtype}; expected floating, integer or bool")
    return array
