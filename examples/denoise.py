"""Denoise a photograph: unfold it into patches, shrink their cosine transforms, and fold."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import fft
from sklearn.datasets import load_sample_image

import plica
from timing import timed

PATCH, STRIDE, NOISE = 8, 2, 0.1

Unfold = Callable[[np.ndarray], np.ndarray]
Fold = Callable[[np.ndarray, tuple[int, ...]], np.ndarray]


def numpy_unfold(image: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(image, (PATCH, PATCH), (1, 2))
    return windows[:, ::STRIDE, ::STRIDE].transpose(0, 3, 4, 1, 2).reshape(3 * PATCH**2, -1)


def numpy_fold(columns: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    down, across = ((side - PATCH) // STRIDE + 1 for side in size)
    taps = columns.reshape(-1, PATCH, PATCH, down, across)
    image = np.zeros((len(taps), *size), columns.dtype)
    for i, j in reversed(list(np.ndindex(PATCH, PATCH))):
        image[:, i : i + STRIDE * down : STRIDE, j : j + STRIDE * across : STRIDE] += taps[:, i, j]
    return image


def shrink(columns: np.ndarray) -> np.ndarray:
    """Drop the small coefficients of each patch's transform over colours, rows and columns."""
    colours, side = (fft.dct(np.eye(n, dtype=np.float32), axis=0, norm="ortho") for n in (3, PATCH))
    basis = np.kron(colours, np.kron(side, side))
    coefficients = basis @ columns
    coefficients[1:] *= abs(coefficients[1:]) > 2.7 * NOISE
    return np.asarray(basis.T @ coefficients)


def denoise(noisy: np.ndarray, unfold: Unfold, fold: Fold) -> tuple[np.ndarray, float]:
    """The picture, and the milliseconds that unfold and fold took."""
    columns, unfold_time = timed(lambda: unfold(noisy))
    shrunk = shrink(columns)
    total, fold_time = timed(lambda: fold(shrunk, noisy.shape[1:]))
    cover = fold(np.broadcast_to(np.float32(1), (PATCH**2, columns.shape[1])), noisy.shape[1:])
    return total / cover, unfold_time + fold_time


def psnr(image: np.ndarray, clean: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean((image.clip(0, 1) - clean) ** 2)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", type=Path, default=Path("denoised.png"))
    picture = parser.parse_args().picture

    clean = (
        load_sample_image("china.jpg")[:426].transpose(2, 0, 1).astype(np.float32, order="C") / 255
    )
    noisy = clean + NOISE * np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    ours, our_time = denoise(
        noisy,
        lambda image: plica.unfold(image, PATCH, stride=STRIDE),
        lambda columns, size: plica.fold(columns, size, PATCH, stride=STRIDE),
    )
    theirs, their_time = denoise(noisy, numpy_unfold, numpy_fold)
    both = np.concatenate([noisy, ours], axis=2).clip(0, 1).transpose(1, 2, 0)
    Image.fromarray((255 * both).round().astype(np.uint8)).save(picture)

    before, after = psnr(noisy, clean), psnr(ours, clean)
    print(f"Denoising: PSNR {before:.1f} dB before, {after:.1f} dB after; see {picture}")
    print(f"  pixels differ from NumPy's by at most {abs(ours - theirs).max():.1e}")
    print(f"  unfold and fold: plica {our_time:.1f} ms, NumPy {their_time:.1f} ms")
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


if __name__ == "__main__":
    main()
