"""The rules of each triangle and window operator."""

from collections.abc import Callable
from typing import Any

import torch

from plica.torch import _windows
from plica.torch._calls import call
from plica.torch._rules import Rules, without_fill


def _lower_count(rows: Any, cols: Any, diagonal: Any) -> Any:
    def staircase(n: Any) -> Any:
        return torch.sym_max(n, 0) * (torch.sym_max(n, 0) + 1) // 2

    return (
        staircase(rows + diagonal)
        - staircase(diagonal)
        - staircase(rows + diagonal - cols)
        + staircase(diagonal - cols)
    )


def _mask(name: str) -> Rules:
    return Rules(lambda x, *_: x.shape, lambda grad, _, *others: without_fill(name, grad, *others))


def _triangle(name: str, count: Callable[[Any, Any, Any], Any]) -> dict[str, Rules]:
    pack, unpack = f"{name}_pack", f"{name}_unpack"
    return {
        name: _mask(name),
        pack: Rules(
            lambda x, diagonal: [*x.shape[:-2], count(x.shape[-2], x.shape[-1], diagonal)],
            lambda grad, shape, diagonal: call(unpack, grad, *shape[-2:], diagonal, 0),
        ),
        unpack: Rules(
            lambda v, rows, cols, *_: [*v.shape[:-1], rows, cols],
            lambda grad, _shape, _rows, _cols, diagonal, _fill: call(pack, grad, diagonal),
        ),
        f"{name}_indices": Rules(
            lambda rows, cols, offset, _: [2, count(rows, cols, offset)],
            dtype=lambda *arguments: arguments[-1] or torch.int64,
        ),
    }


RULES = {
    **_triangle("tril", _lower_count),
    **_triangle("triu", lambda rows, cols, diagonal: _lower_count(cols, rows, -diagonal)),
    "band": _mask("band"),
    "segsum": Rules(
        lambda x: [*x.shape, x.shape[-1]],
        lambda grad, _: call("_segsum_backward", grad),
        lambda name, x: call("tril", call(name, x), 0),
        dtype=lambda x: x.dtype if x.is_floating_point() else torch.get_default_dtype(),
    ),
    "_segsum_backward": Rules(
        lambda grad: grad.shape[:-1], lambda grad, _: call("tril", call("segsum", grad), 0)
    ),
    **_windows.RULES,
}
