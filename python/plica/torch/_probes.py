"""Small calls that between them reach every Metal kernel, to compare a device with the CPU.

Their arrays start inside their buffers and have gaps and odd sizes, so that a wrong offset or
division shows. Their sums are inexact, so that another order of adding shows too.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from plica import _core
from plica._catalogue import FUNCTIONS, Function
from plica._library import Library
from plica.torch._libraries import META, TENSORS

_OFFSET = 16  # elements before an array, in its buffer

# By the size of their elements, or by how they are summed.
_MOVED = ("uint8", "int16", "float32", "int64")
_FLOATS = ("float16", "bfloat16", "float32")
_SUMMED = ("bool", "uint8", "int16", "int32", "int64", *_FLOATS)


class Array(NamedTuple):
    shape: tuple[int, ...]
    dtype: str
    fill: tuple[float, ...] = ()  # in turn; else the values vary, with both signs

    def on(self, device: str) -> Tensor:
        count = _OFFSET + math.prod(self.shape)
        values = torch.arange(count, dtype=torch.float64, device="cpu").square().add(1).sin() * 9
        if self.fill:
            values = values.new_tensor(self.fill).repeat(count)[:count]
        dtype = getattr(torch, self.dtype)
        values = values > 8.8 if dtype == torch.bool else values  # or nearly every sum is true
        whole = values if dtype.is_floating_point else values.long()
        return whole.to(dtype).to(device)[_OFFSET:].view(self.shape)


class Probe(NamedTuple):
    name: str
    arguments: tuple[Any, ...]
    ulps: float = 0  # of max(|result|, 1), where the CPU takes another way
    out_step: int = 1

    def run(self, library: Library, device: str) -> Tensor:
        """The whole buffer that `out` lies in, or else all the gradients."""
        given = tuple(
            each.on(device) if isinstance(each, Array) else each for each in self.arguments
        )
        outline = _core.call(META, self.name, given, None, torch.empty(0, device="cpu"))
        if isinstance(outline, tuple):
            results = _core.call(library, self.name, given)
            return torch.cat([each.flatten() for each in results if each is not None])
        count = 2 * _OFFSET + outline.numel() * self.out_step
        whole = torch.ones(count, dtype=outline.dtype, device=device)
        out = whole[_OFFSET : -_OFFSET : self.out_step].view(outline.shape)
        _core.call(library, self.name, given, out)
        return whole

    def mismatch(self, got: Tensor) -> str | None:
        whole = self.run(TENSORS, "cpu")
        tolerance = self.ulps * torch.finfo(got.dtype).eps if self.ulps else 0
        wrong = (~got.double().isclose(whole.double(), tolerance, tolerance, True)).nonzero()
        if not len(wrong):
            return None
        at = int(wrong[0])
        return (
            f"gave {got[at].item()} at element {at - _OFFSET}; expected {whole[at].item()} "
            f"({len(wrong)} differ)"
        )


def _window(
    kernel: list[int], stride: int, padding: int = 0, mode: int = 0, patches: bool = False
) -> tuple[Any, ...]:
    rank = len(kernel)
    return kernel, [1] * rank, [padding] * rank, [stride] * rank, [], mode, patches


def _gamma() -> Iterator[Probe]:
    for name, order in (("lgamma", -1), ("digamma", -1), ("trigamma", -1), ("polygamma", 3)):
        yield Probe(name, (Array((3, 5, 23), "float32"), order), 8)
    yield Probe("digamma", (Array((3, 5, 23), "float16"),))


def _formulas(function: Function) -> Iterator[Probe]:
    """Each argument is near the example's, but for a few that need the later tiers."""
    centres = function.example[0][:: 2 if function.has_axis else 1]
    arrays = []
    for i, centre in enumerate(centres):
        values = [centre + k / 64 for k in range(20 + i)]
        arrays.append(Array((9, 3), "float32", (*values, *[centre * 2.0**-45] * 2)))
    yield Probe(function.name, (*arrays, -1), 64)
    grad = Array((9,) if function.reduces else (9, 3), "float32")
    settings = -1, None, None, None, grad, 2**function.arity - 1
    yield Probe(f"_{function.name}_gradients", (*arrays, *settings), 64)


def _catalogue() -> Iterator[Probe]:
    for function in FUNCTIONS.values():
        if function.order is None:
            yield from _formulas(function)
    # Without the low parts of its sums, this comes out as 0.
    terms = Array((1500,), "float32", (2.0**30, 1, -(2.0**30)))
    yield Probe("_product", (terms, 1, -1, "all", None, None))


def _triangles() -> Iterator[Probe]:
    for dtype in _MOVED:
        yield Probe("tril", (Array((3, 5, 7), dtype), 1))
        yield Probe("triu", (Array((3, 5, 7), dtype), 1), out_step=2)
        yield Probe("tril_pack", (Array((3, 5, 7), dtype), 1))
        yield Probe("triu_unpack", (Array((3, 15), dtype), 5, 5, 0, 0))
    for index in (torch.int32, torch.int64):
        yield Probe("tril_indices", (9, 7, 1, index))
    for dtype in _FLOATS:
        yield Probe("segsum", (Array((3, 300), dtype, fill=(-0.01,)),), 2)
        yield Probe("_segsum_backward", (Array((3, 37, 37), dtype, fill=(0.25,)),))


def _windows() -> Iterator[Probe]:
    for dtype in _MOVED:
        yield Probe("unfold", (Array((3, 9, 13), dtype), *_window([2, 3], 1, 1)))
        yield Probe("unfold", (Array((3, 2, 5), dtype), *_window([2, 3], 1)))
        yield Probe("unfold", (Array((3, 5, 7), dtype), *_window([2, 3], 2, 1, mode=1)))
    for dtype in ("int16", "float32"):
        yield Probe("unfold", (Array((3, 264), dtype), *_window([16], 8)))
    cube = [5, 4, 7], *_window([3, 2, 3], 1)
    for dtype in _SUMMED:
        yield Probe("fold", (Array((27, 35), dtype), [7, 9], *_window([3, 3], 1), False, None))
        yield Probe("overlap_add", (Array((3, 11, 7), dtype), 1, False, None))
        yield Probe("fold", (Array((36, 45), dtype), *cube, False, None))
    weight = Array((3, 2, 3), "float32")
    for dtype in _FLOATS:
        yield Probe("fold", (Array((36, 45), dtype), *cube, False, weight))
    yield Probe("fold", (Array((36, 45), "int16"), *cube, False, weight, False, torch.float32))
    yield Probe("fold", (Array((36, 45), "int64"), *cube, True, None))
    for dtype, sums in (("float32", 0), ("float16", 3 * 4 * 9)):
        settings = [3, 7, 9], *_window([4, 5], 2, patches=True), 1, None, None, 0
        arrays = Array((4, 5), "float32"), Array((sums,), "float32"), None
        yield Probe("_add_windows", (Array((9, 3, 4, 5), dtype), *settings, *arrays))


def _filters() -> Iterator[Probe]:
    for dtype in _FLOATS:
        for channels, dilation, mode in ((3, 1, 0), (5, 1, 0), (3, 2, 0), (3, 1, 1)):
            x, weights = Array((2, channels, 5, 12), dtype), Array((2, 1, 9, 5, 12), dtype)
            window: Any = [3, 3], [dilation] * 2, [dilation] * 2, [1, 1], [], mode
            yield Probe("local_filter", (x, weights, *window))
            yield Probe("_local_filter_x", (x, weights, *window, x.shape))
            yield Probe("_local_filter_weights", (x, x, *window, weights.shape))


PROBES = (*_gamma(), *_catalogue(), *_triangles(), *_windows(), *_filters())
