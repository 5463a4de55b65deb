import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plica
import reference
from arrays import (
    ONE_OF_EACH_SIZE,
    assert_same_bits,
    assert_written,
    random_bits,
    rearranged,
    scattered,
    seeds,
    sometimes_broadcast,
)

sides = st.integers(0, 9) | st.sampled_from([16, 27, 33, 64, 150])
batches = st.lists(st.sampled_from([0, 1, 2, 3, 3, 9]), max_size=2) | st.just([40])
diagonals = st.integers(-10, 10) | st.integers(-160, 160) | st.sampled_from([-(2**63), 2**63 - 1])


def keeps(upper, diagonal):
    return lambda offset: offset >= diagonal if upper else offset <= diagonal


@given(st.booleans(), batches, sides, sides, diagonals, st.sampled_from(ONE_OF_EACH_SIZE), seeds)
def test_against_a_plain_loop(device, upper, batch, rows, cols, diagonal, dtype, rng):
    function = plica.triu if upper else plica.tril
    shape = (*batch, rows, cols)
    x = sometimes_broadcast(rng, rearranged(rng, random_bits(rng, shape, dtype)))
    expected = reference.band(x, keeps(upper, diagonal))

    result = device.call(function, x, diagonal)
    assert result.flags.c_contiguous
    assert_same_bits(result, expected)

    out = scattered(rng, shape, dtype)
    device.call(function, x, diagonal, out=out)
    assert_written(out, expected)

    both = rearranged(rng, x)
    device.call(function, both, diagonal, out=both)
    assert_written(both, expected)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE, ids=str)
@pytest.mark.parametrize(
    "shape", [(1, 100003), (100003, 1), (1025, 1027), (70000, 3, 3), (300, 27, 27)]
)
def test_large_arrays(device, rng, shape, dtype):
    x = random_bits(rng, shape, dtype)
    assert_same_bits(device.call(plica.tril, x, 1), np.tril(x, 1))
    assert_same_bits(device.call(plica.triu, x.mT, -1), np.triu(x.mT, -1))


@pytest.mark.parametrize("dtype", ["U2", "S1", "M8[s]", "i2,i2", np.longdouble])
def test_any_plain_dtype_of_a_supported_size(dtype):
    x = np.arange(1, 10).reshape(3, 3).astype(dtype)
    np.testing.assert_array_equal(plica.triu(x), np.triu(x))


@given(st.booleans(), sides, sides, diagonals, st.sampled_from([np.int32, np.int64]), seeds)
def test_indices_against_a_plain_loop(device, upper, rows, cols, offset, dtype, rng):
    function = plica.triu_indices if upper else plica.tril_indices
    pairs = [(i, j) for i in range(rows) for j in range(cols) if keeps(upper, offset)(j - i)]
    expected = np.array(pairs, dtype).reshape(-1, 2).T
    assert_same_bits(device.call(function, rows, cols, offset, dtype=dtype), expected)
    out = scattered(rng, expected.shape, np.dtype(dtype))
    device.call(function, rows, cols, offset, out=out)
    assert_written(out, expected)


@pytest.mark.parametrize(
    ("rows", "cols", "offset"), [(3000, 3000, 0), (40, 200000, 99000), (9000, 300, -5)]
)
def test_many_indices(device, rows, cols, offset):
    assert_same_bits(
        device.call(plica.tril_indices, rows, cols, offset), np.tril_indices(rows, offset, cols)
    )
    assert_same_bits(
        device.call(plica.triu_indices, rows, cols, offset), np.triu_indices(rows, offset, cols)
    )


def test_few_indices_of_a_huge_matrix(device):
    last = 2**63 - 2
    corner = device.call(plica.triu_indices, last + 1, last + 1, last - 1)
    assert corner.tolist() == [[0, 0, 1], [last - 1, last, last]]
    corner = device.call(plica.tril_indices, last + 1, last + 1, 1 - last)
    assert corner.tolist() == [[last - 1, last, last], [0, 0, 1]]
    assert device.call(plica.tril_indices, last, 0).shape == (2, 0)
    narrow = device.call(plica.tril_indices, 2, 2**40, dtype=np.int32)
    assert narrow.tolist() == [[0, 1, 1], [0, 0, 1]]
