"""map_tiles against a loop of slices, and against MONAI."""

import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import plica
from arrays import NUMBERS, assert_same_bits, assert_written, rearranged, scattered, seeds
from windows import NUMPY_MODES, geometries, starts_along


def uneven(tiles):
    """Tiles disagree where they overlap, and lose a channel."""
    return (tiles + tiles[:, :1, ..., :1])[:, : max(tiles.shape[1] - 1, 1)].astype(tiles.dtype)


def by_slices(fn, x, kernel, stride, edge, mode, weight):
    size = x.shape[2:]
    starts = [starts_along(*each, edge) for each in zip(size, kernel, stride, strict=True)]
    more = [(0, max(s[-1] + k - n, 0)) for s, k, n in zip(starts, kernel, size, strict=True)]
    padded = np.pad(x, [(0, 0), (0, 0), *more], NUMPY_MODES[mode])
    total, weights = np.zeros_like(fn(padded), complex), np.zeros(padded.shape[2:])
    for corner in itertools.product(*starts):
        tile = (..., *(slice(a, a + k) for a, k in zip(corner, kernel, strict=True)))
        total[tile] += fn(padded[tile]).astype(complex) * weight
        weights[tile] += weight
    return (total / np.where(weights == 0, 1, weights))[(..., *map(slice, size))]


@settings(max_examples=2 * settings().max_examples)
@given(geometries(), st.sampled_from([np.dtype("f")] * 6 + NUMBERS[:4] + NUMBERS[5:]), seeds)
def test_against_a_loop_of_slices(device, geometry, dtype, rng):
    shape, window = geometry
    kernel, stride, mode = window["kernel_size"], window["stride"], window["padding_mode"]
    kernel, stride = tuple(kernel), tuple(stride)
    last, rank = "channel_axis" in window, len(kernel)
    x = rng.integers(0, 50, shape).astype(dtype) * (1 + 1j if dtype.kind == "c" else dtype.type(1))
    first = (np.moveaxis(x, -1, -rank - 1) if last else x)[(None,) * (rank + 2 - x.ndim)]
    edge = window["edge"] if np.greater_equal(first.shape[2:], kernel).all() else "pad"
    weight = rng.integers(1, 9, kernel) / 4 if rng.random() < 0.7 else None
    expected = by_slices(uneven, first, kernel, stride, edge, mode, 1 if weight is None else weight)
    expected = np.moveaxis(expected, 1, -1) if last else expected

    def fn(tiles):
        if not last:
            return uneven(tiles)
        return np.moveaxis(uneven(np.moveaxis(tiles, -1, 1)), 1, -1).copy()

    keywords = {"edge": edge, "padding_mode": mode, "weight": weight}
    keywords["channel_axis"] = -1 if last else None
    got = device.call(plica.map_tiles, fn, x, kernel, stride, **keywords, batch_size=3)
    assert (got.dtype, got.ndim) == (dtype, x.ndim)
    tolerance = 0.501 if dtype.kind in "iu" else {2: 0.3, 4: 1e-4, 8: 1e-4, 16: 1e-12}[x.itemsize]
    assert abs(got.astype(complex).reshape(expected.shape) - expected).max() <= tolerance
    out = scattered(rng, got.shape, dtype)
    keywords |= {"batch_size": rng.choice([1, 7, 1000]), "out": out}
    device.call(plica.map_tiles, fn, rearranged(rng, x), kernel, stride, **keywords)
    assert_written(out, got)


@pytest.mark.parametrize("scale", [1, 2, 0.5])
@pytest.mark.parametrize("size", [(90,), (38, 52), (18, 24, 30)])
def test_it_agrees_with_monai(torch_device, size, scale):
    torch = pytest.importorskip("torch")
    inferers = pytest.importorskip("monai.inferers")
    x, kernel = torch.rand(2, 3, *size, device=torch_device), (16,) * len(size)

    def fn(tiles):
        return torch.nn.functional.interpolate(tiles.cumsum(-1)[:, :2], scale_factor=scale)

    expected = inferers.sliding_window_inference(x, kernel, 4, fn, 0.5, "gaussian")
    got = plica.map_tiles(fn, x, kernel, 8, batch_size=5, weight="gaussian")
    torch.testing.assert_close(got, expected)


def test_the_named_weights_and_a_scaled_tile(rng):
    x, distance = rng.random((1, 1, 21, 30)), np.arange(8) - 3.5
    for name, taper in (
        ("gaussian", np.exp(-(distance**2) / 2)),
        ("hann", np.cos(np.pi * distance / 8) ** 2),
    ):
        weight = np.outer(taper, taper).clip(1e-3)
        expected = by_slices(uneven, x, (8, 8), (3, 3), "shift", "zeros", weight).real
        got = plica.map_tiles(lambda t: uneven(t).repeat(2, -1), x, 8, 3, weight=name)
        np.testing.assert_allclose(got, expected.repeat(2, -1), 1e-12)


@pytest.mark.parametrize("weight", [None, "gaussian", "hann"])
@pytest.mark.parametrize("dtype", ["B", "h", "i", "e"])
def test_an_image_comes_back(device, rng, dtype, weight):
    x = rng.integers(0, 256, (70, 91, 3)).astype(dtype)
    keywords = {"weight": weight, "channel_axis": -1, "batch_size": 4}
    assert_same_bits(device.call(plica.map_tiles, lambda t: t, x, 32, 12, **keywords), x)


@pytest.mark.measures_memory
@pytest.mark.parametrize("dtype", ["f", ">f", "B"])
def test_mapped_files_need_one_batch_and_one_slab(tmp_path, rng, dtype):
    x, out = (np.memmap(tmp_path / each, dtype, "w+", shape=(2, 4000, 500)) for each in "xy")
    x[:] = rng.integers(0, 99, x.shape)
    plica.map_tiles(np.negative, [[1.0]], (1,), 1)  # for what it imports
    tracemalloc.start()
    assert plica.map_tiles(lambda tiles: tiles + 1, x, 32, 16, weight="hann", out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.size // 4
    np.testing.assert_allclose(out, x + 1, 1e-6)


def test_fn_may_give_another_kind_of_array_on_another_device(torch_device):
    torch, jax = pytest.importorskip("torch"), pytest.importorskip("jax")
    model = torch.nn.Conv2d(1, 2, 1).to(torch_device)
    x = torch.rand(1, 9, 11)
    expected = model(x.to(torch_device)).detach().cpu()
    for image in (x, x.numpy(), jax.numpy.asarray(x.numpy())):
        got = plica.map_tiles(
            lambda t: model(torch.tensor(np.asarray(t)).to(torch_device)), image, 4, 2
        )
        assert type(got) is type(image)
        np.testing.assert_allclose(got, expected, atol=1e-3)
    out = np.empty((2, 9, 11), np.float16)
    plica.map_tiles(model, x.to(torch_device), 4, 2, out=out)
    np.testing.assert_allclose(out, expected, atol=2e-3)
    with pytest.raises(ValueError, match="needs a gradient"):
        plica.map_tiles(model, x.requires_grad_(), 4, 2)


def test_what_pytorch_must_not_see_or_share():
    torch = pytest.importorskip("torch")
    x = np.ones((1, 6))
    assert not plica.map_tiles(lambda t: t * torch.is_grad_enabled(), x, (4,), 2).any()
    with pytest.raises(ValueError, match="out overlaps x"):
        plica.map_tiles(np.negative, x, (4,), 2, out=torch.from_numpy(x))
    with pytest.raises(ValueError, match="is being mapped"):
        torch.vmap(lambda x: plica.map_tiles(torch.neg, x, (4,), 2))(torch.ones(2, 1, 6))


def test_progress_and_no_images(capsys):
    plica.map_tiles(lambda tiles: tiles, np.ones((1, 8)), (4,), 2, batch_size=2, progress=True)
    assert capsys.readouterr().err == "\r2/3 tiles\r3/3 tiles\n"
    assert plica.map_tiles(lambda t: t[:, :1], np.ones((0, 3, 8)), (4,), 2).shape == (0, 1, 8)


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"batch_size": 0}, ValueError, "batch_size is 0"),
        ({"weight": "cosine"}, ValueError, "weight is 'cosine'"),
        ({"weight": np.ones(3)}, ValueError, r"weight has shape \(3,\)"),
        ({"weight": np.ones((4, 4), complex)}, TypeError, "weight has dtype"),
        ({"channel_axis": 1}, ValueError, "channel_axis is 1"),
        ({"stride": 0}, ValueError, "stride is 0"),
        ({"fn": lambda t: (t, t)}, TypeError, "fn gave a tuple"),
        ({"fn": lambda t: t[0]}, ValueError, "expected 1 tiles"),
        ({"fn": lambda t: t[:, 0]}, ValueError, "expected 4 axes"),
        ({"fn": lambda t: t[..., 1:]}, ValueError, "whole factors"),
        ({"fn": lambda t: t[..., ::2]}, ValueError, "the image's 9 to shrink evenly"),
        ({"fn": lambda t: t[:, :1]}, ValueError, "out has shape"),
        ({"fn": lambda t: t * 1j}, TypeError, "out has dtype float64"),
    ],
)
def test_refusals(keywords, error, words):
    x, out = np.ones((2, 8, 9)), np.zeros((2, 8, 9))
    with pytest.raises(error, match=words):
        plica.map_tiles(
            **{"fn": lambda t: t, "x": x, "kernel_size": 4, "stride": 2} | keywords, out=out
        )
    assert not out.any()
    with pytest.raises(ValueError, match="out overlaps x"):
        plica.map_tiles(lambda t: t, x, 4, 2, out=x)
