"""A few known values of each operator, to check a device with."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plica import _core, _dtypes, _library


class Case(NamedTuple):
    name: str
    x: Any  # None for an index function
    arguments: tuple[Any, ...]
    expected: Any


_EULER = 0.5772156649015329
_ZETA_3 = 1.2020569031595942
_TWO_BY_TWO = ([2, 2], [1, 1], [0, 0], [1, 1], *_library.PLAIN_UNFOLD)
_ROOT_PI = math.sqrt(math.pi)

CASES = (
    Case(
        "lgamma",
        [0.5, 1, 21, -0.5],
        (),
        np.log([_ROOT_PI, 1, float(math.factorial(20)), 2 * _ROOT_PI]),
    ),
    Case("digamma", [1, 2, 0.5], (), [-_EULER, 1 - _EULER, -_EULER - math.log(4)]),
    # Next to the root, where a compiler that reorders or contracts arithmetic loses every digit.
    Case("digamma", [1.4619140625], (), [0.00027276858695440815]),
    Case("trigamma", [1, -0.5, -4], (), [math.pi**2 / 6, math.pi**2 / 2 + 4, math.inf]),
    Case("polygamma", [1, 0.5], (2,), [-2 * _ZETA_3, -14 * _ZETA_3]),
    Case("triu", [[1, 2], [math.nan, 4]], (0,), [[1, 2], [0, 4]]),
    Case("tril", [[1, math.inf], [3, 4]], (0,), [[1, 0], [3, 4]]),
    Case("triu_indices", None, (3, 3, 1), [[0, 0, 1], [1, 2, 2]]),
    Case("tril_indices", None, (2, 3, 0), [[0, 1, 1], [0, 0, 1]]),
    Case("unfold", [[[1, 2, 3], [4, 5, 6]]], _TWO_BY_TWO, [[1, 2], [2, 3], [4, 5], [5, 6]]),
    Case(
        "fold",
        [[1, 2], [2, 3], [4, 5], [5, 6]],
        ([2, 3], *_TWO_BY_TWO, False, None),
        [[[1, 4, 3], [4, 10, 6]]],
    ),
    Case("unfold_backward", [[1, 2, 3], [4, 5, 6]], ([5], 0, 3, 2), [1, 2, 7, 5, 6]),
)


def compute(case: Case, dtype: type, cuda_index: int | None = None) -> NDArray[Any]:
    """Run a case. The extension copies it to a GPU and back, so no array library is needed."""
    arrays: list[NDArray[Any]] = [] if case.x is None else [np.array(case.x, dtype)]
    arrays.append(np.full(np.shape(case.expected), -1, dtype if arrays else np.int64))
    views = [_core.View.of_ndarray(each, _dtypes.element_type("x", each.dtype)) for each in arrays]

    def run(*placed: _core.View) -> None:
        _library.run(case.name, *placed[:-1], *case.arguments, placed[-1], _core.Context(0, False))

    if cuda_index is None:
        run(*views)
    else:
        _core.with_cuda_copies(cuda_index, views, lambda copies: run(*copies))
    return arrays[-1]


def mismatch(case: Case, got: NDArray[Any], expected: Any) -> list[str]:
    """Says what is wrong, if anything is."""
    tolerance = 4 * np.finfo(got.dtype).eps if got.dtype.kind == "f" else 0
    if np.allclose(got, expected, rtol=tolerance, atol=0):
        return []
    return [
        f"{case.name} in {got.dtype} gave {got.tolist()}; expected {np.asarray(expected).tolist()}"
    ]
