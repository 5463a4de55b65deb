"""The library's operators, as it describes them. src/core/operator.h says what the terms mean."""

import collections
import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

from plica import _core

MOST_ARGUMENTS = 4
ARRAYS = ("operand", "array", "optional_array")
DEFAULTS = {"size": -1, "integer": -1, "flag": False, "choice": 0}  # the other kinds have None


class Function(NamedTuple):
    """An entry of include/plica/catalogue.h."""

    name: str
    arity: int
    has_axis: bool
    reduces: bool
    iterates: bool
    closed_forms: int  # a bit for each argument whose gradient has derivatives of any order
    takes_tail: bool
    order: int | None  # for lgamma, which is -1, and its derivatives
    takes_order: bool
    bound: tuple[float, float, bool]
    example: tuple[tuple[float, ...], float]


class Sampler(NamedTuple):
    """A sampler of include/plica/catalogue.h."""

    name: str
    has_axis: bool
    counts: bool  # then it has no gradients
    gives_logarithms: bool
    example: tuple[tuple[float, ...], float]  # the parameters, and the mean


# A call's arguments by name. In that of a catalogue entry, the operands are one tuple, `inputs`.
Parameters = Any


class Operator(NamedTuple):
    name: str
    names: tuple[str, ...]  # of the parameters
    kinds: tuple[str, ...]
    required: int
    is_internal: bool
    moves_bits: bool  # so it takes any dtype
    function: Function | None  # the triangle and window operators have neither of these
    sampler: Sampler | None
    arity: int  # the count of its operands
    defaults: tuple[tuple[str, Any], ...]  # of all but the operands
    parameters: Any  # the class of its Parameters

    def filled(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """With the defaults of what was left out."""
        if len(arguments) == len(self.kinds):
            return arguments
        left_out = self.kinds[len(arguments) :]
        return (*arguments, *[DEFAULTS.get(kind) for kind in left_out])

    def named(self, arguments: Any) -> Parameters:
        """Also of anything else that comes once for each argument, such as tangents."""
        if not self.arity:
            return self.parameters(*arguments)
        return self.parameters(tuple(arguments[: self.arity]), *arguments[self.arity :])

    def arguments(self, given: Parameters = None, /, **changes: Any) -> tuple[Any, ...]:
        """Each is from `changes`, else from the field of that name in `given`, else the default."""
        rest = [
            changes[name] if name in changes else getattr(given, name, default)
            for name, default in self.defaults
        ]
        if not self.arity:
            return tuple(rest)
        return (*changes.get("inputs", getattr(given, "inputs", ())), *rest)

    def gives_gradients(self) -> bool:
        return "wanted" in self.names


UPPER_TAIL, LOG_TAIL = 1, 2


def has_closed_form(function: Function, p: Parameters, by: Iterable[int]) -> bool:
    """If not, the derivative by these arguments is at most a second one, on the CPU only."""
    is_logarithm = function.takes_tail and p.tail & LOG_TAIL
    return not is_logarithm and any(function.closed_forms >> i & 1 for i in by)


def is_only_on_cpu(operator: Operator, p: Parameters) -> bool:
    """Of a derivative that CUDA has no kernel for."""
    if operator.function is None or "orders" not in operator.names or sum(p.orders) < 2:
        return False
    by = [i for i, order in enumerate(p.orders) if order]
    return sum(p.orders) > 2 or not has_closed_form(operator.function, p, by)


def summed_axes(function: Function, p: Parameters) -> list[int] | None:
    """`sum_over` as a list. "all" counts from the end, so it holds under more leading axes."""
    if p.sum_over is None or isinstance(p.sum_over, list | tuple):
        return None if p.sum_over is None else [*p.sum_over]
    if not isinstance(p.sum_over, str):
        return [p.sum_over]
    rank = max([0 if isinstance(each, int | float) else each.ndim for each in p.inputs])
    rank = rank - 1 if function.reduces else max(rank, 0 if p.where is None else p.where.ndim)
    return list(range(-rank, 0))


@functools.cache
def _parameters(defaults: tuple[tuple[str, Any], ...], has_inputs: bool) -> Any:
    names, values = zip(*defaults, strict=True)
    return collections.namedtuple("Parameters", ("inputs",) * has_inputs + names, defaults=values)


def _described() -> dict[str, Operator]:
    found = {}
    for name, fields, required, is_internal, moves_bits, function, sampler in _core.operators():
        names, kinds = zip(*fields, strict=True)
        arity = kinds.count("operand")
        defaults = tuple((own, DEFAULTS.get(kind)) for own, kind in fields[arity:])
        entry = function and Function(**function), sampler and Sampler(**sampler), arity
        parameters = _parameters(defaults, arity > 0)
        found[name] = Operator(
            name, names, kinds, required, is_internal, moves_bits, *entry, defaults, parameters
        )
    return found


OPERATORS = _described()
FUNCTIONS = {each.function.name: each.function for each in OPERATORS.values() if each.function}
SAMPLERS = {each.sampler.name: each.sampler for each in OPERATORS.values() if each.sampler}
