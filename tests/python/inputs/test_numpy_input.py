"""Arrays as users hold them give what clean ones give."""

import array
import fractions
import pickle
import warnings

import numpy as np
import pytest

import plica
from arrays import assert_same_bits
from plica import _core

CLEAN = np.arange(1.0, 25).reshape(2, 3, 4)
FUNCTIONS = {
    "lgamma": plica.lgamma,
    "polygamma": lambda x, **out: plica.polygamma(2, x, **out),
    "tril": plica.tril,
    "unfold": lambda x, **out: plica.unfold(x, 2, **out),
    "fold": lambda x, **out: plica.fold(x, (4, 3), (3, 1), stride=(1, 2), **out),
    "unfold_backward": lambda x, **out: plica.unfold_backward(x, (2, 6), 1, 4, 1, **out),
}


def unaligned(x, _):
    held = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    held[...] = x
    return held


def field(x, _):
    records = np.zeros(x.shape, [("flag", "i4"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


def mapped(x, folder, mode="r+"):
    np.save(folder / "x.npy", x)
    return np.load(folder / "x.npy", mmap_mode=mode)


WRITEABLE = {
    "big-endian": lambda x, _: x.astype(x.dtype.newbyteorder(">")),
    "fortran": lambda x, _: np.asfortranarray(x),
    "unaligned": unaligned,
    "field": field,
    "mapped": mapped,
}
READABLE = WRITEABLE | {
    "read-only": lambda x, folder: mapped(x, folder, "r"),
    "list": lambda x, _: x.tolist(),
    "memoryview": lambda x, _: memoryview(x),
}


@pytest.mark.parametrize("form", READABLE)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_input(name, form, tmp_path):
    assert_same_bits(FUNCTIONS[name](READABLE[form](CLEAN, tmp_path)), FUNCTIONS[name](CLEAN))


@pytest.mark.parametrize("form", WRITEABLE)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_out(name, form, tmp_path):
    expected = FUNCTIONS[name](CLEAN)
    out = WRITEABLE[form](np.zeros_like(expected), tmp_path)
    assert FUNCTIONS[name](CLEAN, out=out) is out
    np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("number", [5, 5.0, np.int8(5), np.array(5), fractions.Fraction(5)])
def test_a_number_gives_a_numpy_scalar(number):
    result = plica.lgamma(number)
    assert type(result) is np.float64
    assert result == pytest.approx(np.log(24), rel=1e-15)


def test_other_sequences_and_large_integers():
    assert_same_bits(plica.digamma(array.array("f", [1, 2])), plica.digamma(np.float32([1, 2])))
    assert_same_bits(plica.digamma(range(1, 3)), plica.digamma([1.0, 2.0]))
    assert_same_bits(plica.digamma([1, 10**30]), plica.digamma([1.0, 1e30]))


def test_numpy_integers_serve_as_arguments():
    expected = plica.unfold(CLEAN, (2, 3), stride=2)
    assert_same_bits(plica.unfold(CLEAN, np.array([2, 3]), stride=np.uint8(2)), expected)
    assert_same_bits(plica.polygamma(np.array(3), CLEAN), plica.polygamma(3, CLEAN))


def test_integers_are_worked_in_float64_for_a_float32_out():
    x = np.arange(2**24 + 1, 2**24 + 200, 2)
    out = plica.polygamma(4, x, out=np.empty(x.shape, np.float32))
    assert_same_bits(out, plica.polygamma(4, x).astype(np.float32))


def test_the_gamma_functions_go_through_ufuncs():
    class Spy:
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            return ufunc

    for name in ("lgamma", "digamma", "trigamma"):
        assert getattr(plica, name)(Spy()).__name__ == name
    ufunc = plica.polygamma(2, Spy())
    assert isinstance(ufunc, np.ufunc)
    assert pickle.loads(pickle.dumps(ufunc)) is ufunc
    assert ufunc([0, 0, 3], 2.0).tolist() == [plica.polygamma(n, 2.0) for n in (0, 0, 3)]
    with pytest.raises(ValueError, match="n is 300"):
        _core.polygamma(300, np.ones(1000))


def test_masked_arrays_keep_their_mask():
    result = plica.polygamma(1, np.ma.array([1.0, 2.0], mask=[False, True]))
    assert result.mask.tolist() == [False, True]


def test_no_floating_point_warning_comes_from_unused_branches():
    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        for function in (plica.lgamma, plica.digamma, FUNCTIONS["polygamma"]):
            assert np.isfinite(function(np.array([1e-30, -2.5, 3, 1e300]))).all()
