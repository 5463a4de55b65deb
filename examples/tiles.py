"""Even out a photograph's contrast in overlapping tiles, with no seams."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import plica
from timing import timed

TILE, STRIDE = 96, 48


def stretch(tiles: np.ndarray) -> np.ndarray:
    """Each tile gets a curve of its own, so neighbours disagree where they meet."""
    mean, spread = (f(tiles, (1, 2, 3), keepdims=True) for f in (np.mean, np.std))
    return 0.5 * (mean + 0.5) + (tiles - mean) * 0.25 / (spread + 0.08)


def with_plica(image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    window = {"padding": STRIDE, "stride": STRIDE, "layout": "patches"}
    tiles = stretch(plica.unfold(image, TILE, **window, padding_mode="reflect"))
    return plica.fold(tiles, image.shape[1:], TILE, **window, reduce="mean", weight=weight)


def with_numpy(image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    padded = np.pad(image, [(0, 0), (STRIDE, STRIDE), (STRIDE, STRIDE)], "reflect")
    total, weights = np.zeros_like(padded), np.zeros_like(padded)
    for y in range(0, padded.shape[1] - TILE + 1, STRIDE):
        for x in range(0, padded.shape[2] - TILE + 1, STRIDE):
            tile = np.s_[:, y : y + TILE, x : x + TILE]
            total[tile] += weight * stretch(padded[tile][None])[0]
            weights[tile] += weight
    inner = np.s_[:, STRIDE:-STRIDE, STRIDE:-STRIDE]
    return total[inner] / weights[inner]


def seams(image: np.ndarray) -> float:
    """The step between columns at the tiles' edges, over that next to them. 1 is no seam."""
    steps = abs(np.diff(image)).mean((0, 1))
    return float(steps[STRIDE - 1 :: STRIDE].mean() / steps[STRIDE::STRIDE].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=Path("tiled.png"))
    picture = parser.parse_args().picture
    image = load_sample_image("china.jpg").transpose(2, 0, 1).astype(np.float32, order="C") / 255
    taper = np.hanning(TILE + 2)[1:-1].astype(np.float32)
    weight = np.outer(taper, taper)

    ours, our_time = timed(lambda: with_plica(image, weight))
    theirs, their_time = timed(lambda: with_numpy(image, weight))
    flat = with_plica(image, np.ones_like(weight))
    both = np.concatenate([flat, ours], axis=2).clip(0, 1).transpose(1, 2, 0)
    Image.fromarray((255 * both).round().astype(np.uint8)).save(picture)

    print(f"Tiles: seams {seams(flat):.2f} flat, {seams(ours):.2f} tapered; see {picture}")
    print(f"  pixels differ from NumPy's by at most {abs(ours - theirs).max():.1e}")
    print(f"  plica {our_time:.1f} ms, NumPy {their_time:.1f} ms")
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert seams(ours) < 1.05 * seams(image)


if __name__ == "__main__":
    main()
