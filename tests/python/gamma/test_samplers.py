"""The samplers' distributions, gradients and ends, on every back end."""

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import draws
import plica
from devices import CPU, Cuda
from plica._arrays import dispatch
from plica._catalogue import OPERATORS, SAMPLERS

COUNT = 2**17


def run(name, *inputs, out=None, **fields):
    fields = {"inputs": inputs, "shape": [], "seed": 3} | fields
    return dispatch.apply(name, OPERATORS[name].arguments(**fields), out)


def slopes(device, name, *inputs, grad=None, **fields):
    def by(i, grad, *arrays):
        return run(f"_{name}_gradients", *arrays, grad=grad, wanted=1 << i, **fields)[i]

    grad = np.ones((), inputs[0].dtype) if grad is None else grad
    return [device.call(by, i, grad, *inputs) for i in range(len(inputs))]


def varied(name, rng, shape, dtype=np.float32):
    """Parameters around the example's, of which a few need the second tier."""
    found = []
    for own, centre in zip(OPERATORS[name].names, SAMPLERS[name].example[0], strict=False):
        if own == "n":
            found.append(rng.integers(0, 60, (shape[0], 1)).astype(dtype))
        else:
            factors = np.exp(rng.uniform(-3, 1, shape)) * np.where(
                rng.random(shape) < 0.02, 1e-14, 1
            )
            found.append((factors * (centre or 1)).astype(dtype))
    return found


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("case", draws.CASES, ids=str)
def test_draws_follow_the_cdf(device, case, dtype):
    count = COUNT if device.has_float64 else COUNT // 16
    found = draws.uniforms_of(case, case.draw(device, count, dtype, 11), 0)
    assert min(draws.Tally(count).add(found).p_values()) > draws.LEAST_P


@pytest.mark.parametrize("name", ["gamma-30", "beta-1-1", "poisson-100", "nb-40-3"])
def test_a_planted_bias_is_caught(name):
    case = next(each for each in draws.CASES if str(each) == name)
    scale = 1.01 if case.name in ("gamma", "poisson") else 1.05
    found = draws.uniforms_of(case, case.draw(CPU, COUNT, np.float32, 11, scale), 0)
    assert draws.Tally(COUNT).add(found).p_values()[0] < draws.LEAST_P


def test_cut_tails_and_repeated_neighbours_are_caught(rng):
    cut = rng.uniform(3e-4, 1, COUNT * 4)
    assert draws.Tally(cut.size).add(cut).p_values()[0] < draws.LEAST_P
    repeated = rng.random(COUNT)
    repeated[1::32] = repeated[::32]
    assert draws.Tally(COUNT).add(repeated).p_values()[1] < draws.LEAST_P


@pytest.mark.parametrize("axis", [0, 1])
def test_the_marginals_of_a_row(device, axis):
    count, alpha = 2**13, np.float32([0.25, 3, *[0.5] * 40])
    shape, alpha = ((count, 42), alpha) if axis else ((42, count), alpha[:, None])
    given = {"axis": axis, "shape": shape, "rng": 5}
    shares = device.call(plica.dirichlet_sample, alpha, **given)
    logs = device.call(plica.dirichlet_sample, alpha, log=True, **given)
    counts = device.call(plica.dirichlet_multinomial_sample, 50, alpha, **given)
    np.testing.assert_allclose(np.exp(logs), shares, rtol=1e-5, atol=1e-37)
    np.testing.assert_allclose(shares.sum(axis, np.float64), 1, rtol=3e-7)
    assert (counts.sum(axis) == 50).all()
    for i in (0, 1, 41):
        own = float(alpha.flat[i]), float(alpha.sum() - alpha.flat[i])
        for found, law, parameters in (
            (shares, stats.beta, own),
            (counts, draws.beta_binomial, (50, *own)),
        ):
            uniforms = draws.uniforms_of(draws.Case("", parameters, law), found.take(i, axis), 0)
            assert min(draws.Tally(count).add(uniforms).p_values()) > draws.LEAST_P


def test_where_the_frameworks_go_wrong(device):
    tiny = np.float32(0.001)
    middle = np.abs(device.call(plica.beta_sample, np.array(tiny), tiny, shape=2**18, rng=1) - 0.5)
    assert 60 < (middle < 0.1).sum() < 155  # 106 belong there
    alpha = np.full((2000, 10), 1e-4, np.float32)
    shares = device.call(plica.dirichlet_sample, alpha, rng=1)
    np.testing.assert_allclose(shares.sum(-1), 1, rtol=2e-7)
    weights = np.arange(10, dtype=np.float32)
    assert np.isfinite(slopes(device, "dirichlet_sample", alpha, grad=weights)[0]).all()
    assert np.isfinite(device.call(plica.dirichlet_sample, alpha / 100, log=True, rng=1)).all()


def test_large_rates_keep_their_skew_and_variance():
    counts = plica.poisson_sample(np.float32(1e4), shape=2**23, rng=1)
    assert stats.skew(counts) == pytest.approx(0.01, abs=0.003)
    for dtype in (np.float64, np.int64):
        counts = plica.poisson_sample(1e14, shape=2**18, rng=1, dtype=dtype)
        assert (counts - 1e14).var() == pytest.approx(1e14, rel=0.012)


def test_a_uniform_has_more_than_24_bits():
    """The least of the logarithms at a shape of 1e-6 is that of the least uniform, times 1e6."""
    least = np.sort(plica.gamma_sample(np.float32(1e-6), log=True, shape=2**22, rng=2))[:64]
    steps = np.exp(least.astype(np.float64) * 1e-6) * 2**24
    assert np.abs(steps - steps.round()).mean() > 0.15


def true_log_slope(a, log_x):
    """Of log x, at a fixed chance."""
    with mpmath.workdps(50):
        a, x = mpmath.mpf(a), mpmath.exp(log_x)
        ends, sign = ((0, x), -1) if x < a else ((x, mpmath.inf), 1)
        change = mpmath.diff(lambda s: mpmath.gammainc(s, *ends, regularized=True), a, h=a * 1e-15)
        return float(sign * change / mpmath.exp(a * log_x - x - mpmath.loggamma(a)))


def test_the_reference_for_gradients():
    assert 4 * true_log_slope(8.5, np.log(4)) == pytest.approx(0.682989, abs=1e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-11)])
def test_a_gammas_gradient_is_the_implicit_one(device, dtype, tolerance, rng):
    a = np.exp(rng.uniform(np.log(0.02), np.log(200), 20000)).astype(dtype)
    a[:40] = np.geomspace(1e-6, 3e3, 40)
    logs = device.call(lambda a: run("log_gamma_sample", a, 1.0), a)
    found = slopes(device, "log_gamma_sample", a, np.ones((), dtype))[0]
    rarity = np.abs(special.gammainc(a, np.exp(logs.astype(float))) - 0.5) * (a > 0.3)
    for i in [*range(120), *np.argsort(rarity)[-40:]]:
        assert found[i] == pytest.approx(true_log_slope(float(a[i]), float(logs[i])), rel=tolerance)


@pytest.mark.parametrize("a", [1e5, 1e12])
def test_the_gradient_at_large_shapes(a):
    """There x = a + z sqrt(a) + (z^2 - 1) / 3 + O(1 / sqrt(a))."""
    shapes = np.full(50, a)
    x = run("gamma_sample", shapes, 1.0)
    z = stats.norm.ppf(plica.gammainc(shapes, x))
    found = slopes(CPU, "gamma_sample", shapes, np.ones(()))[0]
    np.testing.assert_allclose(found, 1 + z / 2 / np.sqrt(a), rtol=max(a**-1.5, 1e-14))


@pytest.mark.parametrize(
    ("name", "parameters", "power", "expected"),
    [
        ("gamma_sample", (0.5, 2), 1, (0.5, -0.125)),
        ("log_gamma_sample", (0.5, 2), 1, (np.pi**2 / 2, -0.5)),
        ("beta_sample", (0.5, 1.5), 1, (0.375, -0.125)),
        ("student_t_sample", (12, 1, 2), 2, (-0.08, 2, 4.8)),
    ],
)
def test_gradients_are_unbiased(device, name, parameters, power, expected):
    """`expected` are the derivatives of a moment."""
    inputs = [np.full(2**15, each, np.float32) for each in parameters]
    x = device.call(lambda *arrays: run(name, *arrays), *inputs)
    found = slopes(device, name, *inputs, grad=power * x ** (power - 1))
    for each, mean in zip(found, expected, strict=True):
        assert abs(each.mean(dtype=float) - mean) <= 4.5 * each.std() / 2**7.5 + 1e-7


@pytest.mark.parametrize("name", ["dirichlet_sample", "log_dirichlet_sample"])
def test_a_dirichlets_gradients_are_those_through_its_gammas(device, name, rng):
    alpha = np.exp(rng.uniform(-3, 3, (7, 1100))).astype(np.float32)
    grad = rng.normal(size=alpha.shape).astype(np.float32)
    wide = alpha.astype(float)
    shares = special.softmax(run("log_gamma_sample", wide, 1.0), -1)
    by_log = grad if name.startswith("log") else grad * shares
    by_log = by_log - shares * by_log.sum(-1, keepdims=True)
    expected = by_log * slopes(CPU, "log_gamma_sample", wide, np.ones(()))[0]
    found = slopes(device, name, alpha, grad=grad)[0]
    assert np.isclose(found, expected, rtol=2e-4, atol=1e-7).mean() > 0.999


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_draw_depends_only_on_seed_index_and_parameters(device, name, rng):
    inputs = varied(name, rng, (40, 131))
    expected = run(name, *inputs, dtype="float32")
    assert not np.isnan(expected).any()

    def draw(*arrays, **fields):
        return device.call(lambda *own: run(name, *own, dtype="float32", **fields), *arrays)

    found = draw(*inputs)
    if device.name in ("cpu", "cuda"):
        np.testing.assert_array_equal(found, expected)
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-37)
    np.testing.assert_array_equal(draw(*map(np.asfortranarray, inputs)), found)
    np.testing.assert_array_equal(draw(*(each[:9] for each in inputs)), found[:9])
    assert (draw(*inputs, seed=4) != found).mean() > 0.1


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", SAMPLERS)
def test_a_job_that_fills_the_card_gives_the_cpus_draws(name, dtype, rng):
    inputs = varied(name, rng, (2**15 + 1, 37), dtype)
    found = Cuda().call(lambda *own: run(name, *own, dtype=dtype), *inputs)
    np.testing.assert_array_equal(found, run(name, *inputs, dtype=dtype))


@pytest.mark.usefixtures("gpu")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("length", [1, 2, 33, 1025, 5000, 15_000, 70_000])
@pytest.mark.parametrize("axis", [0, 1])
def test_rows_that_fit_in_a_block_or_do_not(axis, length, dtype, rng):
    shape = (length, 300_000 // length)[:: 1 - 2 * axis]
    alpha, grad = np.exp(rng.uniform(-5, 3, (2, *shape))).astype(dtype)
    found = Cuda().call(plica.dirichlet_sample, alpha, axis, rng=1)
    np.testing.assert_array_equal(found, plica.dirichlet_sample(alpha, axis, rng=1))
    found, right = (
        slopes(each, "dirichlet_sample", alpha, grad=grad, axis=axis) for each in (Cuda(), CPU)
    )
    np.testing.assert_allclose(found, right, rtol=2e-5, atol=1e-35)


@pytest.mark.parametrize("name", SAMPLERS)
def test_threads_and_the_output_change_nothing(name, rng):
    inputs, before = varied(name, rng, (700, 131), np.float64), plica.get_num_threads()
    plica.set_num_threads(1)
    expected = run(name, *inputs)
    plica.set_num_threads(3)
    try:
        out = np.zeros((131, 1400), expected.dtype).T[::-2]
        np.testing.assert_array_equal(run(name, *inputs, out=out), expected)
    finally:
        plica.set_num_threads(before)


EDGES = [0, -0.0, -1, 1e-45, 1e-30, 0.5, 1, 3, 2.5, 1e10, 3e38, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("name", [name for name, each in SAMPLERS.items() if not each.has_axis])
def test_draws_are_nan_exactly_outside_the_domain(device, name):
    edges = [each for each in EDGES if device.has_float64 or each != 1e-45]  # Metal may flush it
    grids = np.meshgrid(*[np.float32(edges)] * OPERATORS[name].arity)
    inputs = [each.ravel() for each in grids]
    found = device.call(lambda *own: run(name, *own, dtype="float32"), *inputs)
    density = name.removeprefix("log_").replace("sample", "log_prob").replace("nb_", "zinb_")
    outcome = 0.0 if SAMPLERS[name].counts else 0.5
    is_valid = ~np.isnan(dispatch.apply(density, (outcome, *inputs, -1), None))
    if OPERATORS[name].names[0] == "n":
        is_valid &= inputs[0] == np.floor(inputs[0])
    is_finite = np.isfinite(inputs).all(0)
    np.testing.assert_array_equal(np.isnan(found)[is_finite], ~is_valid[is_finite])
    assert np.isnan(found[~is_valid]).all()


def test_an_integer_is_minus_one_where_it_cannot_hold_the_draw(device):
    rates = np.float32([-1, np.nan, np.inf, 1e30, 1e3, 0])
    found = device.call(plica.poisson_sample, rates, dtype=np.int8)
    assert found.tolist() == [-1, -1, -1, -1, -1, 0]
    found = device.call(plica.poisson_sample, np.float32([2**52, 2**54]), dtype=np.int64)
    assert (found[0] > 2**51, found[1]) == (True, -1)
    alpha = np.float32([[1, -1], [1, 1], [1, 1], [1, np.inf]])
    found = device.call(plica.dirichlet_multinomial_sample, np.float32([3, 2.5, -1, 3]), alpha)
    assert (found == -1).all()
    assert np.isnan(device.call(plica.dirichlet_sample, alpha)[[0, 3]]).all()


def test_alternatives_give_the_same_draws():
    given = {"rng": 1, "shape": 999}
    same = np.testing.assert_array_equal
    same(plica.poisson_sample(log_rate=np.log(30), **given), plica.poisson_sample(30, **given))
    same(
        plica.binomial_sample(70, logits=np.log(3), **given),
        plica.binomial_sample(70, 0.75, **given),
    )
    expected = plica.nb_sample(6, 2, **given)
    same(plica.nb_sample(log_mu=np.log(6), theta=2, **given), expected)
    same(plica.nb_sample(logits=np.log(3), theta=2, **given), expected)


def test_shapes_and_dtypes():
    assert type(plica.gamma_sample(2)) is np.float64
    assert plica.gamma_sample(np.float16([2]), shape=(3, 1)).dtype == np.float16
    assert plica.poisson_sample(np.float32([[2], [3]]), shape=(2, 0)).shape == (2, 0)
    assert plica.binomial_sample([3], 0.5).dtype == np.int64
    assert len(set(plica.beta_sample(1, 1, out=np.empty(9, np.float32)))) == 9
    n = np.arange(6).reshape(2, 3)
    for axis, alpha in (0, np.ones((4, 1, 1))), (1, np.ones((4, 1))), (-1, np.ones(4)):
        np.testing.assert_array_equal(
            plica.dirichlet_multinomial_sample(n, alpha, axis).sum(axis), n
        )


def test_generators_advance_and_no_seed_is_fresh():
    first, second = (np.random.default_rng(1) for _ in range(2))
    found = [plica.gamma_sample(2, rng=each) for each in (first, first, second, None, None)]
    assert found[0] == found[2]
    assert len(set(found)) == 4
    assert plica.gamma_sample(2, rng=2**64 - 1) == plica.gamma_sample(2, rng=np.uint64(2**64 - 1))


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"shape": 2}, ValueError, "concentration has shape"),
        ({"shape": (-1, 3)}, ValueError, "expected"),
        ({"rng": -1}, ValueError, "rng is -1"),
        ({"rng": 0.5}, TypeError, "rng is a float"),
        ({"dtype": np.int64}, TypeError, "dtype is int64"),
        ({"out": np.zeros(3, np.int32)}, TypeError, "out has dtype int32"),
    ],
)
def test_refusals(keywords, error, message):
    with pytest.raises(error, match=message):
        plica.gamma_sample(np.ones(3), **keywords)


def test_labels_are_kept_and_chunks_draw_as_the_whole(rng):
    import dask.array
    import pandas as pd
    import xarray as xr

    a = rng.uniform(1, 3, (6, 5))
    expected, lazy = plica.beta_sample(a, a[0], rng=1), dask.array.from_array(a, (4, 2))
    np.testing.assert_array_equal(plica.beta_sample(lazy, a[0], rng=1).compute(), expected)
    frame = pd.DataFrame(a, columns=list("vwxyz"))
    found = plica.beta_sample(frame, frame.iloc[0][::-1], rng=1)
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected, columns=frame.columns))
    found = plica.beta_sample(
        xr.DataArray(lazy, dims=("i", "j")), xr.DataArray(a[0], dims="j"), rng=1
    )
    assert found.dims == ("i", "j")
    assert found.chunks
    np.testing.assert_array_equal(found, expected)
    for axis, n in (0, np.arange(5)), (1, np.arange(6)):
        lazily, whole = (plica.dirichlet_multinomial_sample(n, x, axis, rng=1) for x in (lazy, a))
        np.testing.assert_array_equal(lazily.compute(), whole)
