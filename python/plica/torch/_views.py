"""Tensors as `_core.call` sees them: with their memory, or without."""

import functools
from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica._arguments import check_rank
from plica._arrays import library
from plica._arrays.library import Dims
from plica.torch import _internals


@functools.cache
def _element_type(name: str, dtype: torch.dtype) -> _core.DType:
    return library.element_type(name, dtype, str(dtype).removeprefix("torch."), dtype.itemsize)


def _own_dtype(dtype: _core.DType, like: Any) -> Any:
    return like.dtype if library.is_opaque(dtype) else getattr(torch, dtype.name)


class Tensors(library.Library):
    scalars_defer = True
    counts_in_floats = True
    uses_torch_threads = True

    @property
    def default_float(self) -> _core.DType:  # type: ignore[override]
        return _element_type("dtype", torch.get_default_dtype())

    def place(self, name: str, x: Tensor) -> tuple[int, _core.DeviceKind, int]:
        if not (x.is_cpu or (x.is_cuda and not torch.version.hip)):
            raise ValueError(
                f"{name} is on {x.device}; expected the CPU or an NVIDIA GPU for this operator"
            )
        return x.data_ptr(), _core.DeviceKind[x.device.type], x.device.index or 0

    def view(self, name: str, array: Tensor) -> _core.View:
        check_rank(name, array.ndim)
        if array.layout == torch.sparse_csr:
            parts = array.crow_indices(), array.col_indices(), array.values()
            return _core.View.sparse(array.shape[1], *(self.view(name, each) for each in parts))
        address, kind, index = self.place(name, array)
        dtype = _element_type(name, array.dtype)
        return _core.View(address, dtype, array.shape, array.stride(), kind, index)

    def may_map_a_file(self, array: Tensor) -> bool:
        return self.has_values and not array.untyped_storage().resizable()

    def element_type(self, name: str, dtype: Any) -> _core.DType:
        return _element_type(name, dtype)

    def empty(self, shape: Dims, strides: Dims, dtype: _core.DType, like: Any) -> Any:
        return torch.empty_strided(
            shape, strides, dtype=_own_dtype(dtype, like), device=like.device
        )

    def convert(self, array: Any, dtype: _core.DType) -> Any:
        return array.to(_own_dtype(dtype, array))

    def encode(self, fill: Any, like: Any) -> bytes:
        with _internals.unobserved():
            try:
                element = torch.full((1,), fill, dtype=like.dtype, device="cpu")
            except (RuntimeError, OverflowError):
                raise library.refuse_fill(fill, like.dtype) from None
            return bytes(element.view(torch.uint8).tolist())

    def stream(self, device: int) -> int:
        return _internals.raw_stream(device)


class MetaTensors(Tensors):
    """It looks at no memory, so it serves fake and meta tensors too."""

    has_values = False

    def __init__(self, device: torch.device) -> None:
        self._device = device  # of the results

    def place(self, name: str, x: Tensor) -> tuple[int, _core.DeviceKind, int]:
        return library.SOME_ADDRESS, _core.DeviceKind.cpu, 0

    def empty(self, shape: Dims, strides: Dims, dtype: _core.DType, like: Any) -> Any:
        return torch.empty_strided(
            shape, strides, dtype=_own_dtype(dtype, like), device=self._device
        )


TENSORS = Tensors()
META = MetaTensors(torch.device("meta"))
