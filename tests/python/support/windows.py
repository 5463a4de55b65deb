"""Random window geometries, and what unfold makes of them by plain indexing."""

import math

import numpy as np
from hypothesis import strategies as st

from arrays import seeds

NUMPY_MODES = {"zeros": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


@st.composite
def geometries(draw, plain_edges=False):
    """(the image's shape, the keywords of unfold)"""
    rng = draw(seeds)
    rank, mode = rng.integers(1, 4), str(rng.choice([*NUMPY_MODES]))
    edge = "drop" if plain_edges else str(rng.choice(["drop", "shift", "pad"]))
    size = rng.integers(
        1, [[90], [12, 40], [6, 7, 20]][rank - 1] if rng.random() < 0.8 else 4, rank
    )
    most = {"reflect": size - 1, "circular": size}.get(mode, size * 0 + 6)
    padding = rng.integers(0, np.minimum(most, 9) + 1, (2, rank)) * (rng.random(rank) < 0.6)
    dilation = rng.choice([1, 1, 1, 2, 3], rank)
    fits = (size + padding.sum(0) - 1) // dilation + 1 if edge == "drop" else size * 0 + 99
    kernel = rng.integers(1, np.minimum(fits, rng.choice([4, 12 if rank < 3 else 6])) + 1)
    stride = np.where(rng.random(rank) < 0.3, kernel, rng.choice([1, 1, 1, 2, 3, 4, 11], rank))
    if rng.random() < 0.1:  # an exact tiling
        size, padding, stride = kernel * rng.integers(1, 4, rank), 0 * padding, kernel
        dilation = np.ones(rank, int)
    *batch, channels = [(1,), (3,), (2, 2), (1, 9)][rng.integers(4)]
    window = {"kernel_size": kernel, "dilation": dilation, "padding": padding.T, "stride": stride}
    window["padding_mode"] = mode
    if plain_edges:
        return (*batch, channels, *size), window
    window |= {"layout": str(rng.choice(["columns", "patches"])), "edge": edge}
    if rng.random() < 0.3:
        return (*batch, *size, channels), window | {"channel_axis": -1}
    return (*batch, channels, *size), window


def size_of(shape, window):
    rank = len(window["kernel_size"])
    return shape[-rank - 1 : -1] if "channel_axis" in window else shape[-rank:]


def starts_along(padded, span, stride, edge):
    starts = list(range(0, max(padded - span, 0) + 1, stride))
    if edge != "drop" and starts[-1] + span < padded:
        starts.append(padded - span if edge == "shift" else starts[-1] + stride)
    return starts


def sources(
    shape,
    kernel_size,
    dilation,
    padding,
    stride,
    padding_mode,
    layout="columns",
    edge="drop",
    channel_axis=None,
):
    """For each element of unfold's result, 1 + its flat index in the image or 0, and its tap."""
    rank = len(kernel_size)
    lead = len(shape) - rank
    view = np.arange(1, math.prod(shape) + 1).reshape(shape)
    view = view if channel_axis is None else np.moveaxis(view, -1, lead - 1)
    for i in reversed(range(rank)):
        size, taps = view.shape[lead + i], np.arange(kernel_size[i]) * dilation[i]
        starts = starts_along(size + padding[i].sum(), taps[-1] + 1, stride[i], edge)
        after = max(starts[-1] + taps[-1] + 1 - size - padding[i][0], 0)
        read = np.pad(np.arange(1, size + 1), (padding[i][0], after), NUMPY_MODES[padding_mode])
        view = np.insert(view, 0, 0, lead + i).take(read[np.add.outer(starts, taps)], lead + i)
    view = np.moveaxis(view, range(lead + 1, lead + 2 * rank, 2), range(-rank, 0))
    view = view.reshape(*view.shape[:lead], -1, *kernel_size)
    taps = np.broadcast_to(np.arange(kernel_size.prod()).reshape(kernel_size), view.shape)
    if layout == "patches":
        place = lead if channel_axis is None else -1
        return [np.moveaxis(each, lead - 1, place) for each in (view, taps)]
    return [
        each.reshape(*view.shape[: lead + 1], -1).mT.reshape(
            *view.shape[: lead - 1], -1, view.shape[lead]
        )
        for each in (view, taps)
    ]


def gather(x, source):
    return np.concatenate([np.zeros(1, x.dtype), x.ravel()])[source]


def scatter(shape, source, terms):
    totals = np.zeros(math.prod(shape) + 1, terms.dtype)
    np.add.at(totals, source, terms)
    return totals[1:].reshape(shape)
