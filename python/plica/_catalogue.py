"""The library's operators, as it describes them. src/ops/operators.h says what the terms mean."""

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
    iterates: bool  # then it has no higher derivatives
    has_density: bool  # but those of its derivative by the last argument
    order: int | None  # for lgamma, which is -1, and its derivatives
    takes_order: bool
    bound: tuple[float, float, bool]
    example: tuple[tuple[float, ...], float]


class Operator(NamedTuple):
    name: str
    names: tuple[str, ...]  # of the parameters
    kinds: tuple[str, ...]
    required: int
    is_internal: bool
    moves_bits: bool  # so it takes any dtype
    function: Function | None  # None for the triangle and window operators

    def filled(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """With the defaults of what was left out."""
        left_out = self.kinds[len(arguments) :]
        return (*arguments, *[DEFAULTS.get(kind) for kind in left_out])

    def gives_gradients(self) -> bool:
        return self.names[-1] == "wanted"


def _described() -> dict[str, Operator]:
    found = {}
    for name, parameters, required, is_internal, moves_bits, facts in _core.operators():
        names, kinds = zip(*parameters, strict=True)
        found[name] = Operator(
            name, names, kinds, required, is_internal, moves_bits, facts and Function(**facts)
        )
    return found


OPERATORS = _described()
FUNCTIONS = {each.function.name: each.function for each in OPERATORS.values() if each.function}
