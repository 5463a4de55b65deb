"""The drop-in under torch.compile: Inductor's graphs call plica wherever that is faster.

Inductor takes the window operators apart before any pass sees them, so those are caught in its
table of decompositions. The gamma functions wait for a pattern, which can see their neighbours.
"""

import functools
import math
import sys
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx import Node

from plica import _core
from plica._catalogue import OPERATORS
from plica._startup._plica_imports import after_import
from plica.torch import _calls, _internals
from plica.torch._drop_in import devices, fallback

# In bytes. A call from a compiled graph costs about 30 us more than one of Inductor's own.
_LEAST = {"cpu": 2**16, "cuda": 2**26}
_LEAST_FOR_WINDOWS = {
    "im2col": {"cpu": 2**20},  # on a GPU, Inductor's own is as fast as a copy already
    "col2im": {"cpu": 2**19, "cuda": 2**27},
    "unfold_backward": {"cpu": 2**23, "cuda": 2**27},
}
_TAG = f"+plica-{_core.version()}"

_stock: dict[str, Callable[..., Any]] = {}


def _is_on() -> bool:
    is_tagged = _TAG in torch.compiler.config.cache_key_tag
    return bool(_stock) and is_tagged and not _internals.compiles_ahead_of_time()


def _is_large(x: Tensor, least: dict[str, int], repeats: Any = 1) -> bool:
    is_plain = x.device.type in least and x.is_floating_point() and x.itemsize > 1
    return (
        is_plain
        and _internals.size_hint(x.numel() * x.itemsize * repeats) >= least[x.device.type]
        and devices.is_served(x.device)
    )


def _ours(overload: str, *arguments: Any) -> Any:
    return _calls.dispatch(*fallback.in_our_terms(overload, arguments))


def _decomposed(overload: str, *arguments: Any) -> Any:
    name, ours = fallback.in_our_terms(overload, arguments)
    p, (x, *_), repeats = OPERATORS[name].named(ours), ours, 1
    if overload == "im2col":
        repeats = max(math.prod(p.kernel_size) // max(math.prod(p.stride), 1), 1)
    # At a stride of 1, Inductor's col2im runs on vectors too, unless threads make it atomic.
    is_matched = (
        overload == "col2im" and x.is_cpu and [*p.stride[-1:]] == [1] == [torch.get_num_threads()]
    )
    pays = not is_matched and _is_large(x, _LEAST_FOR_WINDOWS[overload], repeats)
    stock = _stock[overload]
    if not (pays and _is_on()):
        return stock(*arguments)
    try:
        return _ours(overload, *arguments)
    except (TypeError, ValueError, IndexError):
        return stock(*arguments)  # for PyTorch's own refusal


def _is_generated(node: Any) -> bool:
    """Whether Inductor writes the node's loop itself, and so can fuse a neighbour into it."""
    if not isinstance(node, Node) or node.op != "call_function":
        return False
    tags = getattr(node.target, "tags", ())
    return (
        torch.Tag.pointwise in tags
        or torch.Tag.reduction in tags
        or getattr(node.target, "is_view", False)
    )


def _gamma_pays(match: Any) -> bool:
    node = match.output_node()
    x = node.args[-1]
    if not (_is_on() and isinstance(x, Node) and _is_large(x.meta["val"], _LEAST)):
        return False
    if len(node.args) > 1 and not 0 <= node.args[0] <= 256:
        return False
    # On a GPU, Inductor's lgamma costs less than the pass over memory that each cut adds.
    cuts = _is_generated(x) + any(map(_is_generated, node.users))
    return bool(x.meta["val"].is_cpu or cuts <= (x.meta["val"].itemsize == 8))


def _retarget(overload: str, match: Any, *arguments: Any) -> None:
    *order, x = arguments
    match.replace_by_example(lambda x: _ours(overload, *order, x), [x])


def _would_be_fused(match: Any) -> bool:
    """Whether the windows of an im2col need never be written."""

    def is_consumed(node: Node) -> bool:
        if getattr(node.target, "is_view", False):
            return all(map(is_consumed, node.users))
        return _is_generated(node)

    node = match.output_node()
    was_im2col = str(node.meta.get("original_aten")) == "aten.im2col.default"
    return was_im2col and all(map(is_consumed, node.users))


def _give_back(match: Any, x: Node, *window: Any) -> None:
    match.replace_by_example(lambda x, *own: _stock["im2col"](x, *own), [x, *window[:4]])


def _install() -> None:
    """The patterns go first. They do nothing until the table's entries have been found too."""
    try:
        table = _internals.inductor_decompositions()
        _internals.compiles_ahead_of_time()
        found = {name: table[fallback.aten(name)] for name in _LEAST_FOR_WINDOWS}
        for overload in ("lgamma", "digamma", "polygamma"):
            rewrite = functools.partial(_retarget, overload)
            _internals.add_inductor_pattern(fallback.aten(overload), _gamma_pays, rewrite)
        _internals.add_inductor_pattern(torch.ops.plica.unfold.default, _would_be_fused, _give_back)
    except (ImportError, KeyError) as error:
        warnings.warn(f"compiled graphs will not call plica: {error}", RuntimeWarning, 2)
        return
    _stock.update(found)
    for overload in found:
        table[fallback.aten(overload)] = functools.partial(_decomposed, overload)


@functools.cache
def _install_with_inductor() -> None:
    after_import(_internals.INDUCTOR, _install)


def switch(on: bool) -> None:
    """The tag keeps the two kinds of graph apart on disk. Those in memory are dropped."""
    if on:
        _install_with_inductor()
    config = torch.compiler.config
    config.cache_key_tag = config.cache_key_tag.replace(_TAG, "") + _TAG * on
    if _internals.INDUCTOR in sys.modules:
        torch.compiler.reset()
