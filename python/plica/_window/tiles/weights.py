"""The weights of a tile's pixels in a mean."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica._arguments import choice
from plica._arrays.dispatch import Array, adapter_for, moved

_LEAST_WEIGHT = 1e-3

# From the distance to the tile's centre, in tiles. Gaussian is MONAI's default map.
_TAPERS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "gaussian": lambda distance: np.exp(-0.5 * (8 * distance) ** 2),
    "hann": lambda distance: np.cos(np.pi * distance) ** 2,
}


def _resized(weight: NDArray[Any], shape: list[int]) -> NDArray[Any]:
    """To the nearest element, as MONAI does it."""
    pairs = zip(weight.shape, shape, strict=True)
    nearest = ((2 * np.arange(new) + 1) * old // (2 * new) for old, new in pairs)
    return np.asarray(weight[np.ix_(*nearest)])


def weight_map(weight: Any, kernel: list[int], scaled: list[int], sums: Array) -> Array:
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


def checked_weight(weight: Any) -> Any:
    if isinstance(weight, str):
        choice("weight", weight, tuple(_TAPERS))
    if weight is None or isinstance(weight, str):
        return weight
    array = adapter_for(weight).to_host(weight)
    if not np.can_cast(array.dtype, np.float64, "same_kind"):
        raise TypeError(f"weight has dtype {array.dtype}; expected floating, integer or bool")
    return array
