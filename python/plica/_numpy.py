"""The adapter for NumPy arrays, and for whatever NumPy can convert or pass a ufunc to."""

import numbers
import sys
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import NDArray

from plica import _core, _dtypes, _library

_CONTEXT = _core.Context(0, False)
_UFUNCS: dict[str, np.ufunc] = {name: getattr(_core, name) for name in _library.GAMMA}
_UFUNC_TYPES = frozenset("?bBhHiIlLqQefd")
_ANY_ARRAY = _core.View.of_ndarray(np.empty(0), _core.DType.float64)


def _view(argument: str, array: NDArray[Any]) -> _core.View:
    return _core.View.of_ndarray(array, _dtypes.element_type(argument, array.dtype))


def _suits_kernels(array: NDArray[Any]) -> bool:
    flags = array.flags
    return (
        array.dtype.isnative
        and flags.aligned
        and (flags.forc or not any(stride % array.itemsize for stride in array.strides))
    )


def _is_masked(x: Any) -> bool:
    masked = sys.modules.get("numpy.ma")
    return masked is not None and isinstance(x, masked.MaskedArray)


def _as_input(argument: str, x: Any) -> NDArray[Any]:
    if _is_masked(x):
        raise TypeError(
            f"{argument} is a masked array; expected a plain one, such as {argument}.filled(0)"
        )
    array = np.asarray(x)
    # Python integers beyond int64, and fractions, come as objects.
    if array.dtype == object and all(isinstance(each, numbers.Real) for each in array.flat):
        return array.astype(np.float64)
    return array if _suits_kernels(array) else array.astype(array.dtype.newbyteorder("="))


def _write(
    name: str, arguments: tuple[Any, ...], out: Any, dtype: np.dtype[Any] | None = None
) -> None:
    """Run into the caller's array: through a new one if kernels cannot, or for a `dtype`."""
    if dtype is None and _suits_kernels(out):
        _library.run(name, *arguments, _view("out", out), _CONTEXT)
        return
    staged = np.empty(out.shape, dtype or out.dtype.newbyteorder("="))
    _library.run(name, *arguments, _view("out", staged), _CONTEXT)
    with np.errstate(over="ignore"):
        np.copyto(out, staged, casting="same_kind")


def _check_out(out: Any) -> None:
    if not isinstance(out, np.ndarray):
        if hasattr(out, "__cuda_array_interface__"):
            raise ValueError(f"out is on {out.device}; expected the device of the input, cpu")
        raise TypeError(f"out is a {type(out).__name__}; expected a NumPy array, as the input is")
    if not out.flags.writeable:
        raise ValueError("out is read-only; expected a writeable array")


def _call_ufunc(name: str, x: Any, arguments: tuple[Any, ...], **keywords: Any) -> Any:
    if not arguments:
        return _UFUNCS[name](x, **keywords)
    _core.shape_of_polygamma(_ANY_ARRAY, arguments[0])
    return _UFUNCS[name](np.int64(arguments[0]), x, **keywords)


def _wraps_results(x: Any) -> bool:
    """Whether a ufunc would give back the type of x: pandas, xarray, Dask, masked arrays."""
    return hasattr(x, "__array_ufunc__") and type(x) not in (np.ndarray, np.memmap)


def apply(name: str, x: Any, arguments: tuple[Any, ...], out: Any) -> Any:
    is_gamma = name in _UFUNCS
    if is_gamma and out is None:
        # The ufunc is the quickest way in, but sees a strided array one row at a time.
        plain = (
            type(x) is ndarray and x.dtype.char in _UFUNC_TYPES and (x.ndim == 1 or x.flags.forc)
        )
        if plain and not arguments:
            return _UFUNCS[name](x)
        if plain or type(x) is float or _wraps_results(x):
            return _call_ufunc(name, x, arguments)
    elif is_gamma and (
        _is_masked(out) or (_wraps_results(out) and not isinstance(out, np.ndarray))
    ):
        if hasattr(out, "__cuda_array_interface__"):
            _check_out(out)
        return _call_ufunc(name, x, arguments, out=out)

    argument = _library.input_name(name)
    array, held = _dtypes.in_library_terms(name, _as_input(argument, x), arguments, _as_input)
    arguments = tuple(_view("weight", each) if type(each) is np.ndarray else each for each in held)
    if out is not None:
        _check_out(out)
    if _library.is_opaque(_dtypes.element_type(argument, array.dtype)):
        _library.check_opaque(
            name, array.dtype, array.dtype if out is None else out.dtype.newbyteorder("=")
        )
    view = _view(argument, array)
    if out is not None:
        # The library would round integers to float32 first, where NumPy works in float64.
        widen = (
            is_gamma and out.dtype == np.float32 and array.dtype.kind in "iu" and array.itemsize > 2
        )
        _write(name, (view, *arguments), out, np.dtype(np.float64) if widen else None)
        return out

    shape = _library.shape_of(name, view, *arguments)
    dtype = _dtypes.result_dtype(name, array.dtype)
    result = _empty_in_order(array, dtype) if is_gamma else np.empty(shape, dtype)
    _library.run(name, view, *arguments, _view("out", result), _CONTEXT)
    return result[()] if is_gamma and not shape else result


def _empty_in_order(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Unlike empty_like, an iterator does not take a broadcast axis for the innermost."""
    flags: Any = [["readonly"], ["writeonly", "allocate"]]
    return np.nditer([array, None], ["zerosize_ok"], flags, [None, dtype]).operands[1]


def likelihood(name: str, inputs: tuple[Any, ...], axis: int, out: Any) -> Any:
    names = _library.LIKELIHOODS[name]
    arrays = list(map(_as_input, names, inputs))
    dtype = _dtypes.likelihood_dtype(inputs, arrays)
    if out is not None:
        _check_out(out)
    arrays = _dtypes.in_working_precision(inputs, arrays, dtype if out is None else out.dtype)
    arguments = (_core.Formula[name], list(map(_view, names, arrays)), axis)
    shape = _library.shape_of("likelihood", *arguments)
    result = np.empty(shape, dtype) if out is None else out
    _write("likelihood", arguments, result)
    return result if shape or out is not None else result[()]


def indices(name: str, arguments: tuple[int, ...], dtype: Any, like: Any, out: Any) -> Any:
    if out is not None:
        _check_out(out)
    dtype = _dtypes.index_dtype(dtype, out)
    shape = _library.shape_of(name, *arguments, _dtypes.element_type("dtype", dtype))
    if out is None:
        out = np.empty(shape, dtype)
    _write(name, arguments, out)
    return out
