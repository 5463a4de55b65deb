"""A known value of each operator, to check a device with."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica import _core
from plica._arrays import library
from plica._catalogue import ARRAYS, FUNCTIONS, OPERATORS, Function, Sampler
from plica._rules.linear import EXAMPLES
from plica._rules.samples import Example, example


def _of_entry(function: Function) -> Example:
    arguments, value = function.example
    rows = np.reshape(arguments, (function.arity, 1, -1))
    return example(function.name, value, inputs=rows, n=function.order)._replace(ulps=8)


_GAMMAS = [1, float(math.factorial(20)), 2 * math.sqrt(math.pi)]

# The gamma functions take another way for negative numbers.
ALL = (
    *map(_of_entry, FUNCTIONS.values()),
    example("lgamma", np.log(_GAMMAS), inputs=[[1, 21, -0.5]]),
    example("trigamma", [math.pi**2 / 2 + 4, math.inf], inputs=[[-0.5, -4]]),
    *EXAMPLES,
)


class _Mirrored(library.NumpyLike):
    """Keeps a copy of each array on a GPU, so that no array library is needed."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._copies: dict[int, _core.CudaBytes] = {}

    def place(self, array: Any) -> tuple[int, _core.DeviceKind, int]:
        self._copies[id(array)] = copy = _core.CudaBytes(self._device, array.tobytes())
        return copy.address, _core.DeviceKind.cuda, self._device

    def fetch(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.frombuffer(self._copies[id(array)].read(), array.dtype).reshape(array.shape)


def compute(case: Example, dtype: type, cuda_index: int | None = None) -> NDArray[Any]:
    described = zip(OPERATORS[case.name].kinds, case.arguments, strict=True)
    arguments: tuple[Any, ...] = tuple(
        np.array(x, dtype) if kind in ARRAYS and x is not None else x for kind, x in described
    )
    if cuda_index is None:
        return np.asarray(_core.call(library.NumpyLike(), case.name, arguments))
    mirrored = _Mirrored(cuda_index)
    return mirrored.fetch(_core.call(mirrored, case.name, arguments))


def mismatch_of_draws(sampler: Sampler, cuda_index: int | None) -> list[str]:
    """The mean of many draws must be the example's, within five standard errors."""
    parameters, mean = sampler.example
    inputs = [np.full((1, 1), each) for each in parameters]
    case = example(sampler.name, mean, inputs=inputs, shape=[8192, 2], seed=1, dtype="float32")
    draws = compute(case, np.float32, cuda_index)[:, 0]
    if abs(draws.mean() - mean) <= 5 * draws.std() / math.sqrt(draws.size):
        return []
    return [f"{sampler.name} gave draws with a mean of {draws.mean()}; expected {mean}"]


def mismatch(case: Example, got: NDArray[Any], expected: Any) -> list[str]:
    """Says what is wrong, if anything is."""
    tolerance = case.ulps * np.finfo(got.dtype).eps if got.dtype.kind == "f" else 0
    got = got if np.ndim(expected) else got.ravel()[0]  # an example has one value
    if np.allclose(got, expected, rtol=tolerance, atol=0):
        return []
    return [
        f"{case.name} in {got.dtype} gave {got.tolist()}; expected {np.asarray(expected).tolist()}"
    ]
