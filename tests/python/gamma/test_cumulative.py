"""The distributions' CDFs and quantiles, with their first and second derivatives."""

import itertools

import mpmath as mp
import numpy as np
import pytest
import torch
from scipy import stats

import laws
import plica
from devices import CPU
from plica._arrays import dispatch
from plica._catalogue import OPERATORS

FORMS = [{"upper": upper, "log": log} for log in (False, True) for upper in (False, True)]
COUNTS = [name for name, law in laws.ALL.items() if law.counts]
CONTINUOUS = [name for name in laws.ALL if name not in COUNTS]
DTYPES = [np.float32, np.float64]
inf, nan = np.inf, np.nan


def drawn(law, rng, count, dtype):
    """Outcomes from the middle and from both far tails, strictly inside the support."""
    parameters = law.draw(rng, count, dtype)
    chances = np.exp(-rng.exponential(np.where(rng.random(count) < 0.7, 1, 12))).astype(dtype)
    both = [law.function("quantile")(chances, *parameters, upper=each) for each in (False, True)]
    x = np.where(rng.random(count) < 0.5, *both)
    logs = [law.function("cdf")(x, *parameters, **form) for form in FORMS[2:]]
    kept = np.isfinite(logs).all(0) & (law.counts | (abs(x) > 1e-30))
    return [each[kept] for each in (x, *parameters)]


def exact(law, point, upper, log):
    tails = law.tails(*point)
    return (
        (mp.log(tails[upper]) if tails[upper] < 0.5 else mp.log1p(-tails[1 - upper]))
        if log
        else tails[upper]
    )


def slopes_of(function, point, skipped=()):
    value, found = function(point), []
    for i, x in enumerate(point):
        step = (abs(x) or 1) * mp.mpf(2) ** -90
        moves = i not in skipped and mp.isfinite(x)
        found.append(
            (function([*point[:i], x + step, *point[i + 1 :]]) - value) / step if moves else 0
        )
    return value, found


def gradients(device, name, arrays, upper, log):
    def by(i, grad, *inputs):
        operator = OPERATORS[f"_{name}_gradients"]
        given = operator.arguments(inputs=inputs, tail=upper + 2 * log, grad=grad, wanted=1 << i)
        return dispatch.apply(operator.name, given, None)[i]

    return [device.call(by, i, np.ones_like(arrays[0]), *arrays) for i in range(len(arrays))]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", laws.ALL)
@mp.workdps(50)
def test_cdfs_and_their_gradients(device, name, dtype, rng):
    law, limits = laws.ALL[name], np.finfo(dtype)
    for form in FORMS:
        arrays = drawn(law, rng, 10, dtype)
        found = device.call(law.function("cdf"), *arrays, **form)
        slopes = gradients(device, name, arrays, **form)
        for i, point in enumerate(zip(*arrays, strict=True)):
            point = [mp.mpf(float(each)) for each in point]
            value, right = slopes_of(
                lambda at, form=form: exact(law, at, **form), point, [0] * law.counts
            )
            moves = [abs(x * each) if each else 0 for x, each in zip(point, right, strict=True)]
            size, growth = max(abs(value), *moves), 8 * abs(mp.log(abs(value)))
            ulps = 2 if dtype == np.float32 else 32 * (1 + form["log"]) + growth
            assert abs(found[i] - value) <= ulps * limits.eps * size + limits.tiny, (point, form)
            for j, x in enumerate(point):
                # By theta and df, two terms of about the result's size cancel.
                slack = abs(right[j]) + (1e-3 * size / abs(x) if x else 0)
                error = abs(slopes[j][i] - right[j]) - limits.tiny
                assert error <= (1e-5 if dtype == np.float32 else 1e-11) * slack, (point, form, j)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", CONTINUOUS)
@mp.workdps(50)
def test_quantiles_and_their_gradients(device, name, dtype, rng):
    """The exact CDF at the quantile says how far off that is."""
    law, limits = laws.ALL[name], np.finfo(dtype)
    for form in FORMS:
        x, *parameters = drawn(law, rng, 12, dtype)
        p = law.function("cdf")(x, *parameters, **form)
        kept = (abs(p) > 1e-30) & (p < 0.999) & (name != "beta_cdf" or x < 0.999)
        arrays = [each[kept] for each in (p, *parameters)]
        found = device.call(law.function("quantile"), *arrays, **form)
        slopes = gradients(device, law.entry("quantile"), arrays, **form)
        for i, given in enumerate(zip(*arrays, strict=True)):
            p, *rest = [mp.mpf(float(each)) for each in given]
            point = [mp.mpf(float(found[i])), *rest]
            value, (density, *others) = slopes_of(
                lambda at, form=form: exact(law, at, **form), point
            )
            right = [1 / density, *(-each / density for each in others)]
            size = max(
                abs(point[0]), *(abs(x * each) for x, each in zip((p, *rest), right, strict=True))
            )
            ulps = 2 if dtype == np.float32 else 32 + 8 * abs(mp.log(abs(p)))
            assert abs((value - p) / density) <= ulps * limits.eps * size, (given, form)
            for j, x in enumerate((p, *rest)):
                slack = abs(right[j]) + 1e-3 * size / abs(x)
                assert abs(slopes[j][i] - right[j]) <= limits.eps**0.5 * slack, (given, form, j)


@pytest.mark.parametrize("dtype", [np.float16, *DTYPES])
@pytest.mark.parametrize("name", COUNTS)
def test_a_counts_quantile_is_the_least_that_reaches(device, name, dtype, rng):
    law = laws.ALL[name]
    cdf, quantile = (law.function(kind) for kind in ("cdf", "quantile"))
    for form in FORMS:
        k, *parameters = drawn(law, rng, 1000 if device.has_float64 else 60, dtype)
        below, p, above = (device.call(cdf, k + step, *parameters, **form) for step in (-1, 0, 1))
        # Metal flushes subnormals, and a double's error is more than its last bit.
        least = 2.0**-45 * np.minimum(abs(p), abs(1 - p)) + 1e-37
        tells = (abs(p - below) > least) & (abs(above - p) > least) & (abs(p) > 1e-37) & (p < 1)
        assert tells.mean() > 0.4
        np.testing.assert_array_equal(
            device.call(quantile, p, *parameters, **form)[tells], k[tells]
        )


def test_counts_agree_with_scipy_at_any_size(rng):
    p, size = rng.random(3000), laws.sized(1e-3, 1e9)
    mu, theta, n = size(rng, 3000), laws.sized(1e-3, 1e4)(rng, 3000), np.ceil(size(rng, 3000))
    for name, parameters in ("poisson", (mu,)), ("binomial", (n, p[::-1])), ("nb", (mu, theta)):
        cdf, k = getattr(plica, f"{name}_cdf"), getattr(plica, f"{name}_quantile")(p, *parameters)
        assert ((cdf(k - 1, *parameters) < p) & (cdf(k, *parameters) > p - 1e-14)).all()
    np.testing.assert_array_equal(
        plica.binomial_quantile(p, n, p[::-1]), stats.binom.ppf(p, n, p[::-1])
    )
    odd = np.arange(1, 2001, 2)
    np.testing.assert_array_equal(plica.binomial_quantile(0.5, odd, 0.5), odd // 2)
    np.testing.assert_array_equal(plica.binomial_quantile(0.5, np.float32(odd), 0.5), odd // 2)


@pytest.mark.parametrize(
    ("name", "arguments", "keywords", "right"),
    [
        ("poisson_quantile", (0.9, 4), {}, 7),
        ("binomial_quantile", (0.9, 20, 0.3), {}, 9),
        ("nb_quantile", (0.9, 7.5, 5), {}, 13),
        ("student_t_quantile", (1e-158, 1), {}, -3.1830989e157),
        ("student_t_quantile", (np.float32(0.001), 0.125), {}, -7.2386e20),
        ("student_t_cdf", (np.float32(-1e20), 0.125), {}, 0.0012807),
        ("beta_quantile", (-2000, 5000, 45001), {"log": True}, 0.0362357),
        ("student_t_cdf", (-1e300, 1), {}, 3.1830989e-301),
        ("student_t_cdf", (-1e4, inf), {"log": True}, stats.norm.logcdf(-1e4)),
        ("student_t_quantile", (stats.norm.logcdf(-1e4), inf), {"log": True}, -1e4),
        ("student_t_cdf", (-1e100, inf), {"log": True}, -5e199),
        ("student_t_cdf", (-1e100, 1e200), {"log": True}, -5e199 * np.log(2)),
        ("student_t_quantile", (-5e39, inf), {"log": True}, -1e20),
        ("gamma_quantile", (-1.1e33, 1e6), {"log": True, "upper": True}, 1.1e33),
        ("student_t_quantile", (0.5 + 2**-53, 1), {}, np.pi * 2**-53),
        ("gamma_cdf", (1e-200, 2, 1e-200), {"log": True}, -800 * np.log(10) - np.log(2)),
        ("gamma_quantile", (-1e300, 3), {"log": True, "upper": True}, 1e300),
        ("gamma_quantile", (-1000, 1, 1e-200), {"log": True}, np.exp(-1000 + 200 * np.log(10))),
        ("poisson_cdf", (1,), {"log_rate": -1e4, "log": True, "upper": True}, -2e4 - np.log(2)),
        ("binomial_cdf", (0, 3), {"logits": 1e4, "log": True}, -3e4),
        ("binomial_cdf", (0, 1e15, 1e-20), {"upper": True}, 1e-5),
        ("nb_cdf", (3, 2, inf), {}, stats.poisson.cdf(3, 2)),
        ("nb_cdf", (0, 1e-20, 1), {"upper": True}, 1e-20),
        ("nb_cdf", (0, 1e300, 1e-300), {"upper": True}, 600e-300 * np.log(10)),
        ("poisson_quantile", (-1e6, 2), {"log": True, "upper": True}, 101663),
        ("poisson_quantile", (0.9, 1e200), {}, 1e200),
    ],
)
def test_known_values(name, arguments, keywords, right):
    assert getattr(plica, name)(*arguments, **keywords) == pytest.approx(right, rel=5e-5, abs=0)


@pytest.mark.parametrize(
    ("name", "parameters", "least", "most"),
    [
        ("gamma", (2, 3), 0, inf),
        ("beta", (0.5, 3), 0, 1),
        ("student_t", (3,), -inf, inf),
        ("poisson", (4,), 0, inf),
        ("binomial", (9, 0.25), 0, 9),
        ("nb", (4, 2, 1), 0, inf),
    ],
)
def test_the_ends(device, name, parameters, least, most):
    def call(kind, values, *own, **form):
        function = getattr(plica, f"{name}_{kind}")
        return device.call(function, np.float32(values), *(own or parameters), **form)

    same, ends = np.testing.assert_array_equal, [least, most, nan, nan, nan]
    same(call("quantile", [0, 1, -0.5, 1.5, nan]), ends)
    same(call("quantile", [1, 0, -0.5, 1.5, nan], upper=True), ends)
    same(call("quantile", [-inf, 0, 0.5, inf, nan], log=True), ends)
    outcomes = [-inf, least - 1, most, inf, nan]
    same(call("cdf", outcomes), [0, 0, 1, 1, nan])
    same(call("cdf", outcomes, upper=True, log=True), [0, 0, -inf, -inf, nan])
    for kind in ("cdf", "quantile"):
        assert np.isnan(call(kind, [0, 0.5, 1], -1, *parameters[1:])).all()


@pytest.mark.parametrize("name", laws.ALL)
def test_extreme_arguments_give_chances_and_gradients(name):
    law, sizes = laws.ALL[name], [1e-140, 1e-9, 0.5, 1, 7, 1e12, 1e60]
    signed = [-inf, -1e4, -30, 0, 30, 1e4, inf]
    own = {
        "p": [0, 1e-300, 0.5, 1],
        "mu": [0, *sizes, inf],
        "loc": [0.0],
        "zi_logits": [-inf, 0, 50],
    }
    axes = [own.get(key, signed if key.startswith("log") else sizes) for key in law.parameters]
    x, *parameters = (each.ravel() for each in np.meshgrid([0, *sizes], *axes))
    cdf, quantile = law.function("cdf"), law.function("quantile")
    lower, upper = (cdf(x, *parameters, **form) for form in FORMS[:2])
    np.testing.assert_allclose(lower + upper, 1, rtol=1e-13)
    for form in FORMS:
        value = cdf(x, *parameters, **form)
        np.testing.assert_allclose(
            np.exp(value) if form["log"] else value, (lower, upper)[form["upper"]], 1e-11, 1e-300
        )
        slopes = np.array(gradients(CPU, name, [x, *parameters], **form))
        bad = np.isnan(slopes).any(0) & np.isfinite(value)
        assert not bad.any(), (form, [each[bad][:3] for each in (x, *parameters)])
    for form, p in itertools.product(FORMS[2:], (-1e5, -40, -0.7, -1e-30)):
        bad = np.isnan(quantile(p, *parameters, **form))
        assert not bad.any(), (form, p, [each[bad][:3] for each in parameters])


@pytest.mark.parametrize("huge", [4e307, 1e308, np.finfo(float).max])
def test_the_greatest_doubles(device, huge):
    if not device.has_float64:
        pytest.skip("needs float64")
    x, small = np.full(200, huge), np.geomspace(0.1, 400, 200)
    assert (device.call(plica.nb_cdf, x, small, small[::-1]) == 1).all()
    assert (device.call(plica.binomial_cdf, small, x, 0.3) == 0).all()
    assert (device.call(plica.beta_cdf, small / 401, small[::-1], x) == 1).all()
    assert (device.call(plica.nb_quantile, 0.999, x, small / 400) > huge).all()


def test_a_censored_likelihood_is_one_call(device, rng):
    x, is_censored = rng.gamma(2, size=(30, 7)).astype(np.float32), rng.random((30, 7)) < 0.4
    total = device.call(
        plica.gamma_cdf, x, 2.5, 3, upper=True, log=True, where=is_censored, sum_over=0
    )
    right = (stats.gamma.logsf(x.astype(float), 2.5, scale=1 / 3) * is_censored).sum(0)
    np.testing.assert_allclose(total, right, rtol=1e-6)


def hessians(function, arrays, device):
    """Of each element, by two backward passes."""
    leaves = [torch.tensor(each, device=device, requires_grad=True) for each in arrays]
    first = torch.autograd.grad(function(*leaves).sum(), leaves, create_graph=True)
    rows = [torch.autograd.grad(each.sum(), leaves, retain_graph=True) for each in first]
    return np.array([[each.cpu().numpy() for each in row] for row in rows])


def assert_curvature(found, right, point, dtype):
    """Each entry times its two arguments, against the largest."""
    units = np.outer(*[[abs(float(x)) if np.isfinite(float(x)) else 0 for x in point]] * 2)
    right = np.array(right, float)
    tolerance = 1e-4 if dtype == np.float32 else 1e-8
    slack = (abs(right) + 1e-4 * (abs(right) * units).max() / np.maximum(units, 1e-300)) * tolerance
    assert (abs(found - right) <= slack + np.finfo(dtype).tiny).all(), (point, found, right)


def exact_hessian(function, point, skipped=()):
    def row(i):
        step = (abs(point[i]) or 1) * mp.mpf(2) ** -70
        if i in skipped or not mp.isfinite(step):
            return [0] * len(point)
        moved = slopes_of(function, [*point[:i], point[i] + step, *point[i + 1 :]], skipped)[1]
        return [(a - b) / step for a, b in zip(moved, here, strict=True)]

    here = slopes_of(function, point, skipped)[1]
    return here, [row(i) for i in range(len(point))]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", laws.ALL)
@mp.workdps(80)
def test_second_derivatives(torch_device, name, dtype, rng):
    law = laws.ALL[name]
    for form in FORMS[0], FORMS[3]:
        arrays = drawn(law, rng, 4, dtype)
        cdf = law.function("cdf")
        found = hessians(lambda *own, form=form, cdf=cdf: cdf(*own, **form), arrays, torch_device)
        for i, point in enumerate(zip(*arrays, strict=True)):
            point = [mp.mpf(float(each)) for each in point]
            right = exact_hessian(
                lambda at, form=form: exact(law, at, **form), point, [0] * law.counts
            )
            assert_curvature(found[..., i], right[1], point, dtype)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_quantiles_second_derivatives_undo_the_cdfs(torch_device, name, rng):
    """The round trip is its first argument, whatever the others are."""
    law = laws.ALL[name]
    arrays = [rng.uniform(0.02, 0.98, 60), *(rng.uniform(0.4, 30, 60) for _ in law.parameters)]
    arrays[0][:3] = 0.5
    for form in FORMS:
        cdf, quantile = law.function("cdf"), law.function("quantile")

        def round_trip(p, *rest, form=form, cdf=cdf, quantile=quantile):
            return cdf(quantile(p, *rest, **form), *rest, **form)

        given = [np.log(arrays[0]) if form["log"] else arrays[0], *arrays[1:]]
        assert abs(hessians(round_trip, given, torch_device)).max() < 1e-8


def test_derivatives_of_any_order_by_a_gammas_outcome_and_rate():
    def third(function, i):
        leaves = [
            torch.tensor(each, dtype=torch.float64, requires_grad=True) for each in (0.7, 2.0)
        ]
        value = function(*leaves)
        for _ in range(3):
            (value,) = torch.autograd.grad(value, leaves[i], create_graph=True)
        return value.item()

    for i in range(2):
        right = third(lambda x, rate: torch.igammac(x.new_tensor(2.5), x * rate), i)
        assert third(lambda x, rate: plica.gamma_cdf(x, 2.5, rate, upper=True), i) == pytest.approx(
            right
        )
    with pytest.raises(NotImplementedError, match="third derivatives"):
        third(lambda x, rate: plica.gamma_cdf(1, x, rate), 0)
