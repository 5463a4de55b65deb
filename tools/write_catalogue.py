"""Print docs/catalogue.md: python tools/write_catalogue.py > docs/catalogue.md"""

import plica
from plica import _known
from plica._catalogue import ARRAYS, OPERATORS, Function, Operator
from plica._rules import LINEAR

HEAD = """\
# Every function at a glance

<!-- Written by tools/write_catalogue.py. -->

"Floats" are float16, bfloat16, float32 and float64, and "reals" those, integers and bools. Metal
has no float64. A bound is in units in the last place (ULP), for float32 and float64. The
[accuracy page](accuracy.md) has the terms and limits that go with each. `map_tiles` is a loop over
the window operators, with no gradients.

| function | back ends | dtypes | gradients | bound |
|---|---|---|---|---|"""


def of_function(function: Function) -> tuple[str, str, str]:
    in_float, in_double, of_at_least_one = function.bound
    bound = f"{in_float:g}, {in_double:g}"
    if function.iterates:
        bound += " [and more in the tails](accuracy.md#incomplete-gamma-and-beta)"
    elif function.order is not None:
        bound += " [for x > 0](accuracy.md#gamma)"
    elif of_at_least_one:
        bound += r" of max(\|result\|, 1)"
    orders = "first order" if function.iterates else "any order"
    return "reals to floats", orders + ", and any that includes x" * function.has_density, bound


def of_mover(operator: Operator) -> tuple[str, str, str]:
    gradients = "any order" if operator.name in LINEAR else "none"
    if operator.kinds[0] not in ARRAYS:
        return "int32, int64", gradients, "exact"
    if operator.moves_bits:
        return "any of 1, 2, 4, 8 or 16 bytes", gradients, "exact"
    try:
        _known.compute(next(each for each in _known.CASES if each.name == operator.name), complex)
    except TypeError:
        return "reals to floats", gradients, "a sum in a fixed order"
    return "reals, complex", gradients, "a sum in a fixed order"


def main() -> None:
    print(HEAD)
    for name, operator in sorted(OPERATORS.items()):
        if name in plica.__all__:
            cells = of_function(operator.function) if operator.function else of_mover(operator)
            print(
                f"| [`{name}`](reference.md#plica.{name})",
                "CPU, CUDA, Metal",
                *cells,
                sep=" | ",
                end=" |\n",
            )


if __name__ == "__main__":
    main()
