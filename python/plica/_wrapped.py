"""pandas, xarray, Dask and masked arrays. Through a ufunc they keep labels and masks."""

import numbers
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica import _borrowed, _core, _library
from plica._catalogue import Function, Operator

Run = Callable[[str, tuple[Any, ...], Any], Any]


def _is_instance(value: Any, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, each) for each in names))


def _is_masked(value: Any) -> bool:
    return _is_instance(value, "numpy.ma", "MaskedArray")


def _is_frame(value: Any) -> bool:
    return _is_instance(value, "pandas", "DataFrame")


def _is_pandas(value: Any) -> bool:
    return _is_instance(value, "pandas", "DataFrame", "Series")


def _is_labelled(value: Any) -> bool:
    return _is_pandas(value) or _is_instance(value, "xarray", "DataArray")


def _wraps(value: Any) -> bool:
    """Whether a ufunc would give back its type."""
    plain = type(value) in (np.ndarray, np.memmap) or isinstance(value, type)
    on_gpu = hasattr(value, "__cuda_array_interface__")
    return not plain and hasattr(type(value), "__array_ufunc__") and not on_gpu


def any_wraps(values: Iterable[Any]) -> bool:
    return any(map(_wraps, values))


def _nullable_dtypes(frame: Any) -> list[Any]:
    return [each for each in frame.dtypes if not isinstance(each, np.dtype)]


def values_of(name: str, x: Any) -> NDArray[Any]:
    if _is_masked(x):
        raise TypeError(f"{name} is a masked array; expected a plain one, such as {name}.filled(0)")
    if _is_frame(x) and any(hasattr(each, "numpy_dtype") for each in _nullable_dtypes(x)):
        # NumPy would make objects of nullable columns.
        return np.column_stack([values_of(name, column) for _, column in x.items()])
    array = _borrowed.on_host(name, x) if _borrowed.offers_memory(x) else np.asarray(x)
    # Python integers beyond int64, and fractions, come as objects.
    if array.dtype == object and all(isinstance(each, numbers.Real) for each in array.flat):
        return array.astype(np.float64)
    return array


def _with_numbers(name: str, x: Any) -> Any:
    """No ufunc takes objects or categories, even if they are numbers."""
    dtypes = x.dtypes if _is_frame(x) else [x.dtype] if _is_labelled(x) else []
    if all(each.kind != "O" for each in dtypes):
        return x
    values = values_of(name, x)
    if values.dtype == object:
        raise TypeError(f"{name} has dtype object; expected numbers")
    if _is_frame(x):
        return type(x)(values, x.index, x.columns)
    return type(x)(values, x.index, name=x.name) if _is_pandas(x) else x.copy(data=values)


def _across(frame: Any, name: str, series: Any) -> Any:
    """A Series as the rows of a frame: by its labels, or by position if it has none."""
    pandas = sys.modules["pandas"]
    if series.index.isin(frame.columns).all() and len(series) == frame.shape[1]:
        series = series if series.index.equals(frame.columns) else series.reindex(frame.columns)
    elif not series.index.equals(pandas.RangeIndex(frame.shape[1])):
        raise ValueError(f"{name} is a Series with other labels than the frame's columns")
    return np.asarray(series)


def _call_on_frames(ufunc: Any, names: tuple[str, ...], inputs: list[Any], keywords: Any) -> Any:
    """In a ufunc of several inputs, a frame takes no Series and loses its nullable dtypes."""
    pandas = sys.modules["pandas"]
    first = next(filter(_is_frame, inputs))
    for frame in filter(_is_frame, inputs):
        first = first.align(frame)[0] if frame is not first else first
    for i, each in enumerate(inputs):
        if _is_frame(each):
            inputs[i] = each.align(first)[0]
        elif isinstance(each, pandas.Series):
            inputs[i] = _across(first, names[i], each)
    if not any(_is_frame(each) and _nullable_dtypes(each) for each in inputs):
        values = (each.to_numpy() if _is_frame(each) else each for each in inputs)
        return pandas.DataFrame(ufunc(*values, **keywords), first.index, first.columns, copy=False)

    def column(each: Any, j: int) -> Any:
        if _is_frame(each):
            return each.iloc[:, j]
        return np.broadcast_to(each, first.shape)[:, j] if np.ndim(each) else each

    columns = (
        ufunc(*(column(each, j) for each in inputs), **keywords) for j in range(first.shape[1])
    )
    return pandas.concat(columns, axis=1).set_axis(first.columns, axis=1)


def _call(name: str, names: tuple[str, ...], inputs: list[Any], **keywords: Any) -> Any:
    keywords = {key: value for key, value in keywords.items() if value is not None}
    if len(inputs) > 1 and any(map(_is_frame, inputs)) and "out" not in keywords:
        return _call_on_frames(getattr(_core, name), names, inputs, keywords)
    return getattr(_core, name)(*inputs, **keywords)


def _cannot_keep_labels(inputs: list[Any]) -> bool:
    """pandas does not mix with xarray, and neither lets a plain array make the result larger."""
    labelled = list(filter(_is_labelled, inputs))
    if len(labelled) == 1:
        return bool(np.broadcast_shapes(*map(np.shape, inputs)) != labelled[0].shape)
    return len(set(map(_is_pandas, labelled))) > 1


def _is_half(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).name in ("float16", "bfloat16")


def _typed_numbers(function: Function, inputs: list[Any], run: Run) -> list[Any]:
    """A ufunc takes a Python number for a double. Where float32 holds it, the library would not."""
    samples = [
        each if _library.is_number(each) else np.empty(0, _plain_dtype(each)) for each in inputs
    ]
    narrow = run(function.name, (*samples, 0), None).dtype == np.float32
    with np.errstate(over="ignore"):
        return [
            (np.float32(each) if narrow and float(np.float32(each)) == each else float(each))
            if _library.is_number(each)
            else each
            for each in inputs
        ]


def _plain_dtype(array: Any) -> Any:
    if _is_frame(array):
        own = {getattr(each, "numpy_dtype", each) for each in array.dtypes}
        return own.pop() if len(own) == 1 else np.float64
    dtype = getattr(array, "dtype", np.float64)  # a Dataset has several
    dtype = getattr(dtype, "numpy_dtype", dtype)
    return dtype if isinstance(dtype, np.dtype) else np.float64


def _summed(terms: Any, sum_over: Any, out: Any, dtype: Any, run: Run) -> Any:
    if _is_instance(terms, "dask.array", "Array") and out is None:
        total = terms.sum(None if sum_over == "all" else sum_over, dtype=np.float64)
        return total.astype(dtype or np.promote_types(terms.dtype, np.float32))
    terms = terms.filled(0) if _is_masked(terms) else terms
    return run("_product", (terms, 1, -1, sum_over, None, dtype), out)


def _check_axes_match(names: tuple[str, ...], inputs: Iterable[Any]) -> None:
    """Along an axis, arrays are paired by position."""
    named = [
        (name, each.dims)
        for name, each in zip(names, inputs, strict=False)
        if hasattr(each, "dims")
    ]
    longest = max((dims for _, dims in named), key=len, default=())
    for name, dims in named:
        if dims != longest[len(longest) - len(dims) :]:
            raise ValueError(f"{name} has the axes {dims}; expected the last ones of {longest}")


def _as_arrays(names: Iterable[str], values: Iterable[Any]) -> list[Any]:
    return [
        _with_numbers(name, each)
        if _wraps(each) or _library.is_number(each)
        else values_of(name, each)
        for name, each in zip(names, values, strict=False)
    ]


def apply(operator: Operator, arguments: tuple[Any, ...], out: Any, run: Run) -> Any:
    function = operator.function
    assert function is not None
    *given, setting, sum_over, where, dtype = operator.filled(arguments)
    if function.has_axis:
        _check_axes_match(operator.names, (*given, None, None, where))
    if function.has_axis or any(map(_library.is_sparse, given)) or _is_pandas(out):
        return run(operator.name, arguments, out)
    inputs = _as_arrays(operator.names, given)
    into_plain = isinstance(out, np.ndarray) and not _is_masked(out)
    if _cannot_keep_labels(inputs) or (into_plain and sum(map(_is_labelled, (*inputs, where))) < 2):
        return run(operator.name, arguments, out)
    if sum_over is not None:
        inputs = [x.astype(np.float32) if _is_half(_plain_dtype(x)) else x for x in inputs]
    inputs = _typed_numbers(function, inputs, run)
    if function.takes_order:
        run(function.name, (1.0, setting), None)  # refuses a bad order now, even for lazy arrays
        inputs.insert(0, np.int64(setting))
    return with_ufunc(function, operator.names, inputs, sum_over, where, dtype, out, run)


def with_ufunc(
    function: Function,
    names: tuple[str, ...],
    inputs: list[Any],
    sum_over: Any,
    where: Any,
    dtype: Any,
    out: Any,
    run: Run,
) -> Any:
    names = ("n", *names) if function.takes_order else names
    if where is not None:
        where = where if _wraps(where) else np.asarray(where)
        if _plain_dtype(where) != np.bool_:
            raise TypeError(f"where has dtype {_plain_dtype(where)}; expected bool")
    if sum_over is None and _wraps(out):
        return _call(function.name, names, inputs, out=out, where=where, dtype=dtype)
    rounds_early = sum_over is not None and _is_half(dtype)
    terms = _call(function.name, names, inputs, dtype=None if rounds_early else dtype)

    def masked(values: Any) -> Any:
        return values if where is None else _call("_product", ("x", "where"), [values, where])

    if sum_over is not None:
        return _summed(masked(terms), sum_over, out, dtype, run)
    if out is None:
        return masked(terms)
    kept = masked(terms.astype(bool) | True) != 0  # the mask, aligned with the labels
    return run("_product", (masked(terms), 1, -1, None, kept), out)


def over_orders(
    function: Function, orders: Any, x: Any, where: Any, dtype: Any, out: Any, run: Run
) -> Any:
    """polygamma with an array of orders."""
    orders, x = _as_arrays("nx", (orders, x))
    if np.dtype(_plain_dtype(orders)).kind not in "biu":
        raise TypeError(f"n has dtype {_plain_dtype(orders)}; expected integers")
    if _cannot_keep_labels([orders, x]):
        orders, x = np.asarray(orders), np.asarray(x)
    if isinstance(orders, np.ndarray) and orders.size:
        for extreme in (orders.min(), orders.max()):
            run(function.name, (1.0, int(extreme)), None)
    return with_ufunc(function, ("x",), [orders, x], None, where, dtype, out, run)
