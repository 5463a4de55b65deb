"""Print docs/catalogue.md: python tools/write_catalogue.py > docs/catalogue.md"""

import plica
from plica import _examples
from plica._catalogue import ARRAYS, OPERATORS, Function, Operator
from plica._rules.linear import RULES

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


def of_linear(operator: Operator) -> tuple[str, str, str]:
    rules = RULES[operator.name]
    gradients = "any order" if rules.adjoint or rules.by_factors else "none"
    if operator.kinds[0] not in ARRAYS:
        return "int32, int64", gradients, "exact"
    if operator.moves_bits:
        return "any of 1, 2, 4, 8 or 16 bytes", gradients, "exact"
    try:
        _examples.compute(
            next(each for each in _examples.ALL if each.name == operator.name), complex
        )
    except TypeError:
        return "reals to floats", gradients, "a sum in a fixed order"
    return "reals, complex", gradients, "a sum in a fixed order"


def main() -> None:
    print(HEAD)
    for name, operator in sorted(OPERATORS.items()):
        if name in plica.__all__:
            cells = of_function(operator.function) if operator.function else of_linear(operator)
            print(
                f"| [`{name}`](reference.md#plica.{name})",
                "CPU, CUDA, Metal",
                *cells,
                sep=" | ",
                end=" |\n",
            )


if __name__ == "__main__":
    main()
