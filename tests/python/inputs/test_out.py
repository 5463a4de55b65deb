"""What is written to `out` arrives, and spoils no input on its way."""

import numpy as np
import pytest
import torch
from test_foreign_arrays import OldDLPack, OnlyDLPack

import plica
from arrays import assert_same_bits


class Copying(OnlyDLPack):
    def __dlpack__(self, copy=None, **options):
        if copy is False:
            raise BufferError("it must be copied")
        return self._array.copy().__dlpack__(**options)


class SilentlyCopying(OldDLPack):
    def __dlpack__(self, stream=None):
        return self._array.copy().__dlpack__()


class ConvertingOnly(OnlyDLPack):
    def __dlpack__(self, **_):
        raise BufferError("no capsule")

    def __array__(self, *_, **__):
        return self._array.copy()


@pytest.mark.parametrize("wrap", [Copying, SilentlyCopying, ConvertingOnly])
def test_an_out_that_comes_as_a_copy_is_refused(wrap):
    x = np.full((2, 2), 3.0)
    assert_same_bits(plica.lgamma(wrap(x)), plica.lgamma(x))
    for function in (plica.lgamma, plica.triu):
        with pytest.raises(ValueError, match="out can be had only as a copy"):
            function(OnlyDLPack(x), out=wrap(np.zeros((2, 2))))


FORMS = {
    "memmap": lambda x: x,
    "ndarray": np.asarray,
    "tensor": torch.from_numpy,
    "dlpack": OnlyDLPack,
}


@pytest.fixture
def mapped(tmp_path, rng):
    rng.uniform(0.5, 40, 3 * 64 * 64).tofile(tmp_path / "x")

    def open_again(first=0, mode="r+"):
        return np.memmap(tmp_path / "x", float, mode, 8 * first, (1, 64, 64))

    return open_again


@pytest.mark.parametrize("form", FORMS)
def test_two_mappings_of_one_file(mapped, form):
    hold, before = FORMS[form], np.array(mapped())
    for function, out in [
        (plica.lgamma, mapped(7)),
        (plica.lgamma, mapped().transpose(0, 2, 1)),
        (plica.triu, mapped(600)),
        (lambda x, out: plica.lbeta(2.0, x, out=out), mapped(1)),
        (lambda x, out: plica.unfold(x, (1,), out=out), mapped()),
        (lambda x, out: plica.fold(x, (64,), (1,), out=out), mapped()),
    ]:
        with pytest.raises(ValueError, match="out overlaps"):
            function(hold(mapped()), out=hold(out))
    with pytest.raises(ValueError, match="out overlaps"):
        plica.lgamma(hold(mapped(0, "c")), out=hold(mapped()))
    assert_same_bits(np.array(mapped()), before)
    plica.lgamma(hold(mapped()), out=hold(mapped(64 * 64)))
    plica.lgamma(hold(mapped()), out=hold(mapped(0, "c")))
    plica.lgamma(hold(mapped()), out=hold(mapped()))
    for first in (0, 64 * 64):
        assert_same_bits(np.array(mapped(first)), plica.lgamma(before))


@pytest.mark.parametrize("hold", [np.asarray, torch.from_numpy])
def test_map_tiles_sees_two_mappings(mapped, hold):
    with pytest.raises(ValueError, match="maps the same part of a file"):
        plica.map_tiles(np.negative, mapped(), 8, 4, out=hold(mapped(5)))
    plica.map_tiles(np.negative, mapped(), 8, 8, out=hold(mapped(64 * 64)))
    assert_same_bits(np.array(mapped(64 * 64)), -np.array(mapped()))


def test_a_masked_out_in_a_second_mapping(mapped):
    expected = plica.lgamma(np.array(mapped()))
    assert_same_bits(
        plica.lgamma(mapped(), out=np.ma.array(mapped(1))).data.view(np.ndarray), expected
    )
