"""map_tiles on images in a store, with a halo, and with several results."""

import collections
import threading
import tracemalloc
from unittest import mock

import dask.array as da
import h5py
import numpy as np
import pytest
import torch
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import plica
from arrays import assert_same_bits
from plica._window.tiles import stores


class Store:
    """Slices and nothing else, and counts how often each chunk is touched."""

    def __init__(self, array, chunks=None, touched=lambda: None):
        self.array, self.shape, self.dtype, self.chunks = array, array.shape, array.dtype, chunks
        self.counts, self.touched = np.zeros(array.shape, int), touched

    def __getitem__(self, index):
        self.counts[index] += 1
        self.touched()
        return self.array[index].copy()

    def __setitem__(self, index, value):
        if self.chunks and self.chunks[0] <= 4:
            assert all(
                getattr(each, "start", 0) in (None, *range(0, 99, self.chunks[0])) for each in index
            )
        self.counts[index] += 1
        self.touched()
        self.array[index] = value


def ramp(tiles):
    """Differs from place to place in a tile, so that every blend shows."""
    return (tiles * (1 + np.arange(np.prod(tiles.shape[1:])).reshape(tiles.shape[1:]) % 7)).astype(
        tiles.dtype
    )


@given(st.integers(0, 2**32))
def test_a_store_gives_the_bits_of_memory(seed):
    rng = np.random.default_rng(seed)
    rank, is_last = int(rng.integers(1, 4)), bool(rng.integers(2))
    kernel = rng.integers(2, 7, rank)
    edge = str(rng.choice(["shift", "pad", "drop"]))
    sizes = np.maximum(rng.integers(5, 24, rank), kernel * (edge == "drop"))
    shape = (*[2] * rng.integers(2), *((*sizes, 3) if is_last else (3, *sizes)))
    x = (rng.random(shape) * 30).astype(rng.choice(["f4", "f2", "u1", ">f8", "c8"]))
    keywords = {
        "kernel_size": kernel,
        "stride": rng.integers(1, kernel + 1) if rank < 3 else kernel - 1,
        "edge": edge,
        "padding_mode": str(rng.choice(["zeros", "reflect", "replicate", "circular"])),
        "batch_size": rng.integers(1, 9),
        "channel_axis": -1 if is_last else None,
        **[{}, {"weight": "hann"}, {"blend": "nearest"}][rng.integers(3)],
    }
    dtype = (
        x.dtype if x.dtype.kind == "c" else rng.choice([x.dtype, np.dtype("i2"), np.dtype("f8")])
    )
    expected = plica.map_tiles(ramp, x, **keywords, out=np.empty(shape, dtype))
    chunks = [None, (int(rng.integers(1, 9)),) * x.ndim][rng.integers(2)]
    image, out = Store(x, chunks), Store(np.full(shape, 99, dtype), chunks)
    with mock.patch.object(stores, "_BLOCK_ELEMENTS", rng.choice([1, 200, 2**21])):
        assert plica.map_tiles(ramp, image, **keywords, out=out) is out
    np.testing.assert_array_equal(out.array, expected)
    assert (out.counts == 1).all()
    assert image.counts.max() == 1


def blur(tiles):
    return ndimage.uniform_filter(
        np.tanh(ndimage.uniform_filter(tiles, 3, axes=(-2, -1))), 3, axes=(-2, -1)
    )


@pytest.fixture
def image(rng):
    return rng.random((2, 61, 47), np.float32)


@pytest.mark.parametrize("kind", ["zarr", "h5py", "dask", "xarray"])
def test_each_kind_of_store(tmp_path, image, kind):
    stored = zarr.create_array(tmp_path / "x", data=image, chunks=(1, 16, 16))
    with h5py.File(tmp_path / "a.h5", "w") as file:
        x = {
            "zarr": lambda: stored,
            "h5py": lambda: file.create_dataset("x", data=image, chunks=(1, 9, 9)),
            "dask": lambda: da.from_zarr(stored),
            "xarray": lambda: xr.DataArray(da.from_zarr(stored)),
        }[kind]()
        out = (
            file.create_dataset("y", image.shape, "f4")
            if kind == "h5py"
            else zarr.zeros_like(stored)
        )
        plica.map_tiles(blur, x, 16, 12, weight="hann", out=out)
        assert_same_bits(out[...], plica.map_tiles(blur, image, 16, 12, weight="hann"))
        assert_same_bits(plica.map_tiles(blur, x, 16, 12, weight="hann"), out[...])
        with pytest.raises(ValueError, match="out is x"):
            plica.map_tiles(
                blur,
                x,
                16,
                12,
                out={"zarr": zarr.open(tmp_path / "x"), "h5py": file.get("x")}.get(kind, x),
            )


class Endless:
    def __init__(self, height, chunks):
        self.shape, self.dtype, self.chunks = (1, height, 16384), np.dtype("f4"), chunks

    def __getitem__(self, index):
        return np.ones(np.broadcast_to(0, self.shape)[index].shape, "f4")

    def __setitem__(self, index, value):
        assert (value == 1).all()


@pytest.mark.parametrize(
    ("keywords", "chunks", "bands"),
    [({"halo": 16}, None, 1), ({"halo": 16}, (1, 256, 256), 3.3), ({"stride": 192}, None, 6)],
)
def test_memory_is_a_few_bands_at_any_height(monkeypatch, keywords, chunks, bands):
    """A mean's bands have rows that are never touched, which tracemalloc counts."""
    monkeypatch.setattr(stores, "_BLOCK_ELEMENTS", 2**17)
    for height in 1000, 4000:
        x, out = Endless(height, chunks), Endless(height, chunks)
        tracemalloc.start()
        plica.map_tiles(lambda tiles: tiles, x, 256, **keywords, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < bands * 256 * 16384 * 4


def test_reading_the_model_and_writing_overlap(image):
    """The three meet only if each runs while the others do."""
    meeting, calls = threading.Barrier(3, timeout=20), collections.Counter()

    def meet(who, turn):
        calls[who] += 1
        if calls[who] == turn:
            meeting.wait()

    def model(tiles):
        meet("model", 2)
        return tiles

    x = Store(image, touched=lambda: meet("read", 3))
    out = Store(np.empty_like(image), touched=lambda: meet("write", 1))
    plica.map_tiles(model, x, (8, 47), halo=0, out=out)
    assert_same_bits(out.array, image)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_error_names_its_tile_and_leaves_no_thread(image, error):
    def model(tiles, positions):
        if positions[0].tolist() == [24, 12]:
            raise error
        return tiles

    before, out = set(threading.enumerate()), Store(np.empty_like(image))
    with pytest.raises(error) as caught:
        plica.map_tiles(model, Store(image), 16, 12, positions=True, progress=True, out=out)
    assert caught.value.__notes__ == ["map_tiles was at tile 9 of 20, in the batch at (24, 12)"]
    assert set(threading.enumerate()) == before


def test_a_failed_write_is_raised(image):
    with pytest.raises(ZeroDivisionError):
        plica.map_tiles(blur, image, 64, halo=2, out=Store(image.copy(), touched=lambda: 1 / 0))


@pytest.mark.parametrize("wrap", [np.asarray, Store, lambda x: da.from_array(x, 20)])
@pytest.mark.parametrize("kernel", [16, (9, 64)])
def test_a_halo_gives_what_the_whole_image_does(image, wrap, kernel):
    def model(tiles):
        whole = blur(tiles)
        return {
            "same": whole,
            "valid": whole[..., 2:-2, 1:-1],
            "large": whole.repeat(2, -1)[:, 0] > 0.46,
        }

    found = plica.map_tiles(model, wrap(image), kernel, halo=2, batch_size=3)
    assert isinstance(found["same"], da.Array) == isinstance(wrap(image), da.Array)
    for key, expected in model(image[None]).items():
        np.testing.assert_allclose(found[key], expected[0], atol=1e-6)


@pytest.mark.parametrize("wrap", [np.asarray, Store, lambda x: da.from_array(x, 20)])
@pytest.mark.parametrize(("mode", "numpys"), [("zeros", "constant"), ("reflect", "reflect")])
@pytest.mark.parametrize("height", [61, 5])
def test_padding_keeps_tiles_on_a_networks_stride(image, wrap, mode, numpys, height):
    def pooled(tiles):
        return tiles[..., 3::4, 3::4].repeat(4, -1).repeat(4, -2)

    x = image[:, :height]
    found = plica.map_tiles(pooled, wrap(x), 24, halo=4, edge="pad", padding_mode=mode)
    padded = np.pad(x, [(0, 0), (0, 24), (0, 24)], numpys)
    assert_same_bits(np.asarray(found), pooled(padded)[:, :height, :47])


@pytest.mark.parametrize(
    ("shape", "keywords"),
    [((61, 47), {}), ((2, 3, 61, 47), {}), ((61, 47, 3), {"channel_axis": -1})],
)
def test_a_wide_band_goes_in_pieces(monkeypatch, rng, shape, keywords):
    monkeypatch.setattr(stores, "_BLOCK_ELEMENTS", 500)
    x = zarr.array(rng.random(shape), chunks=(10,) * len(shape))
    out = plica.map_tiles(np.negative, x, 16, halo=2, out=zarr.zeros_like(x), **keywords)
    assert_same_bits(out[...], -x[...])


def test_a_lazy_view_of_a_file_is_refused_as_out(tmp_path, image):
    xr.Dataset({"v": (("c", "y", "x"), image)}).to_zarr(tmp_path / "a", consolidated=False)
    lazy = xr.open_zarr(tmp_path / "a", chunks=None, consolidated=False).v
    for out in lazy, da.from_zarr(zarr.open(tmp_path / "a/v")):
        with pytest.raises(TypeError, match="lazy view of a file"):
            plica.map_tiles(blur, image, 16, halo=2, out=out)
    for out in da.zeros(image.shape, dtype="f4"), xr.DataArray(0 * image):
        plica.map_tiles(np.negative, image, 32, halo=2, out=out)
        assert_same_bits(np.asarray(out), -image)


def test_results_need_storage_of_their_own(tmp_path, image):
    def both(out):
        return plica.map_tiles(lambda t: (t, -t), zarr.array(image), 32, halo=2, out=out)

    stored, memory = zarr.create_array(tmp_path / "a", data=image), np.stack([image] * 2, -1)
    for out in (stored, zarr.open(tmp_path / "a")), (memory[..., 0], memory[..., 0]):
        with pytest.raises(ValueError, match="arrays that overlap"):
            both(out)
    for out in (zarr.array(image), zarr.array(image)), (memory[..., 0], memory[..., 1]):
        assert_same_bits(np.array([each[:] for each in both(out)]), np.array([image, -image]))


def test_trimmed_or_scaled(image):
    def trimmed(tiles):
        return tiles[..., 4:-4, 4:-4]

    with pytest.raises(ValueError, match=r"trim=\(4, 4\), or trim=0"):
        plica.map_tiles(trimmed, image, 16, halo=4)
    assert_same_bits(plica.map_tiles(trimmed, image, 16, halo=4, trim=4), trimmed(image))
    halved = plica.map_tiles(
        lambda tiles: tiles[..., ::2, ::2], image[:, 1:, 1:], 16, halo=4, trim=0
    )
    assert_same_bits(halved, image[:, 1::2, 1::2])


def test_a_cluster_runs_a_lazy_result(image):
    from dask.distributed import Client, LocalCluster

    def model(tiles, positions):
        return tiles + 1, positions

    images, mask = np.stack([image, -image]).transpose(0, 2, 3, 1), image[0] > 0.99
    keywords = {"halo": 2, "channel_axis": -1, "positions": True, "batch_size": 2, "mask": mask}
    lazy = plica.map_tiles(model, da.from_array(images, 25), 16, **keywords)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        found = da.compute(*lazy)
    for ours, expected in zip(found, plica.map_tiles(model, images, 16, **keywords), strict=True):
        assert_same_bits(ours, expected)


def test_several_results_of_a_plain_image(torch_device, image):
    Found = collections.namedtuple("Found", "copy both means corners")

    def model(tiles, positions):
        assert tiles.shape[1:] == (1, 16, 16)
        return Found(tiles, torch.cat([tiles, -tiles], 1), tiles.mean((1, 2, 3)), positions)

    x, out = torch.tensor(image[0], device=torch_device), np.empty((2, 61, 47))
    found = plica.map_tiles(
        model, x, 16, 15, positions=True, batch_size=5, out=(None, out, None, None)
    )
    torch.testing.assert_close(found.copy, x)
    assert found.both is out
    np.testing.assert_allclose(out, [image[0], -image[0]], 1e-6)
    assert found.corners[:, -1].tolist() == [[45] * 4, [0, 15, 30, 31]]
    torch.testing.assert_close(found.means[1, 2], x[15:31, 30:46].mean())


@pytest.mark.parametrize("keywords", [{"stride": 10, "weight": "hann"}, {"halo": 3}])
def test_a_mask_skips_tiles(torch_device, image, keywords):
    mask, seen = np.zeros((61, 47), bool), []
    mask[5, 5] = mask[40:43, 44] = True

    def model(tiles):
        seen.append(len(tiles))
        return tiles

    x = torch.tensor(image, device=torch_device)
    found = plica.map_tiles(model, x, 16, **keywords, batch_size=2, mask=mask).cpu().numpy()
    assert sum(seen) == (2 if "halo" in keywords else 5)
    assert (found[:, mask] != 0).all()
    assert (found == 0).mean() > 0.6
    np.testing.assert_allclose(found, image * (found != 0), 1e-6)
    stored = Store(image)
    np.testing.assert_allclose(
        plica.map_tiles(model, stored, 16, **keywords, mask=mask), found, 1e-6
    )
    assert not stored.counts[:, 20:29].any()
    assert not plica.map_tiles(model, image, 16, **keywords, mask=mask & False).any()


def test_a_host_image_reaches_a_device(torch_device, image):
    layer = torch.nn.Conv2d(2, 3, 3, padding=1).to(torch_device)
    found = plica.map_tiles(layer, Store(image), 16, halo=1, device=torch_device)
    expected = layer(torch.tensor(image, device=torch_device)).numpy(force=True)
    np.testing.assert_allclose(found, expected, atol=2e-3 if torch_device == "cuda" else 1e-6)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, TypeError, "one of stride and halo"),
        ({"stride": 8, "halo": 2}, TypeError, "one of stride and halo"),
        ({"halo": 8}, ValueError, "halo is 8"),
        ({"halo": 2, "weight": "hann"}, ValueError, "halo is given"),
        ({"halo": 2, "padding_mode": "circular"}, ValueError, "expected edge='pad'"),
        ({"halo": 2, "trim": 3}, ValueError, "trim is"),
        ({"halo": 2, "mask": np.ones((47, 61))}, ValueError, "mask has shape"),
        ({"halo": 2, "out": Store(np.ones((2, 61, 46)))}, ValueError, "out has shape"),
        ({"halo": 2, "out": {"a": None}}, TypeError, "as in out"),
    ],
)
def test_refusals(image, keywords, error, message):
    with pytest.raises(error, match=message):
        plica.map_tiles(blur, image, 16, **keywords)
