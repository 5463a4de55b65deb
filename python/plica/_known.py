"""A known value of each operator, to check a device with."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plica import _core, _library
from plica._catalogue import FUNCTIONS, Function


class Case(NamedTuple):
    name: str
    arrays: tuple[Any, ...]
    others: tuple[Any, ...]
    expected: Any
    ulps: float = 4


def _example(function: Function) -> Case:
    arguments, value = function.example
    rows = np.reshape(arguments, (function.arity, 1, -1))
    setting = function.order if function.takes_order else -1
    return Case(function.name, tuple(rows), (setting,), value, 8)


_TWO_BY_TWO: tuple[Any, ...] = ([2, 2], [1, 1], [0, 0], [1, 1], [], 0, False)
_COLUMNS = [[1, 2], [2, 3], [4, 5], [5, 6]]
_ROOT_PI = math.sqrt(math.pi)

# The gamma functions take another way for negative numbers.
CASES = (
    *(_example(each) for each in FUNCTIONS.values()),
    Case("lgamma", ([1, 21, -0.5],), (), np.log([1, float(math.factorial(20)), 2 * _ROOT_PI])),
    Case("trigamma", ([-0.5, -4],), (), [math.pi**2 / 2 + 4, math.inf]),
    Case("triu", ([[1, 2], [math.nan, 4]],), (0,), [[1, 2], [0, 4]]),
    Case("tril", ([[1, math.inf], [3, 4]],), (0,), [[1, 0], [3, 4]]),
    Case("triu_indices", (), (3, 3, 1), [[0, 0, 1], [1, 2, 2]]),
    Case("tril_indices", (), (2, 3, 0), [[0, 1, 1], [0, 0, 1]]),
    Case("unfold", ([[[1, 2, 3], [4, 5, 6]]],), _TWO_BY_TWO, _COLUMNS),
    Case("fold", (_COLUMNS,), ([2, 3], *_TWO_BY_TWO, False, None), [[[1, 4, 3], [4, 10, 6]]]),
    Case("unfold_backward", ([[1, 2, 3], [4, 5, 6]],), ([5], 0, 3, 2), [1, 2, 7, 5, 6]),
    Case("overlap_add", ([[1, 2, 3], [4, 5, 6]],), (2, False, None), [1, 2, 7, 5, 6]),
    Case("segsum", ([1, 2],), (), [[0, -math.inf], [2, 0]]),
    Case("local_filter", ([[1, 2, 4]], [[[1, 2], [3, 4]]]), ([2], [1], [0], [1], [], 0), [[7, 20]]),
)


class _Mirrored(_library.NumpyLike):
    """Keeps a copy of each array on a GPU, so that no array library is needed."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._copies: dict[int, _core.CudaBytes] = {}

    def place(self, array: Any) -> tuple[int, _core.DeviceKind, int]:
        self._copies[id(array)] = copy = _core.CudaBytes(self._device, array.tobytes())
        return copy.address, _core.DeviceKind.cuda, self._device

    def fetch(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.frombuffer(self._copies[id(array)].read(), array.dtype).reshape(array.shape)


def compute(case: Case, dtype: type, cuda_index: int | None = None) -> NDArray[Any]:
    arguments: tuple[Any, ...] = (*(np.array(each, dtype) for each in case.arrays), *case.others)
    if cuda_index is None:
        return np.asarray(_core.call(_library.NumpyLike(), case.name, arguments))
    mirrored = _Mirrored(cuda_index)
    return mirrored.fetch(_core.call(mirrored, case.name, arguments))


def mismatch(case: Case, got: NDArray[Any], expected: Any) -> list[str]:
    """Says what is wrong, if anything is."""
    tolerance = case.ulps * np.finfo(got.dtype).eps if got.dtype.kind == "f" else 0
    got = got if np.ndim(expected) else got.ravel()[0]  # an example has one value
    if np.allclose(got, expected, rtol=tolerance, atol=0):
        return []
    return [
        f"{case.name} in {got.dtype} gave {got.tolist()}; expected {np.asarray(expected).tolist()}"
    ]
