"""A different kernel at each position."""

import math
from collections.abc import Iterator
from typing import Any, SupportsIndex

from plica._arguments import Integers, Padding, integer
from plica._arrays.dispatch import Array, apply
from plica._catalogue import OPERATORS, Parameters
from plica._rules.array_ops import ArrayOps
from plica._rules.linear import EXAMPLES, PROBES, RULES, Rules
from plica._rules.samples import FLOATS, Probe, Sample, example, probe
from plica._tracing import traced_whole
from plica._window import geometry
from plica._window.geometry import PaddingMode, window

__all__ = ["local_correlation", "local_filter"]

# The filter and its two gradients. Each finds one of three arrays from the other two.
_FINDERS = {"grad": "local_filter", "x": "_local_filter_x", "weights": "_local_filter_weights"}


@traced_whole
def local_filter(
    x: Array,
    weights: Array,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Padding = 0,
    stride: Integers = 1,
    *,
    padding_mode: PaddingMode = "zeros",
    out: Array = None,
) -> Array:
    """Apply a different kernel at each position: `unfold`, multiply, and sum over the taps.

    `x` is (N, C, *size) and `weights` (N, G, taps, *positions), with the taps in `unfold`'s order.
    G divides C, and consecutive channels share a group. The result is (N, C, *positions). N may be
    absent from all three.

    >>> plica.local_filter([[1, 2, 4]], [[[1, 0.5], [0, 0.5]]], (2,))
    array([[1., 3.]])
    """
    given = window(kernel_size, dilation, padding, stride, padding_mode)
    return apply(
        "local_filter", OPERATORS["local_filter"].arguments(given, x=x, weights=weights), out
    )


@traced_whole
def local_correlation(
    a: Array,
    b: Array,
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Padding = 0,
    stride: Integers = 1,
    groups: SupportsIndex = 1,
    *,
    padding_mode: PaddingMode = "zeros",
    out: Array = None,
) -> Array:
    """The cost volume: each position of `a` times each tap of the window of `b` there.

    `b` is (N, C, *size) and `a` (N, C, *positions). The products are summed over the channels of a
    group, so the result is (N, groups, taps, *positions), as `local_filter`'s weights are.

    >>> plica.local_correlation([[1, 2, 3]], [[1, 10, 100]], (3,), padding=1)
    array([[[  0.,   2.,  30.],
            [  1.,  20., 300.],
            [ 10., 200.,   0.]]])
    """
    given = window(kernel_size, dilation, padding, stride, padding_mode)
    fields = {"a": a, "b": b, "groups": integer("groups", groups)}
    return apply(
        "local_correlation", OPERATORS["local_correlation"].arguments(given, **fields), out
    )


def _correlated(p: Parameters, _maximum: Any) -> list[Any]:
    rank = len(p.kernel_size)
    return [*p.a.shape[: -rank - 1], p.groups, math.prod(p.kernel_size), *p.a.shape[-rank:]]


def _correlated_samples(ops: ArrayOps, name: str, p: Parameters, sample: Any) -> Any:
    if len(sample) == len(p.kernel_size) + 2:
        return ops.apply(name, p)
    merged = ops.apply(name, p, a=geometry.merged(p.a), b=geometry.merged(p.b))
    return merged.reshape(p.a.shape[0], *sample)


def _filtered(p: Parameters, maximum: Any) -> list[Any]:
    rank = len(p.kernel_size)
    return [*p.x.shape[:-rank], *geometry.positions(p, p.x.shape[-rank:], geometry.DROP, maximum)]


def _rules(result: str) -> Rules:
    """A factor's gradient is the operator that finds it, given the gradient for `result`."""
    factors = [each for each in _FINDERS if each != result]

    def gradient_of(factor: str) -> Any:
        return lambda ops, grad, shape, p: ops.apply(
            _FINDERS[factor], p, **{result: grad}, shape=shape
        )

    def batched(ops: ArrayOps, name: str, p: Parameters, sample: Any) -> Any:
        arrays = {each: getattr(p, each) for each in factors}
        count, has_batch = (
            arrays[factors[0]].shape[0],
            len(sample) == len(p.kernel_size) + 2 + (result == "weights"),
        )
        if has_batch:
            arrays = {each: geometry.merged(x) for each, x in arrays.items()}
        shape = [arrays[factors[0]].shape[0], *sample[has_batch:]]
        return ops.apply(name, p, **arrays, shape=shape).reshape(count, *sample)

    return Rules(
        shape=_filtered if result == "grad" else lambda p, _: p.shape,
        batched=batched,
        by_factors={each: gradient_of(each) for each in factors},
        gives_floats=True,
    )


def _probes() -> Iterator[Probe]:
    for dtype in FLOATS:
        for channels, gap, mode in (
            (3, 1, "zeros"),
            (5, 1, "zeros"),
            (3, 2, "zeros"),
            (3, 1, "reflect"),
        ):
            x, weights = Sample((2, channels, 5, 12), dtype), Sample((2, 1, 9, 5, 12), dtype)
            given = window(3, gap, gap, 1, mode)
            yield probe("local_filter", given, x=x, weights=weights)
            # The CPU adds a mirrored border in another order, so there the terms are exact.
            grad, by = (
                each._replace(fill=(2, -3, 1, 5, -1, 4, -2) * (mode != "zeros"))
                for each in (x, weights)
            )
            yield probe("_local_filter_x", given, grad=grad, weights=by, shape=x.shape)
            yield probe("_local_filter_weights", given, grad=x, x=x, shape=weights.shape)


RULES |= {name: _rules(result) for result, name in _FINDERS.items()}
RULES["local_correlation"] = Rules(
    shape=_correlated,
    batched=_correlated_samples,
    by_factors={
        "a": lambda ops, grad, _, p: ops.apply("local_filter", p, x=p.b, weights=grad),
        "b": lambda ops, grad, shape, p: ops.apply(
            "_local_filter_x", p, grad=p.a, weights=grad, shape=shape
        ),
    },
    gives_floats=True,
)
EXAMPLES += [
    example("local_filter", [[7, 20]], window((2,)), x=[[1, 2, 4]], weights=[[[1, 2], [3, 4]]]),
    example(
        "local_correlation", [[[3, 10], [6, 20]]], window((2,)), a=[[3, 5]], b=[[1, 2, 4]], groups=1
    ),
]
PROBES.append(_probes)
