"""Arrays past 32-bit indices, and more batches than an axis of a CUDA grid holds."""

import fcntl
import math
import tempfile
from pathlib import Path

import numpy as np
import pytest

import entries
import plica
import reference
from arrays import assert_same_bits
from plica._catalogue import FUNCTIONS

PERIOD = 101
CHUNK = PERIOD * 2**20
past_32_bits = pytest.mark.parametrize("count", [2**31 + 12345, 2**32 + 12345])


def test_past_65535_batches(device, rng):
    x = rng.uniform(1, 9, (70001, 2, 4, 6)).astype(np.float32)[:, :, 1:, 1:]
    assert_same_bits(device.call(plica.digamma, x), plica.digamma(x.copy()))
    assert_same_bits(device.call(plica.triu, x, 1), np.triu(x, 1))
    window = [(2, 2), (1, 1), (0, 1), (1, 2)]
    columns = reference.unfold(x, *window)
    assert_same_bits(device.call(plica.unfold, x, *window), columns)
    image = reference.fold(columns, (3, 5), *window)
    assert_same_bits(device.call(plica.fold, columns, (3, 5), *window), image)


@pytest.fixture(params=[pytest.param("cpu", marks=pytest.mark.large), "cuda"])
def arrays(request):
    """NumPy or CuPy. These tests take up to 18 GB, or 35 on a GPU, so workers take turns."""
    with open(Path(tempfile.gettempdir()) / "plica-large.lock", "w") as lock:
        if request.param == "cpu":
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield np
            return
        request.getfixturevalue("gpu")
        import cupy

        fcntl.flock(lock, fcntl.LOCK_EX)
        yield cupy
        cupy.get_default_memory_pool().free_all_blocks()


def periodic(arrays, count, dtype):
    return arrays.tile(arrays.arange(1, PERIOD + 1).astype(dtype), count // PERIOD + 1)[:count]


def same(a, b):
    """A chunk at a time, for want of memory. Along the first axis."""
    step = max(CHUNK // a[:1].size, 1)
    return a.shape == b.shape and all(
        (a[i : i + step] == b[i : i + step]).all() for i in range(0, len(a), step)
    )


def repeats(y, period):
    bits = y.view(f"u{y.itemsize}")
    return same(y[:PERIOD], period) and same(bits[PERIOD:], bits[:-PERIOD])


@past_32_bits
def test_gamma(arrays, count):
    x = periodic(arrays, count + PERIOD, np.float16)
    expected = plica.digamma(x[:PERIOD])
    assert repeats(plica.digamma(x[PERIOD:]), expected)  # not aligned
    assert repeats(plica.digamma(x, out=x), expected)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_entry(arrays, name):
    """A row is one period. The first argument holds all rows, so its offsets grow too."""
    function, rows = FUNCTIONS[name], (2**31 if arrays is np else 2**32) // PERIOD + 77
    given = entries.around_example(name, np.random.default_rng(0), (1, PERIOD), np.float16)
    first, *others = map(arrays.asarray, given)
    expected = entries.run(name, (first, *others)).view(np.uint16)
    whole = arrays.empty((rows, PERIOD), np.float16)
    whole[...] = first
    got = entries.run(name, (whole, *others), out=None if function.has_axis else whole)
    assert same(got.view(np.uint16), arrays.broadcast_to(expected, got.shape))


def test_past_32_bits_with_a_conversion(arrays):
    x = periodic(arrays, 2**32 + 12345, np.int8)
    out = arrays.empty(len(x), np.float16)
    for call in (plica.trigamma, lambda x, out: plica.log_rising(x, x, out=out)):
        expected = call(x[:PERIOD], out=arrays.empty(PERIOD, np.float16))
        assert repeats(call(x, out=out), expected)


def test_segsum_and_local_filter(arrays):
    x = periodic(arrays, 2**16 + 7, np.float16) % 2
    sums = plica.segsum(x[: 2**15 * 3 // 2] / 64)
    assert same(sums[-1, -999:], plica.segsum(x[: 2**15 * 3 // 2][-999:] / 64)[-1])
    del sums
    signal = periodic(arrays, 2**31 + 12345, np.float16)
    weights = arrays.broadcast_to(arrays.ones(1, np.float16), (1, 2, len(signal) - 1))
    filtered = plica.local_filter(signal[None], weights, (2,))[0]
    assert repeats(filtered, signal[:PERIOD] + signal[1 : PERIOD + 1])


@past_32_bits
def test_triangle(arrays, count):
    side = math.isqrt(count) + 7
    x = periodic(arrays, side * side, np.uint8).reshape(side, side)
    y = arrays.empty_like(x)
    # A GPU checks every row. NumPy is slow at this, and checks a sample.
    height, step = (64, 4099) if arrays is np else (4096, 4096)
    for source in (x, x.T):
        plica.triu(source, 2, out=y)
        for first in [*range(0, side, step), side - height]:
            rows = slice(first, first + height)
            assert same(y[rows], arrays.triu(source[rows], first + 2))
    packed = plica.tril_pack(x, side // 2)
    assert same(packed[-side:], x[-1])
    assert same(
        plica.tril_unpack(packed, side, side, side // 2, out=y), plica.tril(x, side // 2, out=x)
    )


def test_indices(arrays):
    """A GPU has room for more than 2^32 pairs, and the CPU for that many elements."""
    side, least = (2**16 + 7, 2**31) if arrays is np else (93000, 2**32)
    both = plica.tril_indices(side, side, dtype=np.int32, like=arrays.empty(0))
    at = arrays.append(arrays.arange(0, both.shape[1], 99991), both.shape[1] - 1)
    rows, cols = both[:, at].astype(np.int64)
    assert both.shape[1] > least
    assert same(rows * (rows + 1) // 2 + cols, at)


@past_32_bits
def test_windows(arrays, count):
    length = count + 1
    x = periodic(arrays, length, np.uint8)
    columns = plica.unfold(x.reshape(1, 1, -1), (1, 4), stride=(1, 2))
    windows = columns.shape[1]
    assert all(same(columns[tap], x[tap::2][:windows]) for tap in range(4))
    expected = (2 * x[2 : 2 + PERIOD], x[-2:].copy())
    for add_up in (
        lambda: plica.fold(columns, (1, length), (1, 4), stride=(1, 2), out=x.reshape(1, 1, -1)),
        lambda: plica.unfold_backward(columns.T, [length], 0, 4, 2, out=x),
    ):
        x.fill(0)
        add_up()
        assert repeats(x[2:-2], expected[0])
        assert same(x[-2:], expected[1])
