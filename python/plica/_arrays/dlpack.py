"""The memory behind `__dlpack__` and `__cuda_array_interface__`, without a copy."""

import importlib
import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plica import _core

LEGACY_STREAM = 1  # in both protocols, and to CUDA itself
_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13  # DLPack's devices
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}  # and its type codes
_BOOL = 6


class Exported(NamedTuple):
    owner: Any
    address: int
    is_read_only: bool
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in bytes
    gpu: int | None
    stream: int | None = None  # on which its owner works, where that is known
    capsule: Any = None

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def ndim(self) -> int:
        return len(self.shape)


def offers_memory(x: Any) -> bool:
    """Arrays with ufuncs on the host go through those, and keep their labels."""
    if isinstance(x, np.ndarray | np.generic):
        return False
    has_ufuncs = getattr(type(x), "__array_ufunc__", None) is not None
    return is_on_gpu(x) or (hasattr(type(x), "__dlpack__") and not has_ufuncs)


def is_on_gpu(x: Any) -> bool:
    if hasattr(type(x), "__dlpack_device__"):
        return bool(x.__dlpack_device__()[0] == _CUDA)
    return hasattr(x, "__cuda_array_interface__")


def _dtype(name: str, code: int, bits: int) -> np.dtype[Any]:
    if code != _BOOL and (code not in _KINDS or bits < 8):
        raise TypeError(f"{name} has DLPack's type code {code}; expected a type that NumPy has")
    if _KINDS.get(code) == "bfloat":
        importlib.import_module("ml_dtypes")  # which teaches it to NumPy
    return np.dtype("bool" if code == _BOOL else f"{_KINDS[code]}{bits}")


def _exported(name: str, x: Any, stream: int | None, **options: Any) -> Exported:
    try:
        capsule = x.__dlpack__(stream=stream, max_version=(1, 0), **options)
    except (TypeError, NotImplementedError):  # a producer from before DLPack 1.0
        capsule = x.__dlpack__(stream=stream) if stream else x.__dlpack__()
    held, address, read_only, code, bits, shape, strides, kind, index = _core.open_dlpack(capsule)
    if kind not in ((_CUDA,) if stream else (_CPU, _PINNED, _MANAGED)):
        raise ValueError(f"{name} is on DLPack's device type {kind}; expected the CPU or CUDA")
    dtype, gpu = _dtype(name, code, bits), index if stream else None
    return Exported(x, address, read_only, dtype, shape, strides, gpu, capsule=held)


def _from_dlpack(name: str, x: Any, stream: int | None, is_written: bool) -> Exported:
    if not is_written:
        return _exported(name, x, stream, dl_device=None if stream else (_CPU, 0))
    refusal = f"{name} can be had only as a copy; expected an array that shares its memory"
    try:
        # An older producer cannot be told not to copy, but two live copies differ in address.
        first, second = (_exported(name, x, stream, copy=False) for _ in range(2))
    except BufferError as error:
        raise ValueError(f"{refusal} ({error})") from None
    if first.address != second.address and all(first.shape):
        raise ValueError(refusal)
    return first


def on_host(name: str, x: Any, *, is_written: bool = False) -> NDArray[Any]:
    if is_on_gpu(x):
        raise ValueError(f"{name} is on a GPU; expected the device of the other arrays, cpu")
    try:
        held = _from_dlpack(name, x, None, is_written)
    except (BufferError, TypeError):
        if is_written or not hasattr(x, "__array__"):
            raise
        return np.asarray(x)  # Arrow has no capsule for bits or for missing values
    interface = {"version": 3, "shape": held.shape, "strides": held.strides}
    interface |= {"data": (held.address or 1, held.is_read_only), "typestr": f"V{held.itemsize}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface, held=held)).view(held.dtype)


def on_gpu(name: str, x: Any, *, is_written: bool = False) -> Exported:
    if not is_on_gpu(x):
        raise ValueError(f"{name} is on the host; expected a GPU array, as the input is")
    if not _core.built_with_cuda():
        raise _core.DeviceError(f"{name} is on a GPU, and this plica was built without CUDA")
    interface = getattr(x, "__cuda_array_interface__", None)
    # Only this protocol names its owner's stream, and only the other has bfloat16.
    if hasattr(x, "__dlpack__") and not (
        interface and interface.get("stream") and "V" not in interface["typestr"]
    ):
        return _from_dlpack(name, x, LEGACY_STREAM, is_written)
    assert interface is not None
    if interface.get("mask") is not None:
        raise TypeError(f"{name} has a mask; expected a plain array")
    dtype, shape = np.dtype(interface["typestr"]), tuple(interface["shape"])
    dense = (dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    address, read_only = interface["data"]
    strides, gpu = tuple(interface.get("strides") or dense), _core.cuda_device_of(address)
    return Exported(x, address, read_only, dtype, shape, strides, gpu, interface.get("stream"))
