"""Finds the adapter for a kind of array. No array library is imported to do so."""

import sys
from typing import Any, Protocol

from numpy import ndarray

from plica import _numpy

# An ndarray, a tensor, a CuPy array, or anything that NumPy can make an array of.
Array = Any


class Adapter(Protocol):
    def apply(self, name: str, x: Array, arguments: tuple[Any, ...], out: Array) -> Array:
        """Run the operator `name`, whose other arguments are integers and lists of them."""

    def indices(
        self, name: str, arguments: tuple[int, ...], dtype: Any, like: Array, out: Array
    ) -> Array:
        """Run an index function."""

    def likelihood(self, name: str, inputs: tuple[Array, ...], axis: int, out: Array) -> Array:
        """Run a fused likelihood. Some of the inputs may be numbers."""


def adapter_among(inputs: tuple[Array, ...]) -> Adapter:
    """That of the first array that is not NumPy's."""
    for each in inputs:
        if (adapter := adapter_for(each)) is not _numpy:
            return adapter
    return _numpy


def adapter_for(x: Array) -> Adapter:
    # torch.compile traces this, and cannot safely read sys.modules.
    if type(x) is ndarray or isinstance(x, (int, float)):
        return _numpy
    if hasattr(x, "__torch_function__"):
        from plica.torch import _tensors

        return _tensors
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(x, cupy.ndarray):
        from plica import _cupy

        return _cupy
    jax = sys.modules.get("jax")
    if jax is not None and isinstance(x, jax.Array):
        from plica import _jax

        return _jax
    return _numpy
