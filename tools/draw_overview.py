"""Draw the README's picture: python tools/draw_overview.py picture.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy import ndimage
from sklearn.datasets import load_sample_image

import plica


def draw_likelihood(axes: plt.Axes) -> None:
    theta, count, mu = torch.logspace(0, 8, 400), torch.tensor(3.0), 2.5
    stock = torch.distributions.NegativeBinomial(theta, logits=(mu / theta).log())
    axes.semilogx(theta, stock.log_prob(count), ".", color="C1", markersize=3, label="PyTorch")
    axes.semilogx(theta, plica.nb_log_prob(count, mu, theta), label="plica")
    axes.set(ylim=(-3, 0), xlabel="theta", title="A negative binomial's log P(3), in float32")
    axes.legend()


def details(tiles: np.ndarray) -> np.ndarray:
    return tiles - ndimage.uniform_filter(tiles, (1, 1, 17, 17), mode="constant")


def main() -> None:
    plt.rc("axes", titlesize=10)
    figure, (first, *others) = plt.subplots(1, 3, figsize=(11, 2.8), layout="constrained")
    draw_likelihood(first)
    image = load_sample_image("china.jpg").mean(-1)[40:296, 60:444]
    for axes, halo in zip(others, (0, 8), strict=True):
        result = plica.map_tiles(details, image, 64, halo=halo)
        axes.imshow(result, cmap="gray", vmin=-80, vmax=80)
        axes.set_title(f"A filter on tiles, with halo={halo}")
        axes.set_axis_off()
    figure.savefig(sys.argv[1], dpi=80)


if __name__ == "__main__":
    main()
