"""The calls with which a device is checked."""

from typing import Any, NamedTuple

from plica._catalogue import OPERATORS, Parameters

# A dtype for each size of element, and for each way of summing.
SIZES = ("uint8", "int16", "float32", "int64")
FLOATS = ("float16", "bfloat16", "float32")
SUMMED = ("bool", "uint8", "int16", "int32", "int64", *FLOATS)


class Example(NamedTuple):
    """A known value, for `plica check`. Its arrays are lists."""

    name: str
    arguments: tuple[Any, ...]
    expected: Any
    ulps: float = 4


class Sample(NamedTuple):
    """It stands for an array in a probe."""

    shape: tuple[int, ...]
    dtype: str
    fill: tuple[float, ...] = ()  # in turn; else the values vary, with both signs


class Probe(NamedTuple):
    """A small call that reaches a Metal kernel, to compare with the CPU."""

    name: str
    arguments: tuple[Any, ...]
    ulps: float = 0  # of max(|result|, 1), where the CPU takes another way
    out_step: int = 1


def example(name: str, expected: Any, given: Parameters = None, /, **fields: Any) -> Example:
    return Example(name, OPERATORS[name].arguments(given, **fields), expected)


def probe(name: str, given: Parameters = None, /, **fields: Any) -> Probe:
    return Probe(name, OPERATORS[name].arguments(given, **fields))
