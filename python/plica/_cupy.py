"""The adapter for CuPy arrays. Work goes on the current stream of the array's device."""

import numbers
from typing import Any

import cupy

from plica import _core, _dtypes, _library


def _suits_kernels(array: Any) -> bool:
    return not any(bytes_ % array.itemsize for bytes_ in (array.data.ptr, *array.strides))


def _view(argument: str, array: Any) -> _core.View:
    dtype = _dtypes.element_type(argument, array.dtype)
    strides = [stride // array.itemsize for stride in array.strides]
    return _core.View(
        array.data.ptr, dtype, array.shape, strides, _core.DeviceKind.cuda, array.device.id
    )


def _check_out(out: Any, device: Any) -> None:
    if not isinstance(out, cupy.ndarray) and getattr(out, "device", None) == "cpu":
        raise ValueError(f"out is on cpu; expected the device of the input, cuda:{device.id}")
    if not isinstance(out, cupy.ndarray):
        raise TypeError(f"out is a {type(out).__name__}; expected a CuPy array, as the input is")
    if out.device != device:
        raise ValueError(f"out is on cuda:{out.device.id}; expected cuda:{device.id}")


def _write(name: str, arguments: tuple[Any, ...], out: Any) -> None:
    target = out if _suits_kernels(out) else cupy.empty(out.shape, out.dtype)
    context = _core.Context(cupy.cuda.get_current_stream().ptr, False)
    _library.run(name, *arguments, _view("out", target), context)
    if target is not out:
        cupy.copyto(out, target)


def apply(name: str, x: Any, arguments: tuple[Any, ...], out: Any) -> Any:
    with x.device:
        if not _suits_kernels(x):
            x = x.copy()
        x, held = _dtypes.in_library_terms(name, x, arguments, lambda _, each: cupy.asarray(each))
        arguments = tuple(
            _view("weight", each) if isinstance(each, cupy.ndarray) else each for each in held
        )
        view = _view(_library.input_name(name), x)
        shape = _library.shape_of(name, view, *arguments)
        if out is not None:
            _check_out(out, x.device)
        elif name in _library.GAMMA and 0 not in x.strides:
            out = cupy.empty_like(x, _dtypes.result_dtype(name, x.dtype))
        else:
            out = cupy.empty(shape, _dtypes.result_dtype(name, x.dtype))
        _write(name, (view, *arguments), out)
    return out


def indices(name: str, arguments: tuple[int, ...], dtype: Any, like: Any, out: Any) -> Any:
    if out is not None:
        _check_out(out, like.device)
    dtype = _dtypes.index_dtype(dtype, out)
    shape = _library.shape_of(name, *arguments, _dtypes.element_type("dtype", dtype))
    with like.device:
        if out is None:
            out = cupy.empty(shape, dtype)
        _write(name, arguments, out)
    return out


def likelihood(name: str, inputs: tuple[Any, ...], axis: int, out: Any) -> Any:
    names = _library.LIKELIHOODS[name]
    for argument, each in zip(names, inputs, strict=True):
        if not isinstance(each, cupy.ndarray | numbers.Number):
            raise TypeError(
                f"{argument} is a {type(each).__name__}; expected a CuPy array or a number"
            )
    with next(each.device for each in inputs if isinstance(each, cupy.ndarray)) as device:
        arrays = [each if isinstance(each, cupy.ndarray) else cupy.asarray(each) for each in inputs]
        arrays = [each if _suits_kernels(each) else each.copy() for each in arrays]
        dtype = _dtypes.likelihood_dtype(inputs, arrays)
        if out is not None:
            _check_out(out, device)
        arrays = _dtypes.in_working_precision(inputs, arrays, dtype if out is None else out.dtype)
        arguments = (_core.Formula[name], list(map(_view, names, arrays)), axis)
        shape = _library.shape_of("likelihood", *arguments)
        if out is None:
            out = cupy.empty(shape, dtype)
        _write("likelihood", arguments, out)
    return out
