"""Draw the windows of each edge rule: python tools/draw_edges.py picture.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import plica

LENGTH, KERNEL, STRIDE = 9, 4, 3


def main() -> None:
    signal = np.arange(1, LENGTH + 1)[None]
    figure, panels = plt.subplots(1, 3, figsize=(11, 1.9), layout="constrained")
    for axes, edge in zip(panels, ("drop", "shift", "pad"), strict=True):
        window = {"stride": STRIDE, "edge": edge, "layout": "patches"}
        windows = plica.unfold(signal, (KERNEL,), **window)[:, 0]
        cells = np.full((4, LENGTH + 1), -1)
        cells[0, :LENGTH] = signal
        for row, each in enumerate(windows, 1):
            cells[row, each[0] - 1 : each[0] - 1 + KERNEL] = each
        shades = np.ma.masked_where(cells < 0, (cells > 0) * (1 + (np.arange(4) > 0))[:, None])
        axes.imshow(shades, cmap="Pastel2", vmin=-1, vmax=7)
        for (row, col), value in np.ndenumerate(cells):
            axes.text(col, row, value if value >= 0 else "", ha="center", va="center")
        axes.set_title(f'edge="{edge}"', fontsize=10)
        axes.set_axis_off()
    figure.savefig(sys.argv[1], dpi=80)


if __name__ == "__main__":
    main()
