"""Write the coefficients_*.h of include/plica/math/generated.

Every polynomial is a weighted least-squares fit at Chebyshev nodes, which comes within a small
factor of the minimax one. The leading coefficients are rounded one at a time and the rest refitted,
so that later ones absorb the rounding of earlier ones.
"""

import argparse
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from numpy.polynomial.polynomial import polyadd, polymul, polysub

Real = mp.mpf
Function = Callable[[Real], Real]

NODES = 48
REFITTED = 3
CENTRE_CANDIDATES = 200
BERNOULLI_TERMS = 15
NEGATIVE_ROOTS = 38
UNIFORM_TERMS = 20


@dataclass(frozen=True)
class Format:
    """A floating-point type, and the number of terms that each polynomial needs in it."""

    name: str
    c_type: str
    bits: int
    piece_terms: int
    has_lines: bool  # each piece is an exact line and a small rest
    log_terms: int
    sin_terms: int
    cot_terms: int
    likelihood_terms: tuple[int, ...]  # in the order of likelihood_source
    draw_terms: tuple[int, int]  # in each variable of draws_source

    def round(self, value: Real) -> Real:
        with mp.workprec(self.bits):
            return +value

    def literal(self, value: Real) -> str:
        number = float(self.round(value))
        return f"{number:.8e}F" if self.c_type == "float" else f"{number:.16e}"


FORMATS = (
    Format("f32", "float", 24, 8, True, 8, 4, 6, (4, 6, 6, 9, 9, 8), (7, 4)),
    Format("f64", "double", 53, 15, False, 7, 8, 14, (11, 12, 23, 29, 31, 27), (15, 10)),
)


def fit(
    f: Function, scale: Function, span: tuple[Real, Real], terms: int, to: Format
) -> list[Real]:
    """Coefficients, lowest first, that keep (polynomial - f) / scale small over the span."""
    middle, radius = (span[0] + span[1]) / 2, (span[1] - span[0]) / 2
    nodes = [middle + radius * mp.cospi((i + mp.mpf(0.5)) / NODES) for i in range(NODES)]
    samples = [(t, f(t), scale(t) ** -2) for t in nodes]
    moments = [mp.fsum(w * t**k for t, _, w in samples) for k in range(2 * terms)]
    targets = [mp.fsum(w * y * t**k for t, y, w in samples) for k in range(terms)]
    fixed: list[Real] = []
    while len(fixed) < terms:
        free = range(len(fixed), terms)
        gram = mp.matrix([[moments[i + j] for j in free] for i in free])
        rest = [targets[i] - mp.fdot(fixed, moments[i : i + len(fixed)]) for i in free]
        solution = list(mp.lu_solve(gram, rest))
        fixed += map(to.round, solution[:1] if len(fixed) < REFITTED else solution)
    return fixed


@dataclass(frozen=True)
class Piecewise:
    """A function, and what is left of it where the kernels split a closed form off."""

    name: str
    f: Function
    roots: tuple[Real, ...]
    near_zero: Function  # of x
    near_infinity: Function  # of 1 / x


def piecewise_functions() -> list[Piecewise]:
    def trigamma(x: Real) -> Real:
        return mp.psi(1, x)

    return [
        Piecewise(
            "Lgamma",
            mp.loggamma,
            (mp.mpf(1), mp.mpf(2)),
            lambda x: mp.loggamma(1 + x),
            lambda t: mp.loggamma(1 / t) - (1 / t - 0.5) * (-mp.log(t) - 1),
        ),
        Piecewise(
            "Digamma",
            mp.digamma,
            (mp.findroot(mp.digamma, 1.46),),
            lambda x: mp.digamma(1 + x),
            lambda t: mp.digamma(1 / t) + mp.log(t),
        ),
        Piecewise(
            "Trigamma", trigamma, (), lambda x: trigamma(1 + x), lambda t: trigamma(1 / t) / t - 1
        ),
    ]


def choose_centre(function: Piecewise, low: Real, high: Real, to: Format) -> Real:
    """The interval's root; else a point near the end of least |f| where f rounds almost exactly."""
    for root in function.roots:
        if low <= root <= high:
            return to.round(root)
    ulp = mp.ldexp(1, mp.frexp(low)[1] - to.bits)
    end, step = (low, ulp) if abs(function.f(low)) < abs(function.f(high)) else (high, -ulp)

    def rounding_error(x: Real) -> Real:
        value = function.f(x)
        return abs(to.round(value) - value)

    with mp.workprec(to.bits + 30):
        return min((end + i * step for i in range(CENTRE_CANDIDATES)), key=rounding_error)


def middle_piece(function: Piecewise, low: Real, high: Real, to: Format) -> list[Real]:
    centre = choose_centre(function, low, high, to)
    constant = to.round(function.f(centre))
    slope = fit(
        lambda t: (function.f(centre + t) - function.f(centre)) / t,
        lambda t: function.f(centre + t) / t,
        (low - centre, high - centre),
        to.piece_terms - 1,
        to,
    )
    return [centre, *reversed(slope), constant]


def piece_with_line(function: Piecewise, low: Real, high: Real, to: Format) -> list[Real]:
    """The line starts where |f| is least, at a height that its other values exceed exactly."""
    roots = [to.round(root) for root in function.roots if low <= root <= high]
    centre = min([low, high, *roots], key=lambda x: abs(function.f(x)))
    start = function.f(centre)
    unit = mp.ldexp(1, mp.frexp(max(abs(function.f(low)), abs(function.f(high))))[1] + 1 - to.bits)
    height = mp.nint(start / unit) * unit
    # Crossing f here keeps the rest small at both ends, where its roundings weigh most.
    reach = (low + high - 2 * centre) * 0.65
    slope = to.round((function.f(centre + reach) - start) / reach)
    rest = fit(
        lambda t: (function.f(centre + t) - start) / t - slope,
        lambda t: function.f(centre + t) / t,
        (low - centre, high - centre),
        to.piece_terms - 1,
        to,
    )
    return [centre, *reversed(rest), start - height, slope, height]


def pieces(function: Piecewise, to: Format) -> list[list[Real]]:
    """32 rows, each a centre, coefficients from the highest, and any line's slope and height."""
    edges = [mp.ldexp(4 + i % 4, i // 4 - 6) for i in range(31)]

    def end_piece(f: Function, reach: Real) -> list[Real]:
        fitted = fit(f, mp.exp, (mp.mpf(0), reach), to.piece_terms, to)
        return [mp.mpf(0), *reversed(fitted), *[mp.mpf(0)] * (2 * to.has_lines)]

    inner_piece = piece_with_line if to.has_lines else middle_piece
    return [
        end_piece(function.near_zero, edges[0]),
        *(inner_piece(function, low, high, to) for low, high in pairwise(edges)),
        end_piece(function.near_infinity, 1 / edges[-1]),
    ]


def wrapped(values: Iterable[Real], to: Format, indent: int) -> str:
    margin = " " * indent
    text = ", ".join(map(to.literal, values))
    return textwrap.fill(text, 98, initial_indent=margin, subsequent_indent=margin)


def table_source(function: Piecewise, to: Format) -> str:
    columns = list(zip(*pieces(function, to), strict=True))
    body = "".join(f"  {{\n{wrapped(column, to, 4)}}},\n" for column in columns)
    table = f"k{function.name}Pieces{to.name.upper()}"
    return (
        f"PLICA_TABLE {to.c_type} {table}[{len(columns)}][kPieceCount] = {{\n{body}}};\n"
        f"template <> struct Pieces<{function.name}, {to.c_type}> {{\n"
        f"  static constexpr PLICA_CONSTANT int kTerms = {to.piece_terms};\n"
        f"  static constexpr PLICA_CONSTANT int kColumns = {len(columns)};\n"
        f"  static constexpr PLICA_FN PLICA_CONSTANT const {to.c_type}* column(int i) "
        f"{{ return {table}[i]; }}\n}};\n"
    )


def polynomial_source(name: str, meaning: str, coefficients: list[Real], to: Format) -> str:
    return (
        f"  // {meaning}\n  template <class F> static PLICA_FN F {name}(F t) {{\n"
        f"    return {'horner' if to.c_type == 'float' else 'PLICA_HORNER'}(t,\n"
        f"{wrapped(coefficients, to, 6)});\n  }}\n"
    )


def atanh_rest(t: Real) -> Real:
    return (2 * mp.atanh(mp.sqrt(t)) / mp.sqrt(t) - 2) / t


def constants_source(constants: dict[str, Real], to: Format) -> str:
    return "".join(
        f"  static PLICA_FN {to.c_type} {name}() {{ return {to.literal(value)}; }}\n"
        for name, value in constants.items()
    )


def log_source(to: Format) -> str:
    root2 = mp.sqrt(2)
    if to.c_type == "float":
        span = (1 / root2 - 1, root2 - 1)
        series = fit(lambda t: mp.log1p(t) / t, lambda t: 1 / t, span, to.log_terms, to)
        tail = fit(lambda t: (mp.log1p(t) - t) / t**2, lambda t: t**-2, span, to.log_terms, to)
        return polynomial_source("log_series", "log(1 + t) / t", series, to) + polynomial_source(
            "log_tail", "(log(1 + t) - t) / t^2", tail, to
        )
    series = fit(
        atanh_rest,
        lambda t: 1 / t,
        (mp.mpf(0), ((root2 - 1) / (root2 + 1)) ** 2),
        to.log_terms,
        to,
    )
    return polynomial_source("log_series", "(2 atanh(s) / s - 2) / t, where t = s^2", series, to)


def elementary_source(to: Format) -> str:
    def sin_rest(t: Real) -> Real:
        return (mp.sincpi(mp.sqrt(t)) - 1) / t

    def cot_rest(t: Real) -> Real:
        r = mp.sqrt(t)
        return (mp.cospi(r) / mp.sincpi(r) / (1 - 4 * t) - 1) / t

    span = (mp.mpf(0), mp.mpf(0.25))
    with mp.workprec(to.bits - 12):  # leaves room for an exact product with any exponent
        ln2_high = +mp.ln2
    constants = {"ln2_high": ln2_high, "ln2_low": mp.ln2 - ln2_high, "pi_squared": mp.pi**2}
    return (
        f"template <> struct Elementary<{to.c_type}> {{\n"
        + constants_source(constants, to)
        + log_source(to)
        + polynomial_source(
            "sin_series",
            "(sin(pi r) / (pi r) - 1) / t, where t = r^2",
            fit(sin_rest, lambda t: 1 / t, span, to.sin_terms, to),
            to,
        )
        + polynomial_source(
            "cot_series",
            "(pi r cot(pi r) / (1 - 4 t) - 1) / t, where t = r^2",
            fit(cot_rest, lambda t: 1 / t, span, to.cot_terms, to),
            to,
        )
        + "};\n"
    )


def stirling_source(to: Format) -> str:
    """The series that reflect a float in double."""

    def lgamma_rest(t: Real) -> Real:
        w = 1 / mp.sqrt(t)
        return (mp.loggamma(w) - (w - 0.5) * mp.log(w) + w - mp.log(2 * mp.pi) / 2) * w

    def digamma_rest(t: Real) -> Real:
        w = 1 / mp.sqrt(t)
        return (mp.log(w) - 1 / (2 * w) - mp.digamma(w)) / t

    # name: (meaning, function, the power of t that multiplies it, the largest t, terms)
    series = {
        "atanh": ("(2 atanh(s) / s - 2) / t, where t = s^2", atanh_rest, 1.5, 0.041, 7),
        "lgamma": ("Stirling's remainder times w, where t = 1 / w^2", lgamma_rest, 0.5, 0.04, 6),
        "digamma": (
            "(log w - 1 / (2 w) - psi(w)) / t, where t = 1 / w^2",
            digamma_rest,
            1,
            0.04,
            7,
        ),
        "trigamma": ("psi'(1 / t) / t", lambda t: mp.psi(1, 1 / t) / t, 1, 1, 8),
    }
    constants = {"e": +mp.e, "ln2": +mp.ln2, "lgamma_constant": (mp.log(2 * mp.pi) - 1) / 2}
    source = "struct Stirling {\n" + constants_source(constants, to)
    for name, (meaning, f, power, reach, terms) in series.items():
        fitted = fit(f, lambda t, power=power: t**-power, (mp.mpf(0), mp.mpf(reach)), terms, to)
        source += polynomial_source(f"{name}_series", meaning, fitted, to)
    return source + "};\n"


def likelihood_source(to: Format) -> str:
    # Centred, these have coefficients that do not cancel.
    def stirling(t: Real) -> Real:
        z = 1 / (t + 0.5)
        return (mp.loggamma(z) - (z - 0.5) * mp.log(z) + z - mp.log(2 * mp.pi) / 2) * z

    def digamma(t: Real) -> Real:
        z = 1 / (t + 0.5)
        return (mp.log(z) - mp.digamma(z)) * z

    def trigamma(t: Real) -> Real:
        z = 1 / (t + 0.5)
        return (mp.psi(1, z) - 1 / z) * z**2

    def half_rise(t: Real) -> Real:
        z = 1 / (t + 0.5)
        return (mp.loggamma(z + 0.5) - mp.loggamma(z) - mp.log(z) / 2) * z

    one = mp.mpf(1)
    centred = (-one / 2, one / 2)
    series = {
        "atanh": ("(2 atanh(s) / s - 2) / t, where t = s^2", atanh_rest, (0 * one, one / 9)),
        "expm1": ("(exp(t) - 1) / t", lambda t: mp.expm1(t) / t, (-mp.ln2 / 2, mp.ln2 / 2)),
        "lgamma": ("Stirling's remainder times z, where t = 1 / z - 1/2", stirling, centred),
        "digamma": ("(log z - psi(z)) z, likewise", digamma, centred),
        "trigamma": ("(psi'(z) - 1 / z) z^2, likewise", trigamma, centred),
        "half_rise": ("(lgamma(z + 1/2) - lgamma(z) - log(z) / 2) z, likewise", half_rise, centred),
    }
    half_log = mp.log(2 * mp.pi) / 2
    constants = {
        "half_log_two_pi": half_log,
        "half_log_two_pi_low": half_log - to.round(half_log),
        "root_two_pi": mp.sqrt(2 * mp.pi),
        "log2_e": 1 / mp.ln2,
    }
    source = f"template <> struct LikelihoodSeries<{to.c_type}> {{\n"
    source += constants_source(constants, to)
    for (name, (meaning, f, span)), terms in zip(series.items(), to.likelihood_terms, strict=True):
        source += polynomial_source(name, meaning, fit(f, lambda _: one, span, terms, to), to)
    if to.bits == 24:
        closer = fit(stirling, lambda _: one, centred, 8, to)
        source += polynomial_source(
            "lgamma_closely", "lgamma's series, for an exponent", closer, to
        )
    return source + "};\n"


def roots_source(to: Format) -> str:
    """Beside a pole, lgamma is nearly linear in the logarithm of the distance."""
    rows = []
    for i in range(NEGATIVE_ROOTS):
        pole, side = -((i + 5) // 2), 1 if i % 2 else -1
        span = (-mp.loggamma(1 - pole) - 1, mp.log(0.47 if i == 0 else 0.4))
        distance = mp.findroot(
            lambda t, pole=pole, side=side: mp.loggamma(pole + side * mp.exp(t)).real,
            span,
            solver="anderson",
        )
        offset = side * mp.exp(distance)
        rows.append(f"  {{{to.literal(offset)}, {to.literal(offset - to.round(offset))}}},\n")
    return (
        "// lgamma's roots from -2 down, less their nearest poles, in two parts.\n"
        f"constexpr int kNegativeRootCount = {NEGATIVE_ROOTS};\n"
        f"PLICA_TABLE {to.c_type} kNegativeRoots[kNegativeRootCount][2] = {{\n{''.join(rows)}}};\n"
    )


def bernoulli_source(to: Format) -> str:
    values = [mp.bernoulli(2 * j) / mp.factorial(2 * j) for j in range(1, BERNOULLI_TERMS + 1)]
    return (
        "// B(2j) / (2j)! from j = 1.\n"
        f"PLICA_TABLE {to.c_type} kScaledBernoulli[] = {{\n{wrapped(values, to, 4)}}};\n"
    )


def uniform_coefficients() -> list[list[Fraction]]:
    """Of e, e^2, ... in e / w, by powers of s, where w w' = e (1 + s w - (1 - s^2) w^2 / 4)."""
    zero, one = (np.array([Fraction(each)]) for each in (0, 1))
    skew = np.array([Fraction(0), Fraction(1)])

    def products(p: list[Any], q: list[Any], indices: range, power: int) -> Any:
        return reduce(polyadd, (polymul(p[i], q[power - i]) for i in indices), zero)

    w, spread = [zero, one], polysub(one, polymul(skew, skew)) / 4
    for n in range(2, UNIFORM_TERMS + 2):
        right = polysub(polymul(skew, w[n - 1]), polymul(spread, products(w, w, range(n), n - 1)))
        w.append(polysub(right / (n + 1), products(w, w, range(2, n), n + 1) / 2))
    ratio = [one]
    for n in range(1, UNIFORM_TERMS + 1):
        ratio.append(-products(w[1:], ratio, range(1, n + 1), n))
    return [list(each) for each in ratio[1:]]


def tails_source(to: Format) -> str:
    def half_erfcx(t: Real) -> Real:
        z = 8 / (1 - t) - 4
        return mp.erfc(z) * mp.exp(z * z) * (z + 4) / 2

    def lgamma_past_one(t: Real) -> Real:
        return mp.loggamma(t + 1.5) / (t + 0.5)

    def quantile_rest(t: Real) -> Real:
        z = mp.findroot(lambda z: 2 * mp.log(mp.ncdf(-z)) + t**-2, 1 / t)
        return 1 / t - z

    one = mp.mpf(1)
    constants = {
        "ln2": +mp.ln2,
        "half_over_root_pi": 1 / (2 * mp.sqrt(mp.pi)),
        "over_root_two_pi": 1 / mp.sqrt(2 * mp.pi),
    }
    source = f"struct TailSeries {{\n  static constexpr int kUniformTerms = {UNIFORM_TERMS};\n"
    source += constants_source(constants, to)
    for name, meaning, fitted in [
        (
            "half_erfcx",
            "erfc(z) exp(z^2) (z + 4) / 2, where t = (z - 4) / (z + 4)",
            fit(half_erfcx, half_erfcx, (-one, one), 24, to),
        ),
        (
            "lgamma_past_one",
            "lgamma(1 + a) / a, where t = a - 1/2",
            fit(lgamma_past_one, lambda _: one, (-one / 2, one / 2), 22, to),
        ),
        (
            "normal_quantile_rest",
            "Roughly, 1 / t less the normal quantile of the upper tail exp(-1 / (2 t^2))",
            fit(quantile_rest, lambda t: 1 / t, (one / 39, one * 0.85), 8, to),
        ),
    ]:
        source += polynomial_source(name, meaning, fitted, to)

    def real(fraction: Fraction) -> Real:
        return mp.mpf(fraction.numerator) / fraction.denominator

    gamma = beta = ""
    for i, row in enumerate(uniform_coefficients()):
        gamma += f"    d[{i}] = F({to.literal(real(sum(row)))});\n"
        terms = wrapped(map(real, row[(i + 1) % 2 :: 2]), to, 6)
        beta += f"    d[{i}] = {'' if i % 2 else 'skew * '}PLICA_HORNER(square,\n{terms});\n"
    return (
        f"{source}  // The uniform expansion's coefficients, for a skew of (b - a) / (a + b).\n"
        "  template <class F> static PLICA_FN void uniform_of_beta(F skew, F* d) {\n"
        f"    const F square = skew * skew;\n{beta}  }}\n  // Those for a skew of 1.\n"
        f"  template <class F> static PLICA_FN void uniform_of_gamma(F* d) {{\n{gamma}  }}\n}};\n"
    )


def draw_derivative(logarithm: Real, t: Real) -> Real:
    """K of math/variates/gamma.h, by its series and its continued fraction."""
    a, x = 1 / t - 1, mp.exp(logarithm) / t
    m = mp.log(x) - mp.digamma(a + 1)
    if x < a:
        total, fall = mp.mpf(1), mp.mpf(0)
        for k in range(60 + int(12 * mp.sqrt(a)), 0, -1):
            total, fall = 1 + x / (a + k) * total, x / (a + k) * (fall + total / (a + k))
        return fall - m * total
    terms = 60 + int(4 * mp.sqrt(a))
    below, fall = x - a + 2 * terms + 1, mp.mpf(1)
    for k in range(terms, 0, -1):
        fall = 1 + k / below * ((k - a) / below * fall - 1)
        below = x - a + 2 * k - 1 + k * (a - k) / below
    return (a * (m + fall / below) + 1) / below


def draws_source(to: Format) -> str:
    """It interpolates on a grid of Chebyshev nodes."""

    def nodes(low: Real, high: Real, count: int) -> list[Real]:
        angles = (mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count))
        return [(low + high + (high - low) * each) / 2 for each in angles]

    def inverse_powers(points: list[Real]) -> Any:
        return mp.matrix([[x**k for k in range(len(points))] for x in points]) ** -1

    one, (across, down) = mp.mpf(1), to.draw_terms
    logs, ts = nodes(-one, one, across), nodes(0 * one, one / 5, down)
    with mp.workprec(160):
        values = mp.matrix([[draw_derivative(each, t) for t in ts] for each in logs])
    table = inverse_powers(logs) * values * inverse_powers(ts).T
    inner = "horner" if to.c_type == "float" else "PLICA_HORNER"
    rows = ",\n".join(f"      {inner}(t,\n{wrapped(row, to, 8)})" for row in table.tolist())
    return (
        f"template <> struct DrawSeries<{to.c_type}> {{\n"
        "  // K of variates/gamma.h, for |logarithm| <= 1 and t = 1 / (a + 1) <= 1/5\n"
        "  template <class F> static PLICA_FN F log_derivative(F logarithm, F t) {\n"
        f"    return horner(logarithm,\n{rows});\n  }}\n}};\n"
    )


def parts_of(to: Format) -> list[str]:
    return [
        elementary_source(to),
        likelihood_source(to),
        *(table_source(function, to) for function in piecewise_functions()),
        *(part(to) for part in (stirling_source, roots_source, bernoulli_source) if to.bits == 53),
    ]


def header(parts: list[str]) -> str:
    return "\n".join(
        [
            "// Written by tools/generate_coefficients.py. Do not edit.\n#pragma once\n",
            '#include "plica/math/core/polynomial.h"\n',
            "// clang-format off\nnamespace plica { namespace math {\n",
            *parts,
            "}}  // namespace plica::math\n// clang-format on\n",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).resolve().parents[1] / "include/plica/math/generated"
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    folder = parser.parse_args().folder
    with mp.workprec(500):
        for to in FORMATS:
            (folder / f"coefficients_{to.c_type}.h").write_text(header(parts_of(to)))
        (folder / "coefficients_tails.h").write_text(header([tails_source(FORMATS[1])]))
        (folder / "coefficients_draws.h").write_text(header([*map(draws_source, FORMATS)]))


if __name__ == "__main__":
    main()
