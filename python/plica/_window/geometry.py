"""Where the windows lie: the parameters that the window operators share."""

import math
from typing import Any, Literal, NamedTuple, SupportsIndex, get_args

from plica import _arguments
from plica._arguments import Integers, Padding, choice, integer, per_axis
from plica._catalogue import Parameters

PaddingMode = Literal["zeros", "reflect", "replicate", "circular"]
Layout = Literal["columns", "patches"]
Edge = Literal["drop", "shift", "pad"]
_MODES, _LAYOUTS, EDGES = map(get_args, (PaddingMode, Layout, Edge))
DROP, SHIFT = EDGES.index("drop"), EDGES.index("shift")


class Window(NamedTuple):
    """As WindowFields in src/window/fields.h."""

    kernel_size: list[int]
    dilation: list[int]
    padding: list[int]
    stride: list[int]
    padding_after: list[int]
    padding_mode: int
    patches: bool
    edge: int
    channel_axis: list[int] | None


def window(
    kernel_size: Integers,
    dilation: Integers = 1,
    padding: Padding = 0,
    stride: Integers = 1,
    padding_mode: str = "zeros",
    layout: str = "columns",
    edge: str = "drop",
    channel_axis: SupportsIndex | None = None,
) -> Window:
    kernel = _arguments.kernel(kernel_size)
    before, after = _arguments.padding_sides(padding, len(kernel))
    return Window(
        kernel,
        per_axis("dilation", dilation, len(kernel)),
        before,
        per_axis("stride", stride, len(kernel)),
        after,
        choice("padding_mode", padding_mode, _MODES),
        choice("layout", layout, _LAYOUTS) == 1,
        choice("edge", edge, EDGES),
        None if channel_axis is None else [integer("channel_axis", channel_axis)],
    )


def has_channels_last(p: Parameters, image_rank: int) -> bool:
    return p.channel_axis is not None and p.channel_axis[0] in (-1, image_rank - 1)


def spatial_axes(p: Parameters, image_rank: int) -> slice:
    rank = len(p.kernel_size)
    return slice(-rank - 1, -1) if has_channels_last(p, image_rank) else slice(-rank, None)


def positions(p: Parameters, sizes: Any, edge: int, maximum: Any) -> list[Any]:
    """How many windows lie along each axis, for sizes that may be symbolic."""
    sides = p.padding, p.padding_after or p.padding
    axes = zip(sizes, p.kernel_size, p.dilation, *sides, p.stride, strict=True)
    rooms = [(n + a + b - gap * (k - 1) - 1, step) for n, k, gap, a, b, step in axes]
    return [
        (room if edge == DROP else maximum(room, 0) + step - 1) // step + 1 for room, step in rooms
    ]


def may_overlap(p: Parameters) -> bool:
    """Whether these settings let two taps meet in one element, whatever the image's size."""
    pads = any(each > 0 for each in (*p.padding, *p.padding_after)) or p.edge != DROP
    if p.padding_mode and pads:
        return True
    axes = zip(p.kernel_size, p.dilation, p.stride, strict=True)
    return any(
        size > 1 and (p.edge == SHIFT or step < size * math.gcd(int(step), int(gap)))
        for size, gap, step in axes
    )


def merged(x: Any) -> Any:
    """The samples of vmap and the batch axis that each already has, as one axis."""
    return x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])
