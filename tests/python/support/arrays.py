"""Test arrays: random contents, and every kind of layout."""

import ctypes
import mmap

import ml_dtypes
import numpy as np
from hypothesis import strategies as st

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
FLOATS = [np.dtype(np.float16), BFLOAT16, np.dtype(np.float32), np.dtype(np.float64)]
INTEGERS = [np.dtype(code) for code in "?bBhHiIlL"]
NUMBERS = FLOATS + INTEGERS + [np.dtype(np.complex64), np.dtype(np.complex128)]
ONE_OF_EACH_SIZE = [np.dtype(code) for code in "BefdD"]

FILLER = 0xA5

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def random_bits(rng, shape, dtype):
    """Any bit patterns, NaNs with payloads among them."""
    size = int(np.prod(shape)) * dtype.itemsize
    return rng.integers(0, 256, size, np.uint8).view(dtype).reshape(shape)


def random_numbers(rng, shape, dtype):
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.2)
    if dtype.kind in "iu":
        return random_bits(rng, shape, dtype)
    values = rng.standard_normal(shape) + (
        1j * rng.standard_normal(shape) if dtype.kind == "c" else 0
    )
    return np.asarray(values).astype(dtype)


def scattered(rng, shape, dtype):
    """An unset array in a buffer of FILLER: permuted, sliced, reversed, shifted or plain."""
    rank = len(shape)
    order = rng.permutation(rank) if rng.random() < 0.5 else np.arange(rank)
    gaps = rng.random() < 0.5
    steps = [int(rng.choice([1, 1, 1, 2, -1, -3])) if gaps else 1 for _ in order]
    sizes = [
        shape[axis] * abs(step) + gaps * int(rng.integers(3))
        for axis, step in zip(order, steps, strict=True)
    ]
    shift = int(rng.choice([0, 0, 1, 3]))
    count = int(np.prod(sizes))
    buffer = np.full((shift + count + 8) * dtype.itemsize, FILLER, np.uint8)
    whole = buffer.view(dtype)[shift : shift + count].reshape(sizes)
    stepped = whole[(*(slice(None, None, step) for step in steps), ...)]
    return stepped[(*(slice(shape[axis]) for axis in order), ...)].transpose(np.argsort(order))


def rearranged(rng, x):
    """The same values in a random layout."""
    copy = scattered(rng, x.shape, x.dtype)
    copy[...] = x
    return copy


def guarded(x, at_end):
    """A copy that touches a page which may not be read."""
    size = -(-x.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * mmap.PAGESIZE), np.uint8)
    for page in (0, size + mmap.PAGESIZE):
        assert (
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + page), mmap.PAGESIZE, 0)
            == 0
        )
    start = mmap.PAGESIZE + (size - x.nbytes) * at_end
    copy = memory[start : start + x.nbytes].view(x.dtype).reshape(x.shape)
    copy[...] = x
    return copy


def sometimes_broadcast(rng, x):
    if rng.random() > 0.25:
        return x
    keep = tuple(slice(1) if rng.random() < 0.5 else slice(None) for _ in x.shape)
    return np.broadcast_to(x[(*keep, ...)], x.shape)


def assert_same_bits(got, expected):
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if got.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(got, expected)
        raise AssertionError("equal values, but other bits")


def assert_written(out, expected):
    """`out`, from `scattered`, holds the expected bits, and nothing around it has changed."""
    assert_same_bits(out, expected)
    buffer = out.base
    out[...] = buffer[-out.itemsize :].view(out.dtype)[0] if out.dtype != bool else False
    untouched = np.count_nonzero(buffer == FILLER)
    assert untouched == buffer.size - (out.size if out.dtype == bool else 0)
