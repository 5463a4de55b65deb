"""Draw what unfold makes of a small image: python tools/draw_layouts.py picture.png"""

import sys
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import plica


def draw(axes: Any, title: str, cells: np.ndarray) -> None:
    axes.imshow(np.ma.masked_less(cells, 0), cmap="Set3", vmin=0, vmax=12)
    for (row, col), value in np.ndenumerate(cells):
        axes.text(col, row, value if value >= 0 else "", ha="center", va="center")
    axes.set_title(title, fontsize=9)
    axes.set_axis_off()


def main() -> None:
    image = np.arange(1, 10).reshape(1, 3, 3)
    patches = plica.unfold(image, 2, layout="patches")[:, 0]
    figure, (top, bottom) = plt.subplots(2, 4, figsize=(10, 4), layout="constrained")
    draw(top[0], "x: (C, H, W) = (1, 3, 3)", image[0])
    draw(top[1], 'unfold(x, 2): "columns", (C·4, L)', plica.unfold(image, 2))
    spaced = np.hstack(np.pad(patches, [(0, 0), (0, 0), (0, 1)], constant_values=-1))
    draw(top[2], '"patches", (L, C, 2, 2)', spaced)
    top[3].set_axis_off()
    for axes, mode in zip(bottom, ("zeros", "reflect", "replicate", "circular"), strict=True):
        padded = plica.unfold(image, 5, padding=1, padding_mode=mode).reshape(5, 5)
        draw(axes, f'padding=1, "{mode}"', padded)
    figure.savefig(sys.argv[1], dpi=80)


if __name__ == "__main__":
    main()
