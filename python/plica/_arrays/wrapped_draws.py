"""Draws from parameters in pandas, xarray or Dask, which keep their labels and stay lazy."""

import sys
from functools import partial
from typing import Any

import numpy as np

from plica._arrays import labels
from plica._arrays.ufuncs import Run, is_lazy
from plica._catalogue import OPERATORS, Operator, Parameters


def _draw_chunk(operator: Operator, p: Parameters, run: Run, *given: Any, block_info: Any) -> Any:
    """Each row of a chunk gets a key with its index in the whole, whose shape `p` has."""
    places = block_info[None]["array-location"]
    shape = tuple(end - start for start, end in places)
    axes = [np.arange(start, end) for start, end in places[: p.batch_axes]]
    starts = [start for start, _ in places[p.batch_axes :]]
    index = np.ravel_multi_index((*np.ix_(*axes), *starts), p.shape) if all(shape) else 0
    key = np.stack(np.broadcast_arrays(np.int64(p.seed), index), -1).view(np.int32)
    chunks = iter(given)
    inputs = [next(chunks) if x is None else x for x in p.inputs]
    return run(operator.name, operator.arguments(p, inputs=inputs, shape=shape, key=key), None)


def _lazily(operator: Operator, p: Parameters, run: Run) -> Any:
    dask, has_axis = sys.modules["dask.array"], operator.sampler and operator.sampler.has_axis
    shape = p.shape if p.is_whole_shape else np.broadcast_shapes(*map(np.shape, p.inputs))
    if not shape:
        return run(operator.name, operator.arguments(p), None)
    is_array = [not isinstance(x, int | float) for x in p.inputs]
    arrays = [dask.asarray(x) for x, own in zip(p.inputs, is_array, strict=True) if own]
    ones = iter(np.ones((1,) * len(shape), x.dtype) for x in arrays)
    small = [next(ones) if own else x for x, own in zip(p.inputs, is_array, strict=True)]
    dtype = run(operator.name, operator.arguments(p, inputs=small, shape=(1,) * len(shape)), None)
    count = p.axis % len(shape) if has_axis else len(shape) - 1
    whole = dict.fromkeys(range(count, len(shape)), -1) if has_axis else {}
    arrays = [x.rechunk(whole) for x in (dask.broadcast_to(x, shape) for x in arrays)]
    arrays = list(dask.broadcast_arrays(*arrays))
    if operator.sampler and operator.sampler.has_axis and operator.arity > 1 and is_array[0]:
        arrays[0] = arrays[0][(slice(None),) * count + (slice(1),)]
    numbers = [None if own else x for x, own in zip(p.inputs, is_array, strict=True)]
    fixed = operator.arguments(
        p, inputs=numbers, shape=shape, is_whole_shape=True, batch_axes=count
    )
    draw = partial(_by_name, operator.name, fixed, run)
    return dask.map_blocks(draw, *arrays, chunks=arrays[-1].chunks, meta=dtype[:0])


def _by_name(name: str, fixed: tuple[Any, ...], run: Run, *given: Any, block_info: Any) -> Any:
    """An Operator cannot be pickled for a worker."""
    operator = OPERATORS[name]
    return _draw_chunk(operator, operator.named(fixed), run, *given, block_info=block_info)


def apply(operator: Operator, arguments: tuple[Any, ...], out: Any, run: Run) -> Any:
    aligned, keeps_labels = labels.aligned_call(operator, arguments, out is None)
    p = operator.named(labels.by_position(operator, aligned) if keeps_labels else aligned)
    if out is None and any(map(is_lazy, p.inputs)):
        if p.key is not None:
            p = p._replace(seed=int(p.key.view(np.int64)[0]))
        result = _lazily(operator, p, run)
    else:
        result = run(operator.name, operator.arguments(p), out)
    for x in aligned[: operator.arity] if keeps_labels else ():
        if labels.is_labelled(x) and x.shape == result.shape:
            return type(x)(result, *x.axes) if labels.is_pandas(x) else x.copy(data=result)
    return result
