"""The CPU's inner loops, at every length where they change course, on each instruction set."""

import numpy as np
import pytest

import plica
import reference
from arrays import ONE_OF_EACH_SIZE, assert_same_bits, guarded, random_bits, random_numbers
from plica import _core
from processes import python

each_size = pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE, ids=str)


def shifted(x, count):
    """A copy that starts `count` bytes into a cache line."""
    memory = np.empty(x.nbytes + 128, np.uint8)
    start = -memory.ctypes.data % 64 + count
    copy = memory[start : start + x.nbytes].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def check_band(x, lower, upper, fill, shift):
    offsets = np.arange(x.shape[-1]) - np.arange(x.shape[-2])[:, None]
    expected = np.where((offsets >= -lower) & (offsets <= upper), x, fill)
    out = shifted(np.ones_like(x), shift)
    assert_same_bits(plica.band(x, lower, upper, fill=fill, out=out), expected)
    out[...] = x
    assert_same_bits(plica.band(out, lower, upper, fill=fill, out=out), expected)


@each_size
@pytest.mark.parametrize("fill", [0, 7])
def test_rows_of_every_length_and_alignment(rng, dtype, fill):
    for cols in [*range(1, 70), 127, 128, 129, 257, 600]:
        x = random_bits(rng, (2, cols + 2, cols), dtype)
        # A complex number need only lie on a multiple of half its size.
        shift = dtype.alignment * int(rng.integers(64 // dtype.alignment))
        check_band(x, cols // 3, cols // 4, dtype.type(fill), shift)


@each_size
@pytest.mark.parametrize("cols", [5, 23, 64, 1001])
def test_arrays_larger_than_the_cache(rng, dtype, cols):
    x = random_bits(rng, (2**22 // (cols**2 * dtype.itemsize) + 1, cols, cols), dtype)
    check_band(x, cols // 3, cols // 4, dtype.type(7), dtype.alignment)


@each_size
@pytest.mark.parametrize("step", [2, 3, 4, 5])
def test_stepped_rows_are_read_no_further_than_their_ends(rng, dtype, step):
    for count in range(1, 70):
        for at_end in (False, True):
            x = guarded(random_bits(rng, (1, (count - 1) * step + 1), dtype), at_end)
            assert_same_bits(plica.unfold(x, (1,), stride=step), x[:, ::step])


@each_size
def test_transposes_of_every_shape(rng, dtype):
    sides = [*range(1, 10), 15, 16, 17, 31, 32, 33, 70]
    for rows in sides:
        for cols in sides:
            x = guarded(random_bits(rng, (cols, rows), dtype), at_end=True).T
            assert_same_bits(plica.triu(x, -rows), np.ascontiguousarray(x))


@pytest.mark.parametrize("inner", [8, 33, 300])
@pytest.mark.parametrize(("size", "step"), [(7, 3), (8, 1), (20, 9), (70, 80)])
def test_sums_along_a_middle_axis(rng, inner, size, step):
    grad = random_numbers(rng, (2, 11, inner, size), np.dtype("f"))
    arguments = ((2, 10 * step + size, inner), 1, size, step)
    assert_same_bits(
        plica.unfold_backward(grad, *arguments), reference.unfold_backward(grad, *arguments)
    )


@pytest.mark.parametrize("name", _core.instruction_sets()[1:])
def test_the_same_on_the_other_instruction_sets(name):
    done = python("-m", "pytest", __file__, "-k", "not other_instruction", PLICA_CPU=name)
    assert done.returncode == 0, done.stdout
