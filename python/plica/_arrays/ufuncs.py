"""pandas, xarray, Dask and masked arrays. Through a ufunc they keep labels and masks."""

import copy
import functools
import numbers
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plica import _core
from plica._arrays import dlpack, labels, library
from plica._arrays.labels import is_frame, is_instance, is_labelled, is_pandas
from plica._catalogue import Function, Operator

Run = Callable[[str, tuple[Any, ...], Any], Any]


def _is_masked(value: Any) -> bool:
    return is_instance(value, "numpy.ma", "MaskedArray")


def is_lazy(value: Any) -> bool:
    return is_instance(value, "dask.array", "Array")


def _computed(x: Any) -> Any:
    """np.asarray would drop the masks of Dask's chunks."""
    return x.compute() if is_lazy(x) else x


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
    x = _computed(x)
    if is_instance(x, "pandas", "Series") and x.dtype == "boolean" and x.hasnans:
        x = x.astype("UInt8")  # whose NA NumPy reads as NaN
    if _is_masked(x):
        raise TypeError(f"{name} is a masked array; expected a plain one, such as {name}.filled(0)")
    if is_frame(x) and any(hasattr(each, "numpy_dtype") for each in _nullable_dtypes(x)):
        # NumPy would make objects of nullable columns.
        return np.column_stack([values_of(name, column) for _, column in x.items()])
    array = dlpack.on_host(name, x) if dlpack.offers_memory(x) else np.asarray(x)
    # Python integers beyond int64, and fractions, come as objects.
    if array.dtype == object and all(isinstance(each, numbers.Real) for each in array.flat):
        return array.astype(np.float64)
    return array


def _with_numbers(name: str, x: Any) -> Any:
    """No ufunc takes objects or categories, even if they are numbers."""
    dtypes = x.dtypes if is_frame(x) else [x.dtype] if is_labelled(x) else []
    if all(each.kind != "O" for each in dtypes):
        return x
    values = values_of(name, x)
    if values.dtype == object:
        raise TypeError(f"{name} has dtype object; expected numbers")
    if is_frame(x):
        return type(x)(values, x.index, x.columns)
    return type(x)(values, x.index, name=x.name) if is_pandas(x) else x.copy(data=values)


def _call_on_frames(ufunc: Any, inputs: list[Any], keywords: Any) -> Any:
    """In a ufunc of several inputs, a frame takes no Series and loses its nullable dtypes."""
    pandas = sys.modules["pandas"]
    first = next(filter(is_frame, inputs))
    inputs = [np.asarray(each) if isinstance(each, pandas.Series) else each for each in inputs]
    if not any(is_frame(each) and _nullable_dtypes(each) for each in inputs):
        values = (each.to_numpy() if is_frame(each) else each for each in inputs)
        return pandas.DataFrame(ufunc(*values, **keywords), first.index, first.columns, copy=False)

    def column(each: Any, j: int) -> Any:
        if is_frame(each):
            return each.iloc[:, j]
        return np.broadcast_to(each, first.shape)[:, j] if np.ndim(each) else each

    columns = (
        ufunc(*(column(each, j) for each in inputs), **keywords) for j in range(first.shape[1])
    )
    return pandas.concat(columns, axis=1).set_axis(first.columns, axis=1)


def _call(name: str, inputs: list[Any], **keywords: Any) -> Any:
    keywords = {key: value for key, value in keywords.items() if value is not None}
    if len(inputs) > 1 and any(map(is_frame, inputs)) and "out" not in keywords:
        return _call_on_frames(getattr(_core, name), inputs, keywords)
    return getattr(_core, name)(*inputs, **keywords)


def _is_half(dtype: Any) -> bool:
    return dtype is not None and np.dtype(dtype).name in ("float16", "bfloat16")


def _typed_numbers(function: Function, inputs: list[Any], run: Run) -> list[Any]:
    """A ufunc takes a Python number for a double. Where float32 holds it, the library would not."""
    samples = [
        each if library.is_number(each) else np.empty(0, _plain_dtype(each)) for each in inputs
    ]
    narrow = run(function.name, (*samples, 0), None).dtype == np.float32
    with np.errstate(over="ignore"):
        return [
            (np.float32(each) if narrow and float(np.float32(each)) == each else float(each))
            if library.is_number(each)
            else each
            for each in inputs
        ]


def _plain_dtype(array: Any) -> Any:
    if is_frame(array):
        own = {getattr(each, "numpy_dtype", each) for each in array.dtypes}
        return own.pop() if len(own) == 1 else np.float64
    dtype = getattr(array, "dtype", np.float64)  # a Dataset has several
    dtype = getattr(dtype, "numpy_dtype", dtype)
    return dtype if isinstance(dtype, np.dtype) else np.float64


def _known_mask(where: Any) -> Any:
    """A missing value in `where` selects nothing."""
    if _is_masked(where):
        where = where.filled(False)
    elif where is not None and not _wraps(where):
        where = values_of("where", where)
    if where is not None and _plain_dtype(where) != np.bool_:
        raise TypeError(f"where has dtype {_plain_dtype(where)}; expected bool")
    return where.fillna(False).astype(bool) if hasattr(where, "isna") else where


def _for_ufunc(name: str, x: Any, keeps_labels: bool) -> Any:
    if library.is_number(x):
        return x
    if is_labelled(x):
        return _with_numbers(name, x) if keeps_labels else values_of(name, x)
    return x if _wraps(x) else values_of(name, x)


def _without_masks(inputs: list[Any]) -> tuple[list[Any], Any]:
    """Their data, and where none is masked."""
    masks = [np.ma.getmaskarray(each) for each in inputs if _is_masked(each)]
    kept = ~functools.reduce(np.logical_or, masks) if masks else None
    return [each.data if _is_masked(each) else each for each in inputs], kept


def _terms(name: str, inputs: list[Any], where: Any, dtype: Any) -> Any:
    """Labels leave no room for a mask, so what it hides becomes NaN."""
    kept = None
    if any(map(is_pandas, (*inputs, where))):  # pandas would leave the ufunc to Dask
        inputs, where = [*map(_computed, inputs)], _computed(where)
    if any(map(is_labelled, (*inputs, where))):
        inputs, kept = _without_masks(inputs)
    terms = _call(name, inputs, dtype=dtype)
    if kept is not None:
        terms = terms + np.broadcast_to(np.where(kept, -0.0, np.nan).astype("f2"), terms.shape)
    if where is None:
        return terms
    terms = _call("_product", [terms, where])
    return terms.where(np.broadcast_to(where, terms.shape), 0) if is_pandas(terms) else terms


def _lazy_sum(terms: Any, sum_over: Any, dtype: Any) -> Any:
    total = terms.sum(None if sum_over == "all" else sum_over, dtype=np.float64)
    return total.astype(dtype or np.promote_types(terms.dtype, np.float32))


def _into(name: str, inputs: list[Any], where: Any, dtype: Any, out: Any, run: Run) -> Any:
    if out is None:
        return _terms(name, inputs, where, dtype)
    if _wraps(out):
        if isinstance(out, np.ndarray) and library.NumpyLike().may_map_a_file(out):
            inputs = [*map(copy.deepcopy, inputs)]  # NumPy cannot see an overlap in a file
        return _call(name, inputs, out=out, where=where, dtype=dtype)
    return run("_product", (_call(name, inputs, dtype=dtype), 1, -1, None, where), out)


def apply(operator: Operator, arguments: tuple[Any, ...], out: Any, run: Run) -> Any:
    function = operator.function
    assert function is not None
    p = operator.named(arguments)
    given, sum_over, dtype = p.inputs, p.sum_over, p.dtype
    needs_library = (
        function.has_axis
        or any(map(library.is_sparse, given))
        or (out is not None and (is_pandas(out) or not _wraps(out)))
    )
    is_ufunc = not needs_library and sum_over is None
    is_lazy_sum = not (needs_library or is_ufunc) and out is None and any(map(is_lazy, arguments))
    arguments = operator.arguments(p, where=_known_mask(p.where))
    arguments, keeps_labels = labels.aligned_call(operator, arguments, is_ufunc)
    p = operator.named(arguments)
    given, where = p.inputs, p.where
    if sum_over is not None and not function.has_axis:
        given = given if is_lazy_sum else [*map(_computed, given)]
        given, kept = _without_masks(given)
        where = (
            kept
            if where is None
            else where
            if kept is None
            else _for_ufunc("where", where, False) & kept
        )
    if not (is_ufunc or is_lazy_sum):
        return run(operator.name, operator.arguments(p, inputs=given, where=where), out)

    inputs = [
        _for_ufunc(name, x, keeps_labels) for name, x in zip(operator.names, given, strict=False)
    ]
    where = where if where is None else _for_ufunc("where", where, keeps_labels)
    if is_lazy_sum:
        *inputs, where = (
            np.asarray(x) if _wraps(x) and not is_lazy(x) else x for x in (*inputs, where)
        )
        inputs = [x.astype(np.float32) if _is_half(_plain_dtype(x)) else x for x in inputs]
    inputs = _typed_numbers(function, inputs, run)
    if function.takes_order:
        run(function.name, (1.0, p.n), None)  # refuses a bad order now, even for lazy arrays
        inputs.insert(0, np.int64(p.n))
    if function.takes_tail:
        inputs.insert(0, np.int64(p.tail))
    if is_lazy_sum:
        terms = _terms(function.name, inputs, where, None if _is_half(dtype) else dtype)
        return _lazy_sum(terms, sum_over, dtype)
    return _into(function.name, inputs, where, dtype, out, run)


def over_orders(
    function: Function, orders: Any, x: Any, where: Any, dtype: Any, out: Any, run: Run
) -> Any:
    """polygamma with an array of orders."""
    arrays = {"n": orders, "x": x} | ({} if where is None else {"where": _known_mask(where)})
    keeps_labels = False
    if any(map(is_labelled, arrays.values())):
        arrays, keeps_labels = labels.aligned(arrays, may_keep_labels=out is None or _wraps(out))
    arrays = {name: _for_ufunc(name, each, keeps_labels) for name, each in arrays.items()}
    orders = arrays["n"]
    if np.dtype(_plain_dtype(orders)).kind not in "biu":
        raise TypeError(f"n has dtype {_plain_dtype(orders)}; expected integers")
    if isinstance(orders, np.ndarray) and orders.size:
        for extreme in (orders.min(), orders.max()):
            run(function.name, (1.0, int(extreme)), None)
    return _into(function.name, [orders, arrays["x"]], arrays.get("where"), dtype, out, run)
