"""Print docs/catalogue.md: python tools/write_catalogue.py > docs/catalogue.md"""

import plica
from plica import _examples
from plica._catalogue import ARRAYS, OPERATORS, Function, Operator, Sampler
from plica._rules.linear import RULES

HEAD = """\
# Every function at a glance

<!-- Written by tools/write_catalogue.py. -->

Each runs on the CPU, CUDA and Metal. "Floats" are float16, bfloat16, float32 and float64, and
"reals" those, integers and bools. Metal has no float64. A bound is in units in the last place
(ULP), for float32 and float64, and the [accuracy page](accuracy.md) has the terms and limits that
go with each. `map_tiles` is a loop over the window operators, with no gradients.

The orders hold in PyTorch and JAX on any device, but a GPU sends part of the gamma family's to the
host, which is slow. On CUDA those are the third and higher ones, and the second ones of tails and
quantiles that the table gives no "any" for. On Metal they are all but the first. lgamma and its
derivatives stay on the device.

| function | dtypes | gradients | bound |
|---|---|---|---|"""


def of_function(function: Function) -> tuple[str, str, str]:
    in_float, in_double, of_at_least_one = function.bound
    bound = f"{in_float:g}, {in_double:g}"
    if not in_float:
        return "reals to floats", "0", "the least count that reaches the chance"
    if function.iterates:
        bound += " [and more in the tails](accuracy.md#tails-and-quantiles)"
    elif function.order is not None:
        bound += " [for x > 0](accuracy.md#gamma)"
    elif of_at_least_one:
        bound += r" of max(\|result\|, 1)"
    forms = [
        name
        for i, name in enumerate(OPERATORS[function.name].names)
        if function.closed_forms >> i & 1
    ]
    orders = "second order" + f"; any that includes {' or '.join(forms)}" * bool(forms)
    return "reals to floats", orders if function.iterates else "any order", bound


def of_sampler(sampler: Sampler) -> tuple[str, str, str]:
    if sampler.counts:
        return "reals to integers or floats", "none", "[exact draws](accuracy.md#draws)"
    return "reals to floats", "first order", "[exact draws](accuracy.md#draws)"


def cells_of(operator: Operator) -> tuple[str, str, str]:
    if operator.sampler:
        return of_sampler(operator.sampler)
    return of_function(operator.function) if operator.function else of_linear(operator)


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
            print(
                f"| [`{name}`](reference.md#plica.{name})",
                *cells_of(operator),
                sep=" | ",
                end=" |\n",
            )


if __name__ == "__main__":
    main()
