"""Judges a drop-in beside the framework's own function, with mpmath as the referee."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import mpmath as mp
import numpy as np

SHAPES = [(), (), (1,), (2,), (2, 1), (2, 2)]
_STEP = mp.mpf(2) ** -110


class Argument(NamedTuple):
    """Its usual values, those at the ends of its domain, and the end that it cannot pass."""

    usual: Callable
    ends: tuple = ()
    most: float = np.inf
    is_whole: bool = False

    def draw(self, rng, shape):
        values = self.usual(rng, shape)
        if self.ends:
            values = np.where(rng.random(shape) < 0.25, rng.choice(self.ends, shape), values)
        return np.asarray(values, float)


def sized(least, most):
    return lambda rng, shape: 10 ** rng.uniform(least, most, shape)


SHAPE = Argument(sized(-1, 2.5), (1, 2, 0.5))
AMOUNT = Argument(sized(-2, 2), (0, 1))
SHARE = Argument(lambda rng, shape: rng.uniform(0.01, 0.99, shape), (0, 1, 1e-9), 1)
REAL = Argument(lambda rng, shape: rng.normal(0, 4, shape), (0, -30, 30))
COUNT = Argument(lambda rng, shape: rng.integers(0, 9, shape), (0, 9), is_whole=True)


class Outcome(NamedTuple):
    """A value, the gradients of its sum, and the gradients of their sums. None where it raised."""

    value: object
    first: object
    second: object


def _exact_terms(exact, point, steps):
    """The value, the gradient and the Hessian, by differences towards the inside of the domain."""

    def at(*moved):
        return exact(*(x + moved.count(i) * steps[i] for i, x in enumerate(point)))

    count, value = len(point), at()
    near = [at(i) for i in range(count)]
    hessian = np.zeros((count, count), object)
    for i, j in itertools.combinations_with_replacement(range(count), 2):
        change = at(i, j) - near[i] - near[j] + value
        hessian[i, j] = hessian[j, i] = change / (steps[i] * steps[j])
    return value, [(near[i] - value) / steps[i] for i in range(count)], hessian


def _as_float(x):
    return float(x) if mp.im(x) == 0 else np.nan


def reference(exact, arguments, values, moving):
    """Like an Outcome, of pairs: the true sum, and the sum of its terms' sizes."""
    shape = np.broadcast_shapes(*(each.shape for each in values))
    value = np.empty(shape)
    first, second = ([np.zeros((2, *each.shape)) for each in values] for _ in range(2))
    for place in np.ndindex(shape):
        own = [
            tuple(i % n for i, n in zip(place[len(shape) - x.ndim :], x.shape, strict=True))
            for x in values
        ]
        with mp.workprec(500):
            point = [mp.mpf(float(x[at])) for x, at in zip(values, own, strict=True)]
            steps = [
                -_STEP if x >= a.most else _STEP for x, a in zip(point, arguments, strict=True)
            ]
            try:
                here, gradient, hessian = _exact_terms(exact, point, steps)
            except (ValueError, ZeroDivisionError):  # at a pole
                here, gradient = mp.nan, [mp.nan] * len(point)
                hessian = np.full((len(point),) * 2, mp.nan)
        value[place] = _as_float(here)
        for i in moving:
            for total, terms in ((first, [gradient[i]]), (second, hessian[i, moving])):
                terms = np.array([_as_float(each) for each in terms])
                with np.errstate(invalid="ignore"):
                    total[i][(slice(None), *own[i])] += terms.sum(), abs(terms).sum()
    return Outcome((value, abs(value)), [first[i] for i in moving], [second[i] for i in moving])


def _judge(what, stock, ours, truth, tolerance, to_numpy):
    assert (ours.dtype, ours.shape) == (stock.dtype, stock.shape), what
    (right, size), stock, ours = truth, to_numpy(stock), to_numpy(ours)
    scale = np.maximum(size, 1)
    with np.errstate(invalid="ignore"):
        is_right = np.isfinite(right) & (abs(stock - right) <= 0.01 * scale)
        shared = abs(stock - right) * (1 + 1e-6)  # an error of stock's own code stays in ours
        is_as_good = abs(ours - right) <= np.maximum(shared, tolerance * scale)
    assert (is_as_good | ~is_right).all(), f"{what} is {ours}; stock has {stock}, for {right}"
    return is_right


def compare(stock, ours, truth, eps, to_numpy):
    """How many of stock's values were right. `eps` is that of the coarsest dtype in the call."""
    if stock.value is None:
        return 0
    assert ours.value is not None, "the drop-in raised"
    is_right = _judge("the value", stock.value, ours.value, truth.value, 16 * eps, to_numpy)
    for order, tolerance in (("first", 64 * eps), ("second", 1024 * eps)):
        if getattr(stock, order) is None or not is_right.all():
            break
        assert getattr(ours, order) is not None, f"the drop-in has no {order} derivative"
        each = zip(*(getattr(x, order) for x in (stock, ours, truth)), strict=True)
        for i, (theirs, own, true) in enumerate(each):
            _judge(f"{order} derivative {i}", theirs, own, true, tolerance, to_numpy)
            # Also where PyTorch's is a convention, as that of 0 log 0 is.
            if order == "first":
                assert np.isfinite(to_numpy(own))[np.isfinite(to_numpy(theirs))].all(), (
                    theirs,
                    own,
                )
    return int(is_right.sum())
