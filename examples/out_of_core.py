"""Runs a network from one Zarr store into another, at one height and at ten times that.

Only the chunks near one row of tiles are held, so the peak memory stays as it is.
"""

import argparse
import tempfile
import tracemalloc

import numpy as np
import torch
import zarr
from sklearn.datasets import load_sample_image

import plica

TILE, HALO = 256, 2


def mosaic(path: str, height: int, width: int) -> zarr.Array:
    """A photograph, repeated."""
    photograph = load_sample_image("china.jpg")[:TILE].transpose(2, 0, 1) / np.float32(255)
    band = np.tile(photograph, width // photograph.shape[-1] + 1)[..., :width]
    store = zarr.create_array(path, shape=(3, height, width), dtype="f4", chunks=(3, TILE, TILE))
    for top in range(0, height, TILE):
        store[:, top : top + TILE] = band[:, : height - top]
    return store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--size", type=int, default=2048)
    options = parser.parse_args()
    layers = (
        torch.nn.Conv2d(3, 4, 3, padding=1),
        torch.nn.ReLU(),
        torch.nn.Conv2d(4, 1, 3, padding=1),
    )
    network = torch.nn.Sequential(*layers).to(options.device)
    # A first call does the imports, which would count as memory.
    plica.map_tiles(network, np.zeros((3, TILE, TILE), "f4"), TILE, TILE, device=options.device)
    for height in options.size, 10 * options.size:
        with tempfile.TemporaryDirectory() as folder:
            x = mosaic(f"{folder}/x", height, options.size)
            out = zarr.create_array(
                f"{folder}/out", shape=(1, *x.shape[1:]), dtype="f4", chunks=(1, TILE, TILE)
            )
            tracemalloc.start()
            plica.map_tiles(network, x, TILE, halo=HALO, device=options.device, out=out)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{x.nbytes >> 20:5} MB of image, with at most {peak >> 20} MB of arrays")
            whole = network(torch.tensor(x[:, : 2 * TILE], device=options.device))[:, :-HALO]
            gap = abs(out[:, : 2 * TILE - HALO] - whole.numpy(force=True)).max()
    print(f"the tiles differ from the whole image's result by at most {gap:.0e}")
    assert gap < 1e-3


if __name__ == "__main__":
    main()
