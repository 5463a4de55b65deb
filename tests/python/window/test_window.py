from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plica
import reference
from arrays import (
    BFLOAT16,
    NUMBERS,
    ONE_OF_EACH_SIZE,
    assert_same_bits,
    assert_written,
    random_bits,
    random_numbers,
    rearranged,
    scattered,
    seeds,
    sometimes_broadcast,
)

planes = st.lists(st.sampled_from([1, 1, 2, 3, 9]), min_size=1, max_size=2) | st.sampled_from(
    [[0, 2], [2, 0], [40]]
)


@st.composite
def axes(draw, longest):
    """(size, kernel, dilation, padding, stride)"""
    kernel = draw(st.integers(1, 5) | st.integers(1, longest))
    dilation = draw(st.sampled_from([1, 1, 1, 2, 3, 4, 6]))
    padding = draw(st.sampled_from([0, 0, 1, 2, 7]))
    stride = draw(st.integers(1, 4) | st.integers(1, longest))
    least = max(dilation * (kernel - 1) + 1 - 2 * padding, 0)
    return (
        least + draw(st.integers(0, 12) | st.integers(0, 5 * longest)),
        kernel,
        dilation,
        padding,
        stride,
    )


geometries = st.tuples(axes(7), axes(40)).map(lambda both: list(zip(*both, strict=True)))

LARGE = [
    [(56, 56), (3, 3), (1, 1), (1, 1), (1, 1)],
    [(60, 108), (7, 7), (1, 1), (3, 3), (3, 3)],
    [(224, 224), (16, 16), (1, 1), (0, 0), (16, 16)],
    [(200, 301), (64, 64), (1, 1), (0, 5), (32, 32)],
    [(1, 70001), (1, 1024), (1, 1), (0, 0), (1, 256)],
    [(1, 90000), (1, 300), (1, 7), (0, 900), (1, 4001)],
    [(30000, 1), (5, 1), (3, 1), (2, 0), (2, 1)],
    [(3, 40000), (2, 3), (1, 2), (1, 1), (1, 1)],
]


def check(device, rng, function, x, arguments, expected):
    result = device.call(function, x, *arguments)
    assert result.flags.c_contiguous
    assert_same_bits(result, expected)
    out = scattered(rng, expected.shape, expected.dtype)
    device.call(function, x, *arguments, out=out)
    assert_written(out, expected)


def check_unfold(device, rng, planes, geometry, dtype):
    size, *window = geometry
    x = sometimes_broadcast(rng, rearranged(rng, random_bits(rng, (*planes, *size), dtype)))
    check(device, rng, plica.unfold, x, window, reference.unfold(x, *window))


def check_fold(device, rng, planes, geometry, dtype):
    size, *window = geometry
    shape = reference.unfold(np.zeros((*planes, *size), bool), *window).shape
    cols = sometimes_broadcast(rng, rearranged(rng, random_numbers(rng, shape, dtype)))
    check(
        device,
        rng,
        partial(plica.fold, dtype=dtype),
        cols,
        geometry,
        reference.fold(cols, *geometry),
    )


@given(planes, geometries, st.sampled_from(ONE_OF_EACH_SIZE), seeds)
def test_unfold_against_a_plain_loop(device, planes, geometry, dtype, rng):
    check_unfold(device, rng, planes, geometry, dtype)


@given(planes, geometries, st.sampled_from(NUMBERS) | st.just(np.dtype("f")), seeds)
def test_fold_against_a_plain_loop(device, planes, geometry, dtype, rng):
    check_fold(device, rng, planes, geometry, dtype)


@pytest.mark.parametrize("dtype", [np.dtype("f"), BFLOAT16], ids=str)
@pytest.mark.parametrize("geometry", LARGE, ids=str)
def test_large_images(device, rng, geometry, dtype):
    for planes in ([1], [2, 2]):
        check_unfold(device, rng, planes, geometry, dtype)
        check_fold(device, rng, planes, geometry, dtype)


def check_unfold_backward(device, rng, sizes, dim, size, step, dtype):
    shape = [*sizes, size]
    shape[dim % len(sizes)] = (sizes[dim] - size) // step + 1
    grad = sometimes_broadcast(rng, rearranged(rng, random_numbers(rng, shape, dtype)))
    arguments = (sizes, dim, size, step)
    check(
        device,
        rng,
        partial(plica.unfold_backward, dtype=dtype),
        grad,
        arguments,
        reference.unfold_backward(grad, *arguments),
    )


@given(st.data(), st.sampled_from(NUMBERS), seeds)
def test_unfold_backward_against_a_plain_loop(device, data, dtype, rng):
    sizes = data.draw(st.lists(st.sampled_from([0, 1, 1, 2, 3, 5, 9, 20]), min_size=1, max_size=4))
    dim = data.draw(st.integers(-len(sizes), len(sizes) - 1))
    size = data.draw(st.integers(0, 9) | st.integers(0, 70))
    step = data.draw(st.integers(1, 4) | st.integers(1, 70))
    sizes[dim] = size + data.draw(st.integers(0, 9) | st.integers(0, 90))
    check_unfold_backward(device, rng, sizes, dim, size, step, dtype)


@pytest.mark.parametrize(
    "case",
    [
        ([3, 50000], 1, 400, 160),
        ([2, 9000], 1, 64, 1),
        ([2, 900, 70], 1, 8, 4),
        ([9000, 2], 0, 5, 2),
        ([40000], 0, 30000, 5000),
        ([70000, 4], 1, 2, 1),
    ],
    ids=str,
)
def test_long_signals(device, rng, case):
    for _ in range(3):
        check_unfold_backward(device, rng, *case, np.dtype("f"))


def test_a_0d_array_slides_as_one_element(device):
    assert device.call(plica.unfold_backward, np.array([5.0]), [], 0, 1, 1).tolist() == 5.0
    assert device.call(plica.unfold_backward, np.empty(0), [], -1, 0, 1).tolist() == 0.0


@pytest.mark.parametrize(("dtype", "terms"), [(BFLOAT16, 600), (np.float16, 3000)])
def test_16_bit_sums_do_not_stall(device, dtype, terms):
    ones = np.ones((terms + 1, terms), dtype)
    assert float(device.call(plica.unfold_backward, ones, [2 * terms], 0, terms, 1).max()) == terms
    assert float(device.call(plica.fold, ones.T, (1, 2 * terms), (1, terms)).max()) == terms


@pytest.mark.parametrize("dtype", [np.dtype(np.float16), BFLOAT16], ids=str)
def test_16_bit_sums_round_once_from_every_value(device, rng, dtype):
    first = np.arange(2**16, dtype=np.uint16).view(dtype)
    grad = np.zeros((2**16, 2, 2), dtype)
    grad[:, 0, 1], grad[:, 1, 0] = first, np.roll(first, int(rng.integers(2000)))
    with np.errstate(all="ignore"):
        expected = reference.unfold_backward(grad, [2**16, 3], 1, 2, 1).astype(np.float32)
        got = device.call(plica.unfold_backward, grad, [2**16, 3], 1, 2, 1).astype(np.float32)
    np.testing.assert_array_equal(got, expected)


def test_a_result_holds_only_its_own_bytes():
    result = plica.fold(np.ones((1, 9, 64), np.float32), (8, 8), 3, padding=1)
    assert result.base is None
    assert result.nbytes == 256


def test_small_results_of_huge_geometry(device):
    x = np.arange(1.0, 7).reshape(1, 2, 3)
    far = 2**61
    columns = device.call(plica.unfold, x, 1, padding=far, stride=far)
    assert columns.tolist() == [[0, 0, 0, 0, 1, 0, 0, 0, 0]]
    image = device.call(plica.fold, columns, (2, 3), 1, padding=far, stride=far)
    assert image.tolist() == [[[1, 0, 0], [0, 0, 0]]]
    assert device.call(plica.unfold, x, 2, stride=2**63 - 1).tolist() == [[1], [2], [4], [5]]
    spread = device.call(plica.unfold, x, (1, 3), dilation=(1, far), padding=(0, far))
    assert spread.tolist() == [[0] * 6, [1, 2, 3, 4, 5, 6], [0] * 6]
    back = device.call(plica.fold, spread, (2, 3), (1, 3), dilation=(1, far), padding=(0, far))
    assert back.tolist() == x.tolist()
    assert device.call(plica.unfold, np.empty((0, 1, 2**20, 2**20), np.int8), 3).size == 0


def test_a_small_image_under_a_huge_kernel():
    taps = 2**40 + 1
    columns = np.broadcast_to(1.0, (taps, 3))
    assert plica.fold(columns, (1, 3), (1, taps), padding=(0, taps // 2)).tolist() == [[[3, 3, 3]]]


# Each GPU routine, with enough planes that a thread takes several. Their count divides by nothing.
MANY_PLANES = [
    ("f", (7, 601), [(36, 31), (2, 2), (1, 1), (1, 0), (1, 1)]),
    ("e", (1, 4507), [(45, 43), (4, 7), (2, 1), (3, 3), (2, 3)]),
    ("e", (40009, 1), [(6, 11), (3, 3), (1, 1), (0, 1), (3, 4)]),
]


@pytest.mark.parametrize(("dtype", "planes", "geometry"), MANY_PLANES, ids=str)
def test_many_planes(device, rng, planes, geometry, dtype):
    size, *window = geometry
    x = rng.integers(-9, 9, (*planes, *size), np.int8).astype(dtype)
    columns = device.call(plica.unfold, x, *window)
    assert_same_bits(columns, reference.unfold(x, *window))
    assert_same_bits(device.call(plica.fold, columns, *geometry), plica.fold(columns, *geometry))


@pytest.mark.parametrize(
    "case", [([70001, 39], 1, 5, 1), ([1201, 400, 5], 1, 2, 1), ([3, 150, 90], 1, 18, 1)], ids=str
)
def test_many_short_signals(device, rng, case):
    sizes, _, size, _ = case
    grad = rng.random((sizes[0], sizes[1] - size + 1, *sizes[2:], size), np.float32)
    expected = reference.unfold_backward(grad, *case)
    assert_same_bits(device.call(plica.unfold_backward, grad, *case), expected)


@given(st.data(), st.sampled_from([np.dtype("e"), np.dtype("f")]), seeds)
def test_aligned_frames(device, data, dtype, rng):
    """A GPU transposes whole squares if all is aligned. Here at most one thing is not."""
    numbers = [8 * data.draw(st.integers(1, 3)) for _ in range(5)]
    numbers[data.draw(st.integers(0, 4))] += data.draw(st.sampled_from([0, 0, 0, 1, 4]))
    overlap, stride, across, gap, start = numbers
    kernel = stride + overlap
    rows = data.draw(st.integers(1, 3))
    width = kernel + (across - 1) * stride
    x = random_bits(rng, (2, 3, rows + 2, start + width + gap), dtype)[..., start:-gap]
    window = [(rows, kernel), (1, 1), (0, 0), (data.draw(st.integers(1, 3)), stride)]
    check(device, rng, plica.unfold, x, window, reference.unfold(x, *window))
