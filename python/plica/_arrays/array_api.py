"""The adapter for any other array that offers its memory, such as MLX's or Numba's."""

from typing import Any

import numpy as np

from plica import _core
from plica._arrays import dlpack, labels, library, ndarrays
from plica._arrays.adapter import Adapter
from plica._arrays.dlpack import Exported
from plica._catalogue import ARRAYS, OPERATORS


def _namespace(like: Any) -> Any:
    return like.__array_namespace__() if hasattr(like, "__array_namespace__") else None


def _placed(like: Any) -> dict[str, Any]:
    return {"device": like.device} if hasattr(like, "device") else {}


class _OnGpu(library.NumpyLike):
    """For one call. It works on the arrays' stream, and waits where they do not name the same."""

    def __init__(self, like: Any, given: list[Exported]) -> None:
        self._like, self._namespace = like, _namespace(like)
        self._gpu = next((each.gpu for each in given if each.address), given[0].gpu) or 0
        self._held = given
        self._stream = given[0].stream or dlpack.LEGACY_STREAM

    def _hold(self, array: Any) -> Exported:
        self._held.append(dlpack.on_gpu("a result", array, is_written=True))
        return self._held[-1]

    def _own_dtype(self, dtype: str) -> Any:
        return getattr(self._namespace, dtype)

    def place(self, array: Any) -> tuple[int, _core.DeviceKind, int]:
        if isinstance(array, np.ndarray):
            return super().place(array)
        return array.address, _core.DeviceKind.cuda, array.gpu if array.address else self._gpu

    def empty(
        self, shape: library.Dims, strides: library.Dims, dtype: _core.DType, like: Any
    ) -> Any:
        if self._namespace is None:  # then `out` is given, and this is a workspace
            memory = _core.CudaBytes(self._gpu, shape[0])
            self._held.append(
                Exported(memory, memory.address, False, np.dtype("u1"), shape, (1,), self._gpu)
            )
            return self._held[-1]
        own = self._own_dtype(like.dtype.name if library.is_opaque(dtype) else dtype.name)
        return self._hold(self._namespace.empty(shape, dtype=own, **_placed(self._like)))

    def convert(self, array: Any, dtype: _core.DType) -> Any:
        if isinstance(array, np.ndarray):
            return super().convert(array, dtype)
        if self._namespace is None:
            raise TypeError(f"an array has dtype {array.dtype}; expected {dtype.name}")
        return self._hold(self._namespace.astype(array.owner, self._own_dtype(dtype.name)))

    def stream(self, device: int) -> int:
        for other in {each.stream or dlpack.LEGACY_STREAM for each in self._held} - {self._stream}:
            _core.cuda_wait(device, other)
        return self._stream

    def finish(self) -> None:
        if any(each.stream != self._stream for each in self._held):
            _core.cuda_wait(self._gpu, self._stream)


def _suits_kernels(array: Exported) -> bool:
    is_aligned = not any(each % array.itemsize for each in (array.address, *array.strides))
    return is_aligned and array.dtype.isnative


def _for_gpu(name: str, kind: str, value: Any) -> Any:
    if kind not in ARRAYS or value is None or library.is_number(value):
        return value
    if isinstance(value, np.generic):
        return np.asarray(value)
    array = dlpack.on_gpu(name, value, is_written=name == "out")
    if not _suits_kernels(array):
        raise ValueError(f"{name} is misaligned or big-endian; expected a plain array")
    return array


def _apply_on_gpu(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    operator = OPERATORS[name]
    if out is None and _namespace(like) is None:
        raise TypeError(
            f"out is not given; expected one, because plica cannot make a {type(like).__name__}"
        )
    arguments = tuple(map(_for_gpu, operator.names, operator.kinds, arguments))
    target = _for_gpu("out", "array", out)
    if target is not None and target.is_read_only:
        raise ValueError("out is read-only; expected a writeable array")
    given = [each for each in (*arguments, target) if isinstance(each, Exported)]
    on_gpu = _OnGpu(like, given or [dlpack.on_gpu("like", like)])
    result = _core.call(on_gpu, name, arguments, target)
    on_gpu.finish()
    return result.owner


def apply(name: str, arguments: tuple[Any, ...], out: Any, like: Any) -> Any:
    described = zip(OPERATORS[name].kinds, arguments, strict=False)
    arguments = tuple(numpy_dtype(x, like) if kind == "dtype" else x for kind, x in described)
    if dlpack.is_on_gpu(like):
        return _apply_on_gpu(name, arguments, out, like)
    arguments = labels.by_position(OPERATORS[name], arguments)
    if out is None:
        return adopt(ndarrays.run(name, arguments, None), like)
    if not dlpack.offers_memory(out):
        ndarrays.run(name, arguments, out)
    elif _namespace(out) is None:
        ndarrays.run(name, arguments, dlpack.on_host("out", out, is_written=True))
    else:  # MLX shares an array's memory with its copies, and with results that are still to come
        out[...] = adopt(ndarrays.run(name, arguments, dlpack.on_host("out", out).copy()), out)
    return out


def numpy_dtype(dtype: Any, like: Any) -> Any:
    """By name, if it is one of the namespace's own. Some warn when compared with another's."""
    if dtype is None:
        return None
    namespace = _namespace(like)
    for name in _core.DType.__members__:
        own = getattr(namespace, name, None)
        if type(own) is type(dtype) and own == dtype:
            return name
    return dtype


def to_host(array: Any) -> Any:
    return dlpack.on_host("x", array)


def adopt(array: Any, like: Any) -> Any:
    namespace = _namespace(like)
    if namespace is None or not isinstance(array, np.ndarray | np.generic):
        return array
    own = getattr(namespace, array.dtype.name, None)
    return namespace.asarray(np.asarray(array), dtype=own, **_placed(like))


# Its arrays need not have slices, so map_tiles reads them through NumPy.
ADAPTER = Adapter(apply, to_host, adopt, writes=False)
