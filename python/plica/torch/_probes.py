"""Small calls that between them reach every Metal kernel, to compare a device with the CPU.

Their arrays start inside their buffers and have gaps and odd sizes, so that a wrong offset or
division shows. Their sums are inexact, so that another order of adding shows too.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from plica import _core
from plica._arrays.library import Library
from plica._catalogue import FUNCTIONS, OPERATORS, SAMPLERS, Function, Sampler
from plica._rules import linear
from plica._rules.samples import Probe, Sample, probe
from plica.torch._views import META, TENSORS

_OFFSET = 16  # elements before an array, in its buffer


def _tensor(sample: Sample, device: str) -> Tensor:
    count = _OFFSET + math.prod(sample.shape)
    values = torch.arange(count, dtype=torch.float64, device="cpu").square().add(1).sin() * 9
    if sample.fill:
        values = values.new_tensor(sample.fill).repeat(count)[:count]
    dtype = getattr(torch, sample.dtype)
    values = values > 8.8 if dtype == torch.bool else values  # or nearly every sum is true
    whole = values if dtype.is_floating_point else values.long()
    return whole.to(dtype).to(device)[_OFFSET:].view(sample.shape)


def run(case: Probe, library: Library, device: str) -> Tensor:
    """The whole buffer that `out` lies in, or else all the gradients."""

    def argument(kind: str, value: Any) -> Any:
        if isinstance(value, Sample):
            return _tensor(value, device)
        return getattr(torch, value) if kind == "dtype" and value else value

    given = tuple(map(argument, OPERATORS[case.name].kinds, case.arguments))
    meta = _core.call(META, case.name, given, None, torch.empty(0, device="cpu"))
    if isinstance(meta, tuple):
        results = _core.call(library, case.name, given)
        return torch.cat([each.flatten() for each in results if each is not None])
    whole = torch.ones(2 * _OFFSET + meta.numel() * case.out_step, dtype=meta.dtype, device=device)
    _core.call(
        library, case.name, given, whole[_OFFSET : -_OFFSET : case.out_step].view(meta.shape)
    )
    return whole


def mismatch(case: Probe, got: Tensor) -> str | None:
    whole = run(case, TENSORS, "cpu")
    tolerance = case.ulps * torch.finfo(got.dtype).eps if case.ulps else 0
    wrong = (~got.double().isclose(whole.double(), tolerance, tolerance, True)).nonzero()
    if not len(wrong):
        return None
    at = int(wrong[0])
    return (
        f"gave {got[at].item()} at element {at - _OFFSET}; expected {whole[at].item()} "
        f"({len(wrong)} differ)"
    )


def _of_function(function: Function) -> Iterator[Probe]:
    """Each argument is near the example's, but for a few that need the later tiers."""
    if function.order is not None:
        yield probe(function.name, inputs=[Sample((3, 5, 23), "float32")], n=3)._replace(ulps=8)
        return
    inputs = []
    for i, centre in enumerate(function.example[0][:: 2 if function.has_axis else 1]):
        values = [centre + k / 64 for k in range(20 + i)]
        inputs.append(Sample((9, 3), "float32", (*values, *[centre * 2.0**-45] * 2)))
    yield probe(function.name, inputs=inputs)._replace(ulps=64)
    grad, wanted = Sample((9,) if function.reduces else (9, 3), "float32"), 2**function.arity - 1
    gradients = probe(f"_{function.name}_gradients", inputs=inputs, grad=grad, wanted=wanted)
    yield gradients._replace(ulps=64)


def _of_sampler(sampler: Sampler) -> Iterator[Probe]:
    """The last parameter is sometimes too small for the first tier."""
    *others, last = sampler.example[0]
    inputs = [*others, Sample((3, 37), "float32", (*[last] * 10, last * 2.0**-45))]
    given = {"inputs": inputs, "shape": [], "seed": 7, "dtype": "float32"}
    yield probe(sampler.name, **given)._replace(ulps=64)
    if not sampler.counts:
        given |= {"grad": Sample((3, 37), "float32"), "wanted": 2 ** len(inputs) - 1}
        yield probe(f"_{sampler.name}_gradients", **given)._replace(ulps=256)


def all_probes() -> Iterator[Probe]:
    for sampler in SAMPLERS.values():
        yield from _of_sampler(sampler)
    for function in FUNCTIONS.values():
        yield from _of_function(function)
    yield probe("digamma", inputs=[Sample((3, 5, 23), "float16")])
    # Without the low parts of its sums, this comes out as 0.
    terms = Sample((1500,), "float32", (2.0**30, 1, -(2.0**30)))
    yield probe("_product", inputs=[terms, 1], sum_over="all")
    for probes in linear.PROBES:
        yield from probes()
