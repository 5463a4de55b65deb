"""PyTorch's dtypes as the library's."""

import functools

import torch

from plica import _core, _library


@functools.cache
def element_type(argument: str, dtype: torch.dtype) -> _core.DType:
    return _library.element_type(argument, dtype, str(dtype).removeprefix("torch."), dtype.itemsize)


def weight_dtype(dtype: torch.dtype) -> torch.dtype:
    """The real type that windows of `dtype` are weighted and summed in."""
    return torch.float64 if dtype in (torch.float64, torch.complex128) else torch.float32
