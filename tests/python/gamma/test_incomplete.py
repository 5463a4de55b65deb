"""The incomplete gamma and beta functions: their bounds, limits and derivatives."""

import itertools
import math

import mpmath as mp
import numpy as np
import pytest
import torch
from scipy import special

import plica
import plica.torch
import tails
from arrays import assert_same_bits
from plica._catalogue import FUNCTIONS

NAMES = [name for name, each in FUNCTIONS.items() if each.iterates and not each.takes_tail]
both_widths = pytest.mark.parametrize("dtype", [np.float32, np.float64])
each_family = pytest.mark.parametrize("family", tails.FAMILIES)


def test_the_reference_agrees_with_mpmath(rng):
    with tails.precisely(), mp.workprec(200):
        for a, b, x in (rng.uniform(0, 1, (20, 3)) ** 3 * [60, 60, 1]).tolist():
            ours = [*tails.log_tails(a, b), *tails.log_tails(a, b, x)]
            theirs = [mp.gammainc(a, *ends, regularized=True) for ends in ((0, b), (b, mp.inf))]
            theirs += [
                mp.betainc(*each, regularized=True)
                for each in ((a, b, 0, x), (b, a, 0, 1 - mp.mpf(x)))
            ]
            assert all(
                abs(mp.exp(str(p)) / q - 1) < 1e-40 for p, q in zip(ours, theirs, strict=True)
            )


@both_widths
@each_family
@pytest.mark.parametrize(
    ("shares", "count"), [(tails.forward_shares, 600), (tails.inverse_shares, 80)]
)
def test_errors_stay_within_their_bounds(device, family, dtype, shares, count):
    worst = tails.worst_of(shares(device, family, dtype, count))
    assert {what: found for what, found in worst.items() if not found[0] <= 1} == {}


@both_widths
def test_values_that_other_libraries_miss(device, dtype):
    def arrays(*values):
        return [np.array([each], dtype) for each in values]

    found = [
        device.call(plica.log_gammaincc, *arrays(3, 900)),
        device.call(plica.log_betainc, *arrays(800, 20, 0.125)),
        device.gradients("gammainc", arrays(2.5, 2), *arrays(1))[0],
        device.gradients("betainc", arrays(1.5, 3, 0.25), *arrays(1))[0],
    ]
    right = [-887.086135434, -1578.18360393, -0.274551321946, -0.316622856422]
    np.testing.assert_allclose(np.ravel(found), right, max(np.finfo(dtype).eps, 4e-12))


@both_widths
@each_family
def test_the_tails_add_up_to_one_and_neighbours_change_no_bit(device, rng, family, dtype):
    points = tails.sample(rng, family, 3000, dtype)
    lower, upper = (device.call(getattr(plica, family + each), *points) for each in ("inc", "incc"))
    assert abs(lower.astype(float) + upper - 1).max() <= np.finfo(dtype).eps / 2
    points[-1] = lower
    order = rng.permutation(len(lower))
    for function in (getattr(plica, family + each) for each in ("inc", "incinv")):
        assert_same_bits(
            device.call(function, *points[:, order]), device.call(function, *points)[order]
        )


@both_widths
@pytest.mark.parametrize("name", NAMES)
def test_special_values_are_scipys(device, name, dtype):
    shapes = [[-1, 0, 1.5, math.inf, math.nan]] * (FUNCTIONS[name].arity - 1)
    lasts = [-1, -0.0, 0, 0.25, 1, 2, math.inf, math.nan]
    points = np.array(list(itertools.product(*shapes, lasts)), dtype).T
    with np.errstate(divide="ignore"):
        right = getattr(special, name.removeprefix("log_"))(*points.astype(float))
        right = np.log(right) if name.startswith("log") else right
    np.testing.assert_allclose(device.call(getattr(plica, name), *points), right, 3e-7)


@each_family
def test_any_size_of_argument_gets_an_answer(device, rng, family):
    """Far outside the range of the bounds: no NaN, and each inverse brackets its chance."""
    dtype, count = (np.float64, 40_000) if device.has_float64 else (np.float32, 2000)
    reach = np.log10(np.finfo(dtype).max) - 8
    sizes = [
        10 ** (rng.uniform(-1, 1, count) * rng.choice([3, 20, reach], count)) for _ in range(3)
    ]
    *shapes, x = np.array(sizes[: 1 + tails.FAMILIES[family]], dtype)
    x = np.where(rng.random(count) < 0.3, shapes[0] * dtype(1 + rng.normal(size=count) * 1e-9), x)
    x = x / (x + shapes[1]) if family == "beta" else x
    for name in (each for each in NAMES if family in each and "inv" not in each):
        got = device.call(getattr(plica, name), *shapes, x)
        assert ((got <= 0) if "log" in name else (got >= 0) & (got <= 1)).all(), name
        assert not np.isnan(device.gradients(name, (*shapes, x), np.ones_like(x))).any(), name
    p, room = tails.chances(rng, count, dtype), dtype(1e-9 if dtype == np.float64 else 1e-5)
    for suffix, sign in (("inc", 1), ("incc", -1)):
        root = device.call(getattr(plica, f"{family}{suffix}inv"), *shapes, p).astype(float)
        ends = root * (1 - room) - np.finfo(dtype).tiny, root * (1 + room) + np.finfo(dtype).tiny
        ends = np.clip(ends, 0, 1 if family == "beta" else np.inf)[::sign]
        below, above = getattr(plica, family + suffix)(*shapes, ends)
        assert ((below <= p * (1 + room)) & (above >= p * (1 - room))).all()


def test_huge_and_subnormal_arguments(device):
    def call(function, *values):
        return device.call(function, *(np.array([each], float) for each in values))[0]

    assert [call(plica.gammainc, 1e300, x) for x in (9e299, 1e300, 1.1e300)] == [
        0,
        pytest.approx(0.5),
        1,
    ]
    assert call(plica.log_gammaincc, 1e300, 2e300) == pytest.approx((math.log(2) - 1) * 1e300)
    assert call(plica.betainc, 2, 1e300, 1e-300) == pytest.approx(1 - 2 / math.e, 1e-14)
    assert call(plica.log_betainc, 2, 2.5, 5e-324) == pytest.approx(
        2 * math.log(5e-324) + math.log(4.375), 1e-15
    )
    assert call(plica.gammaincinv, 1e300, 0.3) == pytest.approx(1e300, 1e-15)


@pytest.mark.parametrize(
    ("name", "point", "right"),
    [
        ("gammainc", (1, 0), (0, 1)),
        ("gammainc", (0.5, 0), (0, math.inf)),
        ("gammaincc", (2, math.inf), (0, 0)),
        ("log_gammaincc", (1, 0), (0, -1)),
        ("betainc", (1, 3, 0), (0, 0, 3)),
        ("betaincc", (3, 1, 1), (0, 0, -3)),
        ("betaincinv", (1, 4, 0), (0, 0, 0.25)),
        ("gammaincinv", (0.9, 1e-300), (0, 1e-300 ** (1 / 9) * math.gamma(1.9) ** (10 / 9) / 0.9)),
        ("gammainc", (2, 1e-200), (0, 1e-200)),
    ],
)
def test_slopes_at_the_ends(device, name, point, right):
    got = device.gradients(name, np.array(point, float)[:, None], np.ones(1))
    np.testing.assert_allclose(np.ravel(got), right, 1e-11)


@pytest.mark.parametrize("name", NAMES)
def test_second_derivatives_in_a_shape_agree_in_every_mode(name):
    shape, *others = FUNCTIONS[name].example[0]

    def function(x):
        return getattr(plica, name)(x, *others)

    x, slope = torch.tensor(shape, dtype=torch.float64), torch.func.grad(function)
    right = (slope(x + 1e-5) - slope(x - 1e-5)) / 2e-5
    for outer, inner in itertools.product((torch.func.jacfwd, torch.func.jacrev), repeat=2):
        assert outer(inner(function))(x).item() == pytest.approx(right.item(), rel=1e-8)


@pytest.mark.parametrize(
    ("name", "ours"), [("igamma", plica.gammainc), ("igammac", plica.gammaincc)]
)
def test_the_drop_in(torch_device, name, ours):
    a = torch.rand(40, 1, device=torch_device) * 90
    x = (torch.rand(30, 40, device=torch_device) * 90).T.requires_grad_()
    function, right = getattr(torch, name), ours(a, x).detach()
    stock = function(a, x)
    assert not torch.equal(stock, right)
    with plica.torch.enabled():
        got, plain = function(a, x), x.detach()
        in_place = getattr(a.expand_as(x).clone(), name + "_")(plain)
        for each in (got, in_place, function(a, plain, out=a.new_empty(0))):
            assert torch.equal(each, right)
        assert got.stride() == stock.stride()
        assert function(a.double(), plain).dtype == torch.float64
        assert function(torch.tensor(2.0).double(), plain).dtype == torch.float32
        torch.testing.assert_close(*(torch.autograd.grad(each.sum(), x) for each in (got, stock)))
        with pytest.raises(RuntimeError, match="must match the size"):
            function(plain, plain.T)
