"""A case is one PyTorch call on random data. These functions make one of each kind."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

Pair = tuple[int, int]
Layout = Callable[[Tensor], Tensor]

LGAMMA = -1
SHORT_NAMES = {
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.bool: "bool",
}


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    operator: str
    make_input: Callable[[str], Any]  # on a device
    call: Callable[[Any], Any]
    arguments: tuple[Any, ...] = ()  # for the peers
    share_moved: float = 1  # of the input's and the output's bytes, what has to move
    direct: Callable[[Any], Any] | None = None  # plica's call, where PyTorch has no such operator

    def least_bytes(self, x: Any, result: Any) -> int:
        """Several inputs, or results, come as a tuple."""
        if isinstance(x, tuple):
            results = result if isinstance(result, tuple) else (result,)
            return round(self.share_moved * sum(each.nbytes for each in (*x, *results)))
        distinct = math.prod(
            size for size, stride in zip(x.shape, x.stride(), strict=True) if stride
        )
        return round(self.share_moved * (distinct * x.itemsize + result.nbytes))


def unchanged(x: Tensor) -> Tensor:
    return x


def _uniform(shape: Sequence[int], low: float, high: float, device: str) -> Tensor:
    dtype = torch.float32 if device == "mps" else torch.float64
    return torch.empty(*shape, dtype=dtype, device=device).uniform_(low, high)


DISTRIBUTIONS: dict[str, Callable[[Sequence[int], str], Tensor]] = {
    "": lambda shape, device: 10 ** _uniform(shape, -3, 3, device),
    "mixed": lambda shape, device: _uniform(shape, -20, 20, device),
    "counts": lambda shape, device: (10 ** _uniform(shape, -0.3, 3, device)).floor(),
    "tiny": lambda shape, device: 10 ** _uniform(shape, -30, -4, device),
    "huge": lambda shape, device: 10 ** _uniform(shape, 4, 30, device),
}


def _random(shape: Sequence[int], dtype: torch.dtype, layout: Layout) -> Callable[[str], Tensor]:
    def make(device: str) -> Tensor:
        x = torch.randn(*shape, device=device)
        return layout(x > 0 if dtype == torch.bool else x.to(dtype))

    return make


def _label(*words: object) -> str:
    return " ".join(str(SHORT_NAMES.get(word, word)) for word in words if word != "")  # type: ignore[call-overload]


def gamma(
    order: int,
    dtype: torch.dtype,
    shape: Sequence[int],
    values: str = "",
    layout: Layout = unchanged,
    note: str = "",
) -> Case:
    name = {LGAMMA: "lgamma", 0: "digamma", 1: "trigamma"}.get(order, f"polygamma{order}")
    calls = {LGAMMA: torch.lgamma, 0: torch.digamma}
    return Case(
        "gamma",
        _label(name, dtype, values, note),
        "gamma",
        lambda device: layout(DISTRIBUTIONS[values](shape, device).to(dtype)),
        calls.get(order, lambda x: torch.polygamma(order, x)),
        (order,),
    )


def triangle(
    operator: str,
    dtype: torch.dtype,
    shape: Sequence[int],
    note: str = "",
    layout: Layout = unchanged,
) -> Case:
    """`operator` is triu or tril, with an underscore for in place."""
    rows, cols = (
        shape[-2:] if layout is unchanged else layout(torch.empty(*shape, device="meta")).shape[-2:]
    )
    side, length = min(rows, cols), rows if "tril" in operator else cols
    kept = (side * length - side * (side - 1) / 2) / (rows * cols)
    share = (1 - kept) / 2 if operator.endswith("_") else (1 + kept) / 2
    make = _random(shape, dtype, layout)
    return Case(
        "triangle",
        _label(operator, dtype, note),
        operator,
        make,
        getattr(Tensor, operator),
        (),
        share,
    )


def indices(operator: str, dtype: torch.dtype, rows: int, cols: int, note: str = "") -> Case:
    return Case(
        "triangle",
        _label(operator, dtype, note),
        operator,
        lambda device: torch.empty(0, device=device),
        lambda x: getattr(torch, operator)(rows, cols, dtype=dtype, device=x.device),
        (rows, cols, dtype),
    )


def unfold(
    note: str,
    dtype: torch.dtype,
    image: Sequence[int],
    window: Sequence[Pair],
    layout: Layout = unchanged,
) -> Case:
    """`window` is the kernel, the dilation, the padding and the stride."""
    return Case(
        "window",
        _label("unfold", note, dtype),
        "unfold",
        _random(image, dtype, layout),
        lambda x: torch.nn.functional.unfold(x, *window),
        tuple(window),
    )


def fold(
    note: str,
    dtype: torch.dtype,
    image: Sequence[int],
    window: Sequence[Pair],
    layout: Layout = unchanged,
) -> Case:
    axes = zip(image[2:], *window, strict=True)
    count = math.prod(
        (n + 2 * pad - gap * (k - 1) - 1) // step + 1 for n, k, gap, pad, step in axes
    )
    return Case(
        "window",
        _label("fold", note, dtype),
        "fold",
        _random((image[0], image[1] * math.prod(window[0]), count), dtype, layout),
        lambda x: torch.nn.functional.fold(x, (image[2], image[3]), *window),
        (tuple(image), *window),
    )


def unfold_backward(
    note: str, dtype: torch.dtype, sizes: Sequence[int], size: int, step: int
) -> Case:
    """Along axis 1."""
    shape = (sizes[0], (sizes[1] - size) // step + 1, *sizes[2:], size)
    return Case(
        "window",
        _label("unfold_backward", note, dtype),
        "unfold_backward",
        _random(shape, dtype, unchanged),
        lambda x: torch.ops.aten.unfold_backward.default(x, sizes, 1, size, step),
        (tuple(sizes), size, step),
    )
