"""Arrays as users hold them, in pairs, give what clean ones give, or a refusal that says why."""

import itertools
import warnings
from functools import partial

import dask.array as da
import jax
import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from hypothesis import given
from scipy import sparse
from torch.testing import assert_close

import plica
from arrays import assert_same_bits, seeds

CELLS, GENES = list("srq"), list("cab")  # square, so that a wrong pairing has the right shape


def frame(x, rng=None):
    held = pd.DataFrame(x, CELLS, GENES)
    return held if rng is None else held.iloc[np.roll(range(3), rng.integers(1, 3)), ::-1]


def named(x, rng=None):
    return xr.DataArray(frame(x, rng), dims=("cell", "gene"))


def untidy_rows(x, rng):
    """Each count in two parts, in no order."""
    rows, columns = np.tile(np.nonzero(x), 2)
    values = np.concatenate([x[x != 0] // 2, x[x != 0] - x[x != 0] // 2])
    order = np.lexsort([rng.random(len(rows)), rows])
    return values[order], columns[order], np.searchsorted(rows[order], range(len(x) + 1))


def big_endian(x):
    matrix = sparse.csr_array(x)
    for part in ("data", "indices", "indptr"):
        own = getattr(matrix, part)
        setattr(matrix, part, own.astype(own.dtype.newbyteorder(">")))
    return matrix


# They keep the order of the rows and the columns.
IN_ORDER = {
    "numpy": lambda x, _: x,
    "frame": lambda x, _: frame(x),
    "nullable frame": lambda x, _: frame(x).astype("Float64"),
    "xarray": lambda x, _: named(x),
    "xarray without labels": lambda x, _: xr.DataArray(x, dims=("cell", "gene")),
    "lazy xarray": lambda x, _: named(x).chunk(2),
    "dask": lambda x, _: da.from_array(x, 2),
    "masked": lambda x, _: np.ma.array(x, mask=False),
}
SPARSE = {
    "csr": lambda x, _: sparse.csr_array(x),
    "untidy csr": lambda x, rng: sparse.csr_array(untidy_rows(x, rng), x.shape),
    "big-endian csr": lambda x, _: big_endian(x),
}
SHUFFLED = {"shuffled frame": frame, "shuffled xarray": named}
KINDS = IN_ORDER | SPARSE | SHUFFLED
SECONDS = [*IN_ORDER, *SHUFFLED]
HAVE_LABELS = ("frame", "nullable frame", "xarray", "lazy xarray", *SHUFFLED)


def in_order(result):
    if isinstance(result, xr.DataArray) and result.coords:
        result = result.to_pandas()
    if isinstance(result, pd.DataFrame):
        return result.loc[CELLS, GENES].to_numpy(float)
    return np.asarray(result)


def sample(rng):
    return rng.integers(0, 5, (3, 3)).astype(float), rng.uniform(0.5, 4, (3, 3))


@pytest.mark.parametrize("second", SECONDS)
@pytest.mark.parametrize("first", [*IN_ORDER, *SPARSE])
def test_pairs(first, second):
    rng = np.random.default_rng(list(map(ord, first + second)))
    if second in SHUFFLED and first not in HAVE_LABELS:
        second = second.split()[1]  # it would pair by position
    for sum_over, has_mask in itertools.product((None, "all", 0), (False, True)):
        (x, rate), where = sample(rng), rng.random((3, 3)) < 0.7 if has_mask else None
        held = KINDS[first](x, rng), KINDS[second](rate, rng)
        expected = plica.poisson_log_prob(x, rate, sum_over=sum_over, where=where)
        call = partial(plica.poisson_log_prob, *held, sum_over=sum_over, where=where)
        keeps_labels = sum_over is None and ("frame" in first) == ("frame" in second)
        if second in SHUFFLED and (has_mask or not (keeps_labels or sum_over == "all")):
            with pytest.raises(ValueError, match="has none"):
                call()
        elif first in SPARSE and second == "masked" and sum_over is None:
            with pytest.raises(TypeError, match="masked array"):
                call()
        else:
            np.testing.assert_allclose(in_order(call()), expected, 1e-14)


@pytest.mark.parametrize("second", [*SHUFFLED])
@pytest.mark.parametrize("first", ["frame", "xarray", "shuffled frame", "shuffled xarray"])
@given(seeds)
def test_dirichlet_functions_follow_labels(first, second, rng):
    a, b = rng.uniform(1, 5, (2, 3, 3))
    held = KINDS[first](a, rng), KINDS[second](b, rng)
    got = plica.dirichlet_kl(*held, sum_over="all")
    assert got == pytest.approx(plica.dirichlet_kl(a, b, sum_over="all"), 1e-13)


def test_labels_along_a_dirichlet_s_axis():
    s, rows = pd.Series([1.0, 2, 3], GENES), frame(np.arange(1.0, 10).reshape(3, 3))
    assert plica.dirichlet_kl(s, s[::-1]) == 0
    assert_same_bits(plica.dirichlet_kl(rows, s[::-1]), plica.dirichlet_kl(rows.values, s.values))
    kept = pd.Series([True, False, False], CELLS)[::-1]
    assert plica.dirichlet_kl(rows, s, where=kept, sum_over=0) == 0
    kept = xr.DataArray(kept, dims="cell")
    assert plica.dirichlet_kl(named(rows.values), s, where=kept, sum_over=0) == 0
    with pytest.raises(ValueError, match="b has other labels than a"):
        plica.dirichlet_kl(s, s.rename({"a": "z"}))
    with pytest.raises(ValueError, match="the result has none"):
        plica.dirichlet_kl(rows, rows[::-1])


@pytest.mark.parametrize(
    ("keywords", "culprit"),
    [
        ({"x": np.ones(3)}, "x"),
        ({"x": jax.numpy.ones(3)}, "x"),
        ({"where": np.array([True, False, True])}, "where"),
        ({"out": np.zeros(3)}, "the result"),
    ],
)
def test_a_plain_array_beside_labels_that_disagree_is_refused(keywords, culprit):
    s = pd.Series([1.0, 2, 3], GENES)
    with pytest.raises(
        ValueError, match=f"mu and theta have different labels.* {culprit} has none"
    ):
        plica.nb_log_prob(**{"x": 1} | keywords, mu=s, theta=s[::-1])
    assert not np.any(keywords.get("out", 0))
    with pytest.raises(ValueError, match="has none"):
        plica.polygamma(s.astype(int), s[::-1], where=np.ones(3, bool))
    pd.testing.assert_series_equal(plica.lbeta(s, s[::-1]), plica.lbeta(s, s).sort_index())


@pytest.mark.parametrize("first", ["numpy", "frame", "csr", "dask"])
def test_dims_are_aligned_beside_any_counts(first, rng):
    x, mu = sample(rng)
    theta = rng.uniform(1, 3, 3)
    expected = plica.nb_log_prob(x, mu, theta[:, None])
    by_cell = xr.DataArray(theta, {"cell": CELLS})
    for held in (by_cell, by_cell.broadcast_like(named(mu)).T):
        got = plica.nb_log_prob(KINDS[first](x, rng), named(mu), held)
        assert_same_bits(in_order(got), expected)
    got = plica.nb_log_prob(KINDS[first](x, rng), xr.DataArray(theta, {"gene": GENES}), named(mu))
    assert_same_bits(in_order(got), plica.nb_log_prob(x, theta, mu))


@pytest.mark.parametrize("beside", [np.array, pd.Series, xr.DataArray, da.from_array, np.ma.array])
def test_what_is_left_out_adds_nothing(beside):
    rate, kept = np.array([2.0, 3, 4]), np.array([True, False, True])
    expected = pytest.approx(plica.poisson_log_prob([1, 5], [2, 4], sum_over="all"), 1e-15)
    nullable, masked = pd.Series([1, None, 5], dtype="Int64"), np.ma.masked_less([1, -1, 5], 0)
    for x, where in [
        (nullable, kept),
        (nullable.array, kept),
        (nullable, nullable > 0),
        (masked, None),
        (np.array([1, -1, 5]), masked > 0),
    ]:
        got = plica.poisson_log_prob(x, beside(rate), where=where, sum_over="all")
        assert float(got) == expected
    terms = plica.poisson_log_prob(masked, beside(rate))
    terms = terms.compute() if hasattr(terms, "compute") else terms
    assert (np.ma.getmaskarray(terms) | np.isnan(np.asarray(terms))).tolist() == [
        False,
        True,
        False,
    ]


def untidy_tensor(x, rng, device):
    values, columns, starts = (torch.tensor(each, device=device) for each in untidy_rows(x, rng))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return torch.sparse_csr_tensor(starts, columns, values, x.shape, check_invariants=False)


@given(seeds)
def test_a_csr_tensor_may_be_untidy(torch_device, rng):
    x = rng.integers(0, 9, (4, 7)) * (rng.random((4, 7)) < 0.5)
    mu = torch.tensor(rng.uniform(1, 3, 7), device=torch_device, requires_grad=True)

    def step(counts):
        total = plica.nb_log_prob(counts, mu, 2.0, sum_over="all")
        return total, torch.autograd.grad(total, mu)

    assert_close(step(untidy_tensor(x, rng, torch_device)), step(torch.tensor(x).to(mu.device)))


def test_a_column_outside_a_csr_tensor_is_refused(rng):
    x = untidy_tensor(np.eye(2), rng, "cpu")
    x.col_indices()[-1] = 2
    with pytest.raises(ValueError, match="x has a column outside its shape"):
        plica.poisson_log_prob(x, 1.0)


@pytest.mark.parametrize("is_tensor", [True, False])
def test_csr_counts_under_torch_func(torch_device, rng, is_tensor):
    x, mu = sample(rng)
    mu, dense = (torch.tensor(each, device=torch_device) for each in (mu, x))
    counts = untidy_tensor(x, rng, torch_device) if is_tensor else sparse.csr_array(x)
    for transform in (
        torch.func.grad,
        torch.func.hessian,
        lambda f: lambda at: torch.func.jvp(f, (at,), (at,)),
        lambda f: torch.vmap(torch.func.grad(f)),
    ):
        got, expected = (
            transform(lambda m, x=x: plica.nb_log_prob(x, m, 2.0, sum_over="all"))(mu)
            for x in (counts, dense)
        )
        assert_close(got, expected)


def test_xarray_s_variables_and_datasets(rng):
    x, rate = map(named, sample(rng))
    expected = plica.poisson_log_prob(x, rate)
    total = plica.poisson_log_prob(x, rate.T.variable, sum_over="all")
    assert total == pytest.approx(expected.sum().item())
    got = plica.poisson_log_prob(xr.Dataset({"x": x}), rate, where=x > 1)
    assert_same_bits(got.x.values, expected.where(x > 1, 0).values)


def test_masks_in_dask_and_missing_values_in_pandas():
    kept, rate = np.array([True, False, True]), pd.Series([1.0, 2, 3])
    lazy = da.ma.masked_array(da.from_array(np.array([1.0, 5, 3])), ~kept)
    assert plica.poisson_log_prob(lazy, rate).notna().tolist() == kept.tolist()
    with pytest.raises(TypeError, match="masked array"):
        plica.dirichlet_kl(lazy, np.ones(3))
    for dtype in ("Int64", "boolean"):
        x = pd.Series([1, None, 0], dtype=dtype)
        assert plica.poisson_log_prob(x, 1.0, where=kept).tolist() == pytest.approx([-1, 0, -1])
        assert plica.poisson_log_prob(x, 1.0, where=kept, sum_over="all") == pytest.approx(-2)


def test_repeated_labels_look_up_unique_ones():
    many, one = pd.Series([1.0, 2, 3], list("aab")), pd.Series([5.0, 4], list("ba"))
    assert_same_bits(plica.lbeta(many, one).to_numpy(), plica.lbeta([1, 2, 3], [4, 4, 5]))
    with pytest.raises(ValueError, match="a has repeated labels"):
        plica.lbeta(many, many[::-1])
