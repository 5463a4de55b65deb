"""Each refusal has its type, names its cause, and leaves `out` alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

import plica
from plica import (
    digamma,
    fold,
    lgamma,
    polygamma,
    tril,
    tril_indices,
    triu,
    triu_indices,
    unfold,
    unfold_backward,
)

IMAGE = np.ones((1, 2, 4, 4))
COLUMNS = np.ones((1, 8, 9))
GRAD = np.ones((8, 3))
HUGE = 2**62

REFUSED = [
    (TypeError, "x has dtype complex128", lgamma, np.ones(2, complex)),
    (ValueError, "n is -1", polygamma, -1, IMAGE),
    (ValueError, "n is 257; expected an order from 0 to 256", polygamma, 257, IMAGE),
    (TypeError, "n is 1.0; expected an integer", polygamma, 1.0, IMAGE),
    (ValueError, r"x has shape \(3,\); expected at least two axes", triu, np.ones(3)),
    (ValueError, "diagonal is 9223372036854775808", tril, IMAGE, 2**63),
    (ValueError, "rows is -1", triu_indices, -1, 3),
    (ValueError, "cols is -2", tril_indices, 1, -2),
    (ValueError, "fits in int64", tril_indices, 2**40, 2**40),
    (ValueError, r"x has shape \(8, 3\); expected \(N, C, H, W\)", unfold, GRAD, 1),
    (ValueError, "kernel_size is 5 .* padded height of 4", unfold, IMAGE, 5),
    (ValueError, "kernel_size is 3 with dilation 2.* width", unfold, IMAGE, (1, 3), 2),
    (ValueError, "kernel_size is 0", unfold, IMAGE, (2, 0)),
    (ValueError, r"kernel_size is \(2, 2, 2, 2\)", unfold, IMAGE, (2, 2, 2, 2)),
    (TypeError, "kernel_size is '2'", unfold, IMAGE, "2"),
    (ValueError, "dilation is 0", unfold, IMAGE, 2, 0),
    (ValueError, "padding is -1", unfold, IMAGE, 2, 1, -1),
    (ValueError, "stride is 0", unfold, IMAGE, 2, 1, 0, 0),
    (ValueError, "padding is .* fits in int64", unfold, IMAGE, 2, 1, HUGE),
    (ValueError, "dilation 4611686018427387904", unfold, IMAGE, 5, HUGE),
    (ValueError, "fit in int64", unfold, IMAGE, 1, 1, 2**40),
    (ValueError, "the result .* fits in int64", unfold, IMAGE, 1, 1, 2**30),
    (ValueError, "9 windows; expected 12 windows", fold, COLUMNS, (4, 5), 2),
    (ValueError, "8 channels; expected a multiple of the kernel's 9", fold, COLUMNS, 5, 3),
    (ValueError, "output_size is -4", fold, COLUMNS, -4, 2),
    (ValueError, "cols has shape", fold, IMAGE, 4, 2),
    (ValueError, "the result .* fits in int64", fold, np.ones((1, 1)), 2**40, 1, 1, 0, 2**40),
    (
        ValueError,
        r"expected \(8, 3\), for 8 windows",
        unfold_backward,
        np.ones((2, 3)),
        [10],
        0,
        3,
        1,
    ),
    (ValueError, r"expected \(9, 2\)", unfold_backward, GRAD, [10], 0, 2, 1),
    (IndexError, "dim is 1; expected an axis from -1 to 0", unfold_backward, GRAD, [10], 1, 3, 1),
    (ValueError, "size is 11", unfold_backward, GRAD, [10], 0, 11, 1),
    (ValueError, "size is -1", unfold_backward, GRAD, [10], 0, -1, 1),
    (ValueError, "step is 0", unfold_backward, GRAD, [10], 0, 3, 0),
    (ValueError, "input_sizes .* negative", unfold_backward, GRAD, [-10], 0, 3, 1),
    (ValueError, "input_sizes has 65 axes", unfold_backward, GRAD, [1] * 65, 0, 3, 1),
]

CALLS = [
    (digamma, IMAGE),
    (polygamma, 3, IMAGE),
    (tril, IMAGE),
    (triu_indices, 3, 3),
    (unfold, IMAGE, 2),
    (fold, COLUMNS, 4, 2),
    (unfold_backward, GRAD, [10], 0, 3, 1),
]
each_call = pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].__name__)


@pytest.mark.parametrize("case", REFUSED, ids=lambda case: case[1])
def test_bad_arguments(device, case):
    error, message, function, *arguments = case
    with pytest.raises(error, match=message):
        device.call(function, *arguments)


@each_call
def test_bad_out(device, call):
    good = device.call(*call)
    buffer = np.full(2 * good.size, 7, good.dtype)
    for error, message, out in [
        (ValueError, "out has shape", buffer.reshape(2, *good.shape)),
        (
            ValueError,
            "out overlaps itself",
            as_strided(buffer, good.shape, (*good.strides[:-1], 0)),
        ),
        (TypeError, "dtype", buffer.view(np.uint64)[: good.size].reshape(good.shape)),
    ]:
        with pytest.raises(error, match=message):
            device.call(*call, out=out)
        assert (buffer == 7).all()


@each_call
def test_out_must_be_a_writeable_array(call):
    function, *arguments = call
    out = function(*arguments)
    with pytest.raises(TypeError, match="out is a list"):
        function(*arguments, out=out.tolist())
    out.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        function(*arguments, out=out)


def test_in_place_on_a_broadcast_row(device):
    row = np.ones(3)
    shared = as_strided(row, (3, 3), (0, 8))
    with pytest.raises(ValueError, match="out overlaps itself"):
        device.call(tril, shared, out=shared)
    assert row.tolist() == [1, 1, 1]


def test_windows_do_not_work_in_place(device):
    x = np.ones((1, 1, 4))
    with pytest.raises(ValueError, match="out overlaps x"):
        device.call(unfold, x, 1, out=x[0])


def test_index_dtypes(device):
    with pytest.raises(ValueError, match="too narrow for the index 2147483648"):
        device.call(triu_indices, 1, 2**31 + 1, 2**31, dtype=np.int32)
    assert device.call(triu_indices, 1, 2**31, 2**31 - 1, dtype="int32").tolist() == [
        [0],
        [2**31 - 1],
    ]
    with pytest.raises(TypeError, match="dtype is float32"):
        device.call(triu_indices, 2, 2, dtype=np.float32)


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (lgamma, np.ones(2, np.longdouble)),
        (lgamma, ["1"]),
        (lgamma, None),
        (triu, np.ones((2, 2), object).astype(str).astype(object)),
        (triu, np.ones((2, 2), "S3")),
        (triu, np.ma.ones((2, 2))),
    ],
)
def test_unsupported_elements(function, x):
    with pytest.raises(TypeError, match=r"^x (has dtype|is a masked)"):
        function(x)


layouts = st.tuples(st.integers(30, 50), st.lists(st.integers(-5, 5), min_size=3, max_size=3))


@given(st.lists(st.integers(1, 3), min_size=3, max_size=3), layouts, layouts)
def test_overlap_is_decided_exactly(shape, source, target):
    buffer = np.arange(100.0)
    x, out = (
        as_strided(buffer[start:], shape, [8 * s for s in steps])
        for start, steps in (source, target)
    )
    read, written = x.ravel().tolist(), out.ravel().tolist()
    if len(set(written)) < len(written) or (read != written and set(read) & set(written)):
        with pytest.raises(ValueError, match="out overlaps"):
            plica.lgamma(x, out=out)
        assert buffer.tolist() == list(range(100))
    else:
        assert plica.lgamma(x, out=out).ravel().tolist() == plica.lgamma(read).tolist()


def test_halves_of_one_large_array_do_not_overlap():
    both = np.ones((2000, 2000), np.float32)
    assert not plica.lgamma(both[:, :1000], out=both[:, 1000:]).any()
    assert np.isinf(plica.lgamma(both[:, 1000::2], out=both[:, 1001::2])).all()
