"""The incomplete functions' true values, hard arguments, and errors as shares of their bounds.

The reference takes the plain continued fractions of DLMF 8.9 and 8.17.22 in MPFR, for any shape.
"""

import argparse
import functools
import itertools
import math

import gmpy2
import numpy as np
from gmpy2 import mpfr

import plica
from devices import DEVICES

FAMILIES = {"gamma": 1, "beta": 2}  # how many shapes each has
precisely = functools.partial(gmpy2.context, precision=400, emin=-(2**60), emax=2**60)


def _fraction(numerators, denominators):
    """a0 / (b0 + a1 / (b1 + ...))"""
    above, below, known = (mpfr(1), mpfr(0)), (mpfr(0), mpfr(1)), 0
    for n, (a, b) in enumerate(zip(numerators, denominators, strict=False)):
        above = above[1], b * above[1] + a * above[0]
        below = below[1], b * below[1] + a * below[0]
        if n % 16 == 15:
            known, before = above[1] / below[1], known
            if not abs(known - before) > abs(known) * 2.0**-230:  # a NaN ends it too
                break
    return known


def _log_gamma_tail(a, x):
    n, power = itertools.count, a * gmpy2.log(x) - x - gmpy2.lngamma(a)
    if x < a + 8:
        numerators = ((k // 2) * x if k % 2 == 0 else -(a + k // 2) * x for k in n(1))
        fraction = _fraction(itertools.chain([1], numerators), (a + k for k in n()))
        return True, power + gmpy2.log(fraction)
    numerators = itertools.chain([1], (k * (a - k) for k in n(1)))
    return False, power + gmpy2.log(_fraction(numerators, (x - a + 1 + 2 * k for k in n())))


def _log_beta_tail(a, b, x):
    is_lower = x * (a + b + 16) < a + 8
    if not is_lower:
        a, b, x = b, a, 1 - x

    def numerators():
        yield 1
        for m in itertools.count():
            yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
            yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2))

    power = a * gmpy2.log(x) + b * gmpy2.log1p(-x) + gmpy2.lngamma(a + b)
    fraction = _fraction(numerators(), itertools.repeat(1))
    return is_lower, power - gmpy2.lngamma(a + 1) - gmpy2.lngamma(b) + gmpy2.log(fraction)


def log_tails(*point):
    """Of the lower and the upper, at the shapes and then x."""
    is_lower, own = (_log_gamma_tail if len(point) == 2 else _log_beta_tail)(*map(mpfr, point))
    return np.array([own, gmpy2.log1p(-gmpy2.exp(own))][:: 1 if is_lower else -1])


def _log_slopes(point, at):
    """Of both tails' logarithms, by each argument."""
    found = []
    for i, each in enumerate(point):
        step = (min(each, 1 - each) if len(point) == 3 and i == 2 else each) * 2.0**-100
        found.append((log_tails(*point[:i], each + step, *point[i + 1 :]) - at) / step)
    return found


def _either(rng, *choices):
    return np.choose(rng.integers(len(choices), size=len(choices[0])), choices)


def _beside(rng, count, *borders):
    return rng.choice(borders, count) * (
        1 + rng.normal(size=count) * 10 ** rng.uniform(-9, -1, count)
    )


def shapes(rng, family, count, most=8):
    def one():
        spans = (-8, most), (-1, 1.7), (1, 3)
        wide = [10 ** rng.uniform(*each, count) for each in spans]
        return _either(rng, *wide, _beside(rng, count, 1, 20, 40), rng.integers(1, 9, count) / 2)

    return [one() for _ in range(FAMILIES[family])]


def sample(rng, family, count, dtype, most=8):
    """Shapes and x: in the bulk, far out, and a third of them beside a border between methods."""
    given = shapes(rng, family, count, most)
    a, size = given[0], 1 / sum(1 / each for each in given)
    x = _either(
        rng,
        a + np.sqrt(size) * rng.normal(size=count),
        a + np.sqrt(size) * rng.uniform(-38, 38, count),
        a * 10 ** rng.uniform(-3, 3, count),
        10 ** rng.uniform(-30, 3, count),
        a + size * _beside(rng, count, -0.4, 0.4),
        _either(rng, a, a * 0 + 1) * _beside(rng, count, 1),
    )
    if family == "beta":
        x = _either(
            rng,
            *[x / sum(given)] * 5,
            _beside(rng, count, 0.5),
            rng.random(count),
            _beside(rng, count, 1) / given[1],
        )
        flips = rng.random(count) < 0.3
        given, x = np.where(flips, given[::-1], given), np.where(flips, 1 - x, x)
    points = np.array([*given, x], dtype)
    return points[:, (points[-1] > 0) & (points[-1] < (1 if family == "beta" else np.inf))]


def chances(rng, count, dtype):
    least = np.log10(np.finfo(dtype).tiny)
    near_one = 1 - 10 ** rng.uniform(np.log10(np.finfo(dtype).eps), 0, count)
    far = 10 ** rng.uniform(least, 0, count), 10 ** rng.uniform(-12, 0, count)
    return _either(rng, rng.random(count), rng.random(count), near_one, *far).astype(dtype)


def ulps(got, exact, dtype):
    if not np.isfinite(got):
        return 0 if abs(exact) > np.finfo(dtype).max and got * exact > 0 else math.inf
    return float(abs(mpfr(float(got)) - exact) / float(np.spacing(abs(dtype(float(exact))))))


def _value_bound(dtype, logarithm):
    return 2 if dtype == np.float32 else 32 + 8 * abs(float(logarithm))


def _log_bound(dtype, logarithm):
    return 2 if dtype == np.float32 else 64 + 8 * max(0, -float(gmpy2.log(-logarithm)))


def _slope_share(got, exact, dtype):
    if not np.finfo(dtype).tiny < abs(exact) < np.finfo(dtype).max:
        return math.inf if np.isnan(got) else 0
    share = float(abs(mpfr(float(got)) / exact - 1)) / (1e-5 if dtype == np.float32 else 1e-11)
    return math.inf if math.isnan(share) else share


def _results(device, name, points):
    grad = np.ones_like(points[0])
    return np.array(
        [device.call(getattr(plica, name), *points), *device.gradients(name, points, grad)]
    ).T


@functools.cache
def _forward_truths(family, dtype, count, most):
    points = sample(np.random.default_rng(0), family, count, dtype, most)
    with precisely():
        exact = [list(map(mpfr, each)) for each in points.T.tolist()]
        return points, [(at := log_tails(*each), _log_slopes(each, at)) for each in exact]


def forward_shares(device, family, dtype, count, most=8):
    """(name, "value" or "slope", share of the bound, point), for the four functions."""
    points, truths = _forward_truths(family, dtype, count, most)
    for (side, suffix), prefix in itertools.product(enumerate(("", "c")), ("", "log_")):
        name = f"{prefix}{family}inc{suffix}"
        for point, (value, *slopes), (logs, by) in zip(
            points.T, _results(device, name, points), truths, strict=True
        ):
            with precisely():
                weight = 1 if prefix else gmpy2.exp(logs[side])
                bound = (_log_bound if prefix else _value_bound)(dtype, logs[side])
                shares = [
                    _slope_share(got, weight * each[side], dtype)
                    for got, each in zip(slopes, by, strict=True)
                ]
                error = ulps(value, logs[side] if prefix else weight, dtype)
            yield name, "value", error / bound, point
            yield name, "slope", max(shares), point


def _root(shapes, chance, side, start):
    """By Newton's method in log x, or in the logit. Also the slopes of x by each argument."""
    is_beta = len(shapes) == 2
    own = side if chance < 0.5 else 1 - side
    target, v = (
        gmpy2.log(min(chance, 1 - chance)),
        gmpy2.log(start / (1 - start) if is_beta else start),
    )
    for _ in range(40):
        x = 1 / (1 + gmpy2.exp(-v)) if is_beta else gmpy2.exp(v)
        at = log_tails(*shapes, x)
        by = _log_slopes([*shapes, x], at)
        step = (target - at[own]) / (by[-1][own] * x * (1 - x if is_beta else 1))
        if abs(step) < 2.0**-70:
            return x, [
                *(-each[side] / by[-1][side] for each in by[:-1]),
                1 / (chance * by[-1][side]),
            ]
        v += step
    raise AssertionError((shapes, chance, start))


def inverse_shares(device, family, dtype, count, most=8):
    rng, info = np.random.default_rng(0), np.finfo(dtype)
    for side, suffix in enumerate(("inv", "cinv")):
        name = f"{family}inc{suffix}"
        points = np.array([*shapes(rng, family, count, most), chances(rng, count, dtype)], dtype)
        for point, (got, *slopes) in zip(points.T, _results(device, name, points), strict=True):
            *given, chance = map(mpfr, point.tolist())
            with precisely():
                if not got >= info.tiny or (family == "beta" and got > 1 - info.eps):
                    # The root must lie as far out.
                    edge, sign = (2 * info.tiny, 1) if got < 0.5 else (1 - 4 * info.eps, -1)
                    lead = log_tails(*given, float(edge))[side] - gmpy2.log(chance)
                    holds = 0 <= got <= 1 and lead * sign * (1 - 2 * side) > 0
                    yield name, "value", 0 if holds else math.inf, point
                    continue
                x, by = _root(given, chance, side, mpfr(float(got)))
                bound = _value_bound(dtype, gmpy2.log(chance)) * max(
                    1, float(abs(by[-1] * chance / x))
                )
                shares = [_slope_share(*each, dtype) for each in zip(slopes, by, strict=True)]
                error = ulps(got, x, dtype)
            yield name, "value", error / bound, point
            yield name, "slope", max(shares), point


def worst_of(shares):
    worst = {}
    for name, what, share, point in shares:
        worst[name, what] = max(worst.get((name, what), (-1,)), (share, point.tolist()))
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=DEVICES)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=FAMILIES)
    options = parser.parse_args()
    device = DEVICES[options.device]()
    for family, dtype in itertools.product(
        options.families, (np.float32, np.float64)[: 1 + device.has_float64]
    ):
        for shares, count in (
            (forward_shares, options.count),
            (inverse_shares, options.count // 4),
        ):
            for (name, what), (share, at) in worst_of(shares(device, family, dtype, count)).items():
                print(
                    f"{name} {dtype.__name__} {what}: {share:.2f} of its bound at {at}", flush=True
                )


if __name__ == "__main__":
    main()
