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


def with_plica(image: np.ndarray, weight: str | None) -> np.ndarray:
    return plica.map_tiles(
        stretch, image, TILE, STRIDE, batch_size=4, weight=weight, channel_axis=-1
    )


def with_numpy(image: np.ndarray) -> np.ndarray:
    taper = np.sin(np.pi * (np.arange(TILE, dtype=np.float32) + 0.5) / TILE) ** 2
    weight = np.outer(taper, taper).clip(1e-3)[..., None]
    total, weights = np.zeros_like(image), np.zeros_like(image[..., :1])
    down, across = ([*range(0, size - TILE, STRIDE), size - TILE] for size in image.shape[:2])
    for y in down:
        for x in across:
            tile = np.s_[y : y + TILE, x : x + TILE]
            total[tile] += weight * stretch(image[tile][None])[0]
            weights[tile] += weight
    return total / weights


def seams(image: np.ndarray) -> float:
    """The step between columns at the tiles' edges, over that next to them. 1 is no seam."""
    steps = abs(np.diff(image, axis=1)).mean((0, 2))
    return float(steps[STRIDE - 1 :: STRIDE].mean() / steps[STRIDE::STRIDE].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=Path("tiled.png"))
    picture = parser.parse_args().picture
    image = load_sample_image("china.jpg").astype(np.float32) / 255

    ours, our_time = timed(lambda: with_plica(image, "hann"))
    theirs, their_time = timed(lambda: with_numpy(image))
    flat = with_plica(image, None)
    both = np.concatenate([flat, ours], axis=1).clip(0, 1)
    Image.fromarray((255 * both).round().astype(np.uint8)).save(picture)

    print(f"Tiles: seams {seams(flat):.2f} flat, {seams(ours):.2f} tapered; see {picture}")
    print(f"  pixels differ from NumPy's by at most {abs(ours - theirs).max():.1e}")
    print(f"  plica {our_time:.1f} ms, NumPy {their_time:.1f} ms")
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert seams(ours) < 1.05 * seams(image)


if __name__ == "__main__":
    main()
