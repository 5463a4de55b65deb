"""pandas, xarray, Dask, JAX and masked arrays come back as what went in."""

import functools
import pickle

import dask.array as da
import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import plica
from arrays import BFLOAT16, assert_same_bits

X = np.array([[0.5, 2.0], [3.0, 7.5]])
gamma_functions = pytest.mark.parametrize(
    "function", [plica.lgamma, plica.digamma, plica.trigamma, functools.partial(plica.polygamma, 3)]
)


@gamma_functions
def test_labels_and_masks_are_kept(function):
    frame = pd.DataFrame(X, index=["p", "q"], columns=["a", "b"])
    expected = pd.DataFrame(function(X), frame.index, frame.columns)
    pd.testing.assert_frame_equal(function(frame), expected)
    pd.testing.assert_series_equal(function(frame.a), expected.a)
    xr.testing.assert_identical(function(xr.DataArray(frame)), xr.DataArray(expected))
    masked = function(np.ma.masked_greater(X, 5))
    assert masked.mask.tolist() == (X > 5).tolist()
    assert_same_bits(masked.compressed(), function(X[X <= 5]))


@gamma_functions
def test_dask_arrays_stay_lazy_and_pickle(function):
    lazy = pickle.loads(pickle.dumps(function))(da.from_array(X.astype(np.float32), chunks=1))
    assert isinstance(lazy, da.Array)
    assert lazy.dtype == np.float32
    assert_same_bits(pickle.loads(pickle.dumps(lazy)).compute(), function(X.astype(np.float32)))


@pytest.mark.parametrize("dtype", [np.float32, BFLOAT16], ids=str)
@pytest.mark.parametrize(
    "function",
    [plica.lgamma, plica.tril_pack, lambda x: plica.unfold(x, (2,)), lambda x: plica.lbeta(2.0, x)],
)
def test_jax_arrays(function, dtype):
    got = function(jax.numpy.asarray(X, dtype))
    assert isinstance(got, jax.Array)
    assert_same_bits(got, function(X.astype(dtype)))
