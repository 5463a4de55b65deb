"""Lines up the labels of pandas and xarray, so that elements which belong together meet.

Where labels disagree, the arrays are reordered. That is refused if something without labels runs
along the same axis, because nothing says whose order it has.
"""

import functools
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np

from plica._catalogue import Operator, summed_axes


def is_instance(value: Any, module: str, *names: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, each) for each in names))


def is_frame(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame")


def is_pandas(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame", "Series")


def _has_dims(value: Any) -> bool:
    return is_instance(value, "xarray", "DataArray")


def _is_variable(value: Any) -> bool:
    return is_instance(value, "xarray", "Variable")


def is_labelled(value: Any) -> bool:
    return is_pandas(value) or _has_dims(value)


@dataclass
class _Placed:
    name: str
    array: Any
    axes: list[int]  # where each of its own lies in the broadcast shape, counted from the end

    def size(self, axis: int) -> int:
        return int(np.shape(self.array)[self.axes.index(axis)]) if axis in self.axes else 1

    def labels(self, axis: int) -> Any:
        if axis not in self.axes or not is_labelled(self.array):
            return None
        own = self.axes.index(axis)
        if is_pandas(self.array):
            return self.array.axes[own]
        return self.array.indexes.get(self.array.dims[own])

    def reorder(self, axis: int, labels: Any) -> None:
        own, fill = self.axes.index(axis), {"fill_value": False} if self.name == "where" else {}
        if is_pandas(self.array):
            target = sys.modules["pandas"].Series(0, labels)
            self.array = self.array.align(target, "right", own, **fill)[0]
        else:
            self.array = self.array.reindex({self.array.dims[own]: labels}, **fill)

    def by_position(self, axes: list[int]) -> Any:
        """A DataArray with its axes in the order of `axes`, and 1 for the inner ones it lacks."""
        if not _has_dims(self.array):
            return self.array
        data = self.array.data.transpose(np.argsort(self.axes).tolist())
        inner = (axis for axis in axes if axis >= min(self.axes, default=0))
        return data[(..., *(slice(None) if axis in self.axes else None for axis in inner))]


def _dims(arrays: dict[str, Any], has_axis: bool) -> list[Any]:
    """The named axes of the broadcast shape. Beside positions, the longest array orders them."""
    named = {name: x.dims for name, x in arrays.items() if _has_dims(x)}
    if has_axis:
        mask = named.pop("where", ())
        longest = max(named.values(), key=len, default=())
        for name, dims in named.items():
            if dims != longest[len(longest) - len(dims) :]:
                raise ValueError(f"{name} has the axes {dims}; expected the last ones of {longest}")
        if named and not set(mask) <= set(longest):
            raise ValueError(f"where has the axes {mask}; expected some of {longest}")
        return list(longest)
    orders = list(named.values())
    if any(np.ndim(x) for x in arrays.values() if not _has_dims(x)):
        orders.sort(key=len, reverse=True)
    return list(dict.fromkeys(dim for dims in orders for dim in dims))


def _has_same_labels(a: Any, b: Any) -> bool:
    return bool(len(a) == len(b) and a.nlevels == b.nlevels and a.isin(b).all())


def _labelled_along(placed: list[_Placed], axis: int) -> list[_Placed]:
    """Beside another kind of array with other labels, pandas' default index counts as none."""
    found = [each for each in placed if each.labels(axis) is not None]

    def is_default(own: _Placed) -> bool:
        labels = own.labels(axis)
        if is_frame(own.array) or not is_pandas(own.array):
            return False
        others = [each for each in found if type(each.array) is not type(own.array)]
        return labels.equals(sys.modules["pandas"].RangeIndex(len(labels))) and any(
            not _has_same_labels(labels, each.labels(axis)) for each in others
        )

    return [each for each in found if not is_default(each)]


def _joined(labelled: list[_Placed], axis: int, joins: bool, keeps_labels: bool) -> Any:
    """The labels that all get: as their own library would join them, or else the first one's."""
    first, *others = labelled
    all_labels = [each.labels(axis) for each in labelled]
    if repeating := [each for each in labelled if not each.labels(axis).is_unique]:
        many = repeating[0].labels(axis)
        looks_up = joins and all(is_pandas(each.array) for each in labelled)
        if looks_up and all(
            x.equals(many) or (x.is_unique and many.isin(x).all()) for x in all_labels
        ):
            return many
        raise ValueError(f"{repeating[0].name} has repeated labels; expected all in the same order")
    strangers = [each for each in others if not _has_same_labels(all_labels[0], each.labels(axis))]
    is_one_kind = len({(is_frame(each.array), is_pandas(each.array)) for each in labelled}) == 1
    if strangers and not (joins and is_one_kind):
        raise ValueError(
            f"{strangers[0].name} has other labels than {first.name}; expected the same"
        )
    if not is_one_kind or not (strangers or keeps_labels):
        return next((each.labels(axis) for each in labelled if is_frame(each.array)), all_labels[0])
    how = (
        "outer"
        if is_pandas(first.array)
        else sys.modules["xarray"].get_options()["arithmetic_join"]
    )
    return functools.reduce(lambda a, b: a.join(b, how=how), all_labels)


def _keeps_labels(placed: list[_Placed], rank: int) -> bool:
    """pandas does not mix with xarray, and neither lets a plain array make the result larger."""
    labelled = [each for each in placed if is_labelled(each.array)]
    if len({is_pandas(each.array) for each in labelled}) > 1:
        return False
    for axis in range(-rank, 0):
        sizes = {each.size(axis) for each in labelled if axis in each.axes}
        if not sizes or (sizes == {1} and any(each.size(axis) != 1 for each in placed)):
            return False
    return True


def aligned(
    arrays: dict[str, Any],
    *,
    may_keep_labels: bool,
    own_axis: int | None = None,
    reduces: bool = False,
    sum_over: Any = None,
) -> tuple[dict[str, Any], bool]:
    """The arrays, and whether a ufunc can keep their labels. If not, they pair by position.

    `own_axis` is that of a function along one. `sum_over` is a list of axes or "all".
    """
    if any(is_instance(x, "xarray", "Dataset") for x in arrays.values()):
        return arrays, may_keep_labels  # only its own ufuncs can take it apart
    arrays = {
        name: sys.modules["xarray"].DataArray(x) if _is_variable(x) else x
        for name, x in arrays.items()
    }
    dims = _dims(arrays, own_axis is not None)
    rank = max(
        [len(dims), *(np.ndim(x) + (reduces and name == "where") for name, x in arrays.items())]
    )
    if own_axis is not None and not -rank <= own_axis < rank:
        return arrays, False  # the library refuses it
    own = None if own_axis is None else own_axis % rank - rank
    every = list(range(-rank, 0))
    unsummed = [axis for axis in every if not (reduces and axis == own)]

    def axes_of(name: str, x: Any) -> list[int]:
        axes = unsummed if name == "where" else every
        if not (_has_dims(x) and set(x.dims) <= set(dims)):
            return axes[len(axes) - np.ndim(x) :]
        named = [dims.index(dim) - len(dims) for dim in x.dims]
        if not set(named) <= set(axes):
            raise ValueError(f"{name} has the axes {x.dims}; expected only those of the result")
        return named

    placed = [_Placed(name, x, axes_of(name, x)) for name, x in arrays.items()]
    keeps_labels = may_keep_labels and _keeps_labels(placed, rank)
    summed = range(len(unsummed)) if sum_over == "all" else sum_over or ()
    in_result = [a for i, a in enumerate(unsummed) if not {i, i - len(unsummed)} & set(summed)]
    for axis in every:
        labelled = _labelled_along(placed, axis)
        differing = [
            each for each in labelled if not each.labels(axis).equals(labelled[0].labels(axis))
        ]
        if not differing:
            continue
        with_labels = [each.name for each in labelled]
        without = [
            each.name for each in placed if each.name not in with_labels and each.size(axis) != 1
        ]
        if without or (axis in in_result and not keeps_labels):
            raise ValueError(
                f"{labelled[0].name} and {differing[0].name} have different labels, or another "
                f"order, and {(*without, 'the result')[0]} has none; expected them aligned first"
            )
        labels = _joined(labelled, axis, axis != own, keeps_labels)
        for each in labelled:
            if not each.labels(axis).equals(labels):
                each.reorder(axis, labels)
    if not keeps_labels:
        found = {x.name: x.by_position(unsummed if x.name == "where" else every) for x in placed}
        return found, False
    named = [each for each in placed if _has_dims(each.array)]
    if len(named) > 1:  # a ufunc orders its axes as its first array has them
        lacking = {dim: x.array.sizes[dim] for x in named for dim in x.array.dims}
        lacking = {dim: size for dim, size in lacking.items() if dim not in named[0].array.dims}
        named[0].array = named[0].array.expand_dims(lacking).transpose(*dims)
    return {each.name: each.array for each in placed}, True


def aligned_call(
    operator: Operator, arguments: tuple[Any, ...], may_keep_labels: bool
) -> tuple[tuple[Any, ...], bool]:
    function = operator.function
    if operator.sampler and any(is_labelled(x) or _is_variable(x) for x in arguments):
        p = operator.named(arguments)
        own_axis = p.axis if operator.sampler.has_axis else None
        arrays = dict(zip(operator.names, p.inputs, strict=False))
        arrays, keeps_labels = aligned(arrays, may_keep_labels=may_keep_labels, own_axis=own_axis)
        return operator.arguments(p, inputs=arrays.values()), keeps_labels
    needs_positions = not may_keep_labels and any(map(_is_variable, arguments))
    if function is None or not (needs_positions or any(map(is_labelled, arguments))):
        return arguments, False
    p = operator.named(arguments)
    arrays = dict(zip(operator.names, p.inputs, strict=False))
    arrays, keeps_labels = aligned(
        arrays if p.where is None else arrays | {"where": p.where},
        may_keep_labels=may_keep_labels,
        own_axis=p.axis if function.has_axis else None,
        reduces=function.reduces,
        sum_over=p.sum_over if isinstance(p.sum_over, str) else summed_axes(function, p),
    )
    where = arrays.pop("where", None)
    return operator.arguments(p, inputs=arrays.values(), where=where), keeps_labels


def by_position(operator: Operator, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """For a result that has no labels."""
    return aligned_call(operator, arguments, False)[0]
