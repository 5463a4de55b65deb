"""The library's operators by name, and its element types."""

import struct
from typing import Any

from plica import _core

GAMMA = ("lgamma", "digamma", "trigamma", "polygamma")
FILLING = ("band", "triu_unpack", "tril_unpack")  # their last argument is the fill
MOVING = ("triu", "tril", "triu_pack", "tril_pack", "unfold", *FILLING)  # they take any dtype
WEIGHING = ("fold", "overlap_add")  # their last argument is the weight, or None

# The last arguments of unfold and fold, where they do what PyTorch's do.
PLAIN_UNFOLD: tuple[Any, ...] = ([], 0, False)
PLAIN_FOLD = (*PLAIN_UNFOLD, False, None)

_INPUT_NAMES = {
    "fold": "cols",
    "unfold_backward": "grad",
    "overlap_add": "frames",
    "triu_unpack": "v",
    "tril_unpack": "v",
}

# The fused likelihoods, and the names of their inputs.
LIKELIHOODS = {
    "lbeta": ("a", "b"),
    "log_rising": ("x", "k"),
    "log_binomial": ("n", "k"),
    "nb_log_prob": ("x", "mu", "theta"),
    "zinb_log_prob": ("x", "mu", "theta", "zi_logits"),
    "dirichlet_expectation": ("alpha",),
    "dirichlet_kl": ("a", "b"),
}


def shape_of(name: str, *arguments: Any) -> list[int]:
    """Check all arguments but `out`, and give the shape of the result."""
    shape: list[int] = getattr(_core, f"shape_of_{name}")(*arguments)
    return shape


def run(name: str, *arguments: Any) -> None:
    """The last two arguments are the output's view and a context."""
    getattr(_core, f"run_{name}")(*arguments)


def input_name(name: str) -> str:
    return _INPUT_NAMES.get(name, "x")


def fill_words(element: bytes) -> tuple[int, ...]:
    return struct.unpack("qq", element.ljust(16, b"\0"))


def refuse_fill(fill: Any, dtype: object) -> ValueError:
    return ValueError(f"fill is {fill!r}; expected a value that {dtype} holds")


def element_type(argument: str, dtype: object, name: str, size: int) -> _core.DType:
    """The library's type of that name, or else the opaque one of that size."""
    known = _core.DType.__members__
    found = known.get(name)
    if found is None or is_opaque(found):  # NumPy names its strings bytes8, bytes16, ... by bits
        found = known.get(f"bytes{size}")
    if found is None:
        raise TypeError(
            f"{argument} has dtype {dtype}; expected elements of 1, 2, 4, 8 or 16 bytes"
        )
    return found


def is_opaque(dtype: _core.DType) -> bool:
    return dtype.value >= _core.DType.bytes1.value


def check_opaque(name: str, dtype: object, out_dtype: object) -> None:
    """Refuse by its own name a dtype that the library knows only by its size."""
    if name not in MOVING:
        raise TypeError(
            f"{input_name(name)} has dtype {dtype}; expected a numeric one that plica has"
        )
    if out_dtype != dtype:
        raise TypeError(f"out has dtype {out_dtype}; expected {dtype}")
