"""Turns Python values into the integers that the library takes. The library checks their values."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any, SupportsIndex

from plica._arrays.dispatch import adapter_for

Integers = SupportsIndex | Sequence[SupportsIndex]
Padding = SupportsIndex | Sequence[Integers]

MAX_AXES = 64


def integer(name: str, value: Any) -> int:
    # An int stays as it is, because under torch.compile it may be symbolic.
    if type(value) is not int:
        if type(value).__name__ == "SymInt" or adapter_for(value).follows_a_shape(value):
            return value  # type: ignore[no-any-return]
        try:
            value = operator.index(value)
        except TypeError:
            raise TypeError(f"{name} is {value!r}; expected an integer") from None
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{name} is {value}; expected an integer that fits in int64")
    return value  # type: ignore[no-any-return]


def is_sequence(value: Any) -> bool:
    if isinstance(value, int | str | bytes):
        return False
    return isinstance(value, tuple | list) or (
        isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0
    )


def integers(name: str, value: Any) -> list[int]:
    """A sequence of integers, or one by itself."""
    values = [integer(name, each) for each in (value if is_sequence(value) else [value])]
    check_rank(name, len(values))
    return values


def per_axis(name: str, value: Any, rank: int) -> list[int]:
    """One integer for each of the window's axes, or one for all."""
    if type(value) is int:
        return [integer(name, value)] * rank
    values = integers(name, value) if is_sequence(value) else [integer(name, value)] * rank
    if len(values) != rank:
        raise ValueError(f"{name} is {value}; expected an integer, or {rank} as kernel_size has")
    return values


def kernel(value: Any) -> list[int]:
    if type(value) is int:
        return per_axis("kernel_size", value, 2)
    values = integers("kernel_size", value if is_sequence(value) else (value, value))
    if not 1 <= len(values) <= 3:
        raise ValueError(f"kernel_size is {value}; expected an integer, or one to three of them")
    return values


def padding_sides(value: Any, rank: int) -> tuple[list[int], list[int]]:
    """The padding before each axis, and after it."""
    if type(value) is int:
        return per_axis("padding", value, rank), [value] * rank
    axes = list(value) if is_sequence(value) else [value] * rank
    if rank == 1 and len(axes) == 2:
        axes = [axes]
    pairs = [integers("padding", each if is_sequence(each) else [each, each]) for each in axes]
    if len(pairs) != rank or any(len(pair) != 2 for pair in pairs):
        raise ValueError(
            f"padding is {value}; expected an integer, "
            f"or an integer or (before, after) for each of {rank} axes"
        )
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def choice(name: str, value: Any, choices: tuple[str, ...]) -> int:
    if not isinstance(value, str) or value not in choices:
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} is {value!r}; expected one of {', '.join(map(repr, choices))}")
    return choices.index(value)


def check_rank(name: str, rank: int) -> None:
    if rank > MAX_AXES:
        raise ValueError(f"{name} has {rank} axes; expected at most {MAX_AXES}")
