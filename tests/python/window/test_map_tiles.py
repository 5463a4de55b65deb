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
    kernel, stride = tuple(kernel), tuple(map(min, stride, kernel))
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

    keywords = {"edge": edge, "padding_mode": mode, "weight": weight, "blend": "mean"}
    keywords["channel_axis"] = -1 if last else -rank - 1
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
    assert capsys.readouterr().err.rpartition("\r")[2].count("3/3") == 1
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
        ({"stride": (2, 5)}, ValueError, r"stride is \(2, 5\); expected at most kernel_size"),
        ({"blend": "max"}, ValueError, "blend is 'max'"),
        ({"blend": "nearest", "weight": "hann"}, ValueError, "weight is given"),
        ({"fn": lambda t: (t, 1)}, TypeError, "fn gave a int"),
        ({"fn": lambda t: t[0]}, ValueError, "expected 1 tiles"),
        ({"fn": lambda t: t[:, None]}, ValueError, "expected 4 axes"),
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


def from_nearest_tiles(fn, x, kernel, stride, edge):
    """Of an image (C, *size), pixel by pixel."""
    starts = [starts_along(*each, edge) for each in zip(x.shape[1:], kernel, stride, strict=True)]
    padded, result = np.pad(x, [(0, 0), *((0, k) for k in kernel)]), np.zeros_like(x)
    for pixel in np.ndindex(x.shape[1:]):
        axes = zip(pixel, starts, kernel, strict=True)
        corner = [min(own, key=lambda s: abs(s + k / 2 - p - 0.5)) for p, own, k in axes]
        tile = padded[(..., *(slice(s, s + k) for s, k in zip(corner, kernel, strict=True)))]
        if np.less(inside := np.subtract(pixel, corner), kernel).all():
            result[(..., *pixel)] = fn(tile[None])[0][(..., *inside)]
    return result


@given(seeds, st.sampled_from(["drop", "shift", "pad"]), st.sampled_from("Bq?f"))
def test_nearest_copies_each_pixel_from_one_tile(torch_device, rng, edge, dtype):
    torch = pytest.importorskip("torch")
    kernel = rng.integers(1, 6, rng.integers(1, 4))
    stride, size = (
        rng.integers(1, kernel + 1),
        rng.integers(kernel if edge == "drop" else 1, 8, len(kernel)),
    )
    x = (rng.integers(0, 2**62, (2, 2, *size)) * rng.integers(0, 2, (2, 2, *size))).astype(dtype)

    def flipped(tiles):
        return tiles[..., ::-1]

    expected = np.stack([from_nearest_tiles(flipped, each, kernel, stride, edge) for each in x])
    keywords = {"edge": edge, "batch_size": 3, "blend": "nearest" if dtype == "f" else None}
    got = plica.map_tiles(flipped, x[0], kernel, stride, channel_axis=0, **keywords)
    assert_same_bits(got, expected[0])
    last = torch.tensor(x, device=torch_device).movedim(1, -1)
    got = plica.map_tiles(lambda t: t.flip(-2), last, kernel, stride, channel_axis=-1, **keywords)
    assert_same_bits(got.movedim(-1, 1).numpy(force=True), expected)


def test_labels_are_not_averaged():
    def labelled(**keywords):
        labels = iter([1, 3])
        fn = lambda tiles: np.full((1, 1, tiles.shape[-1] * scale), next(labels))  # noqa: E731
        scale = keywords.pop("scale", 1)
        return plica.map_tiles(fn, np.ones((1, 6)), (4,), 2, **keywords)[0].tolist()

    assert labelled() == labelled(out=np.empty((1, 6), "f")) == [1, 1, 1, 3, 3, 3]
    assert labelled(scale=2) == [1] * 6 + [3] * 6
    assert labelled(blend="mean") == labelled(weight=np.ones(4)) == [1, 1, 2, 2, 3, 3]
    out = np.empty((1, 5), "B")
    plica.map_tiles(lambda t: t + 0.75, np.ones((1, 5)), (2,), 1, blend="nearest", out=out)
    assert (out == 2).all()
    with pytest.raises(ValueError, match="out overlaps x"):
        plica.map_tiles(lambda t: t, out, (2,), 1, out=out)


def test_a_photograph_needs_its_channel_axis():
    photograph = np.ones((20, 30, 3), np.float32)
    with pytest.raises(ValueError, match="expected channel_axis=-1, or channel_axis=-3"):
        plica.map_tiles(lambda t: t, photograph, 8, 4)
    for axis in (-1, 2, 0, -3):
        assert_same_bits(
            plica.map_tiles(lambda t: t, photograph, 8, 4, channel_axis=axis), photograph
        )
