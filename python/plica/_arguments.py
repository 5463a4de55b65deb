"""Turns Python values into the integers that the library takes. The library checks their values."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

Integers = SupportsIndex | Sequence[SupportsIndex]

MAX_AXES = 64


def integer(name: str, value: Any) -> int:
    # An int stays as it is, because under torch.compile it may be symbolic.
    if type(value) is not int:
        try:
            value = operator.index(value)
        except TypeError:
            raise TypeError(f"{name} is {value!r}; expected an integer") from None
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{name} is {value}; expected an integer that fits in int64")
    return value  # type: ignore[no-any-return]


def _is_sequence(value: Any) -> bool:
    if isinstance(value, int | str | bytes):
        return False
    return isinstance(value, tuple | list) or (
        isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0
    )


def integers(name: str, value: Any) -> list[int]:
    """A sequence of integers, or one by itself."""
    values = [integer(name, each) for each in (value if _is_sequence(value) else [value])]
    check_rank(name, len(values))
    return values


def pair(name: str, value: Any) -> list[int]:
    """(height, width), or one integer for both."""
    values = integers(name, value) if _is_sequence(value) else [integer(name, value)] * 2
    if len(values) != 2:
        raise ValueError(f"{name} is {value}; expected an integer or (height, width)")
    return values


def check_rank(name: str, rank: int) -> None:
    if rank > MAX_AXES:
        raise ValueError(f"{name} has {rank} axes; expected at most {MAX_AXES}")
