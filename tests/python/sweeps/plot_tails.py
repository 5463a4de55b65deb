"""Draw the incomplete functions' errors and methods into a folder, and print the worst errors."""

import sys
from pathlib import Path

import gmpy2
import jax
import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from scipy import special

import plica
import tails
from plot_errors import plot

METHODS = ["series for small shapes", "uniform expansion", "power series", "continued fraction"]
COLOURS = ["#f2c14e", "#d1495b", "#66a182", "#30638e"]


def peers(name):
    modules = {"plica": plica, "SciPy": special, "JAX": jax.scipy.special}
    found = {label: getattr(module, name) for label, module in modules.items()}
    if name == "gammainc":
        found["PyTorch"] = lambda *given: torch.igamma(*map(torch.tensor, given))
    return found


def errors(panels):
    for row, dtype in zip(panels, (np.float32, np.float64), strict=True):
        for axes, family in zip(row, tails.FAMILIES, strict=True):
            points = tails.sample(np.random.default_rng(0), family, 3000, dtype, most=5)
            with tails.precisely():
                exact = [
                    gmpy2.exp(tails.log_tails(*map(gmpy2.mpfr, at))[0]) for at in points.T.tolist()
                ]
                kept = [i for i, each in enumerate(exact) if each > 1e-30]
                found = {}
                for label, function in peers(f"{family}inc").items():
                    got = np.asarray(function(*points))
                    found[label] = [tails.ulps(got[i], exact[i], dtype) for i in kept]
                    print(
                        family,
                        dtype.__name__,
                        label,
                        *(
                            f"{x:.3g}"
                            for x in np.quantile(found[label], [0.99, 1], method="higher")
                        ),
                    )
            plot(axes, f"{family}inc, {dtype.__name__}", points[0, kept], found)
            axes.set(xlabel="a", ylabel="error in ULP")
    panels[0, 0].legend(markerscale=4)


def methods(panels):
    """The rules at the top of gamma_tail.h and beta_tail.h."""
    a, x = np.meshgrid(*[np.logspace(-2, 4, 600)] * 2)
    chosen = np.select(
        [(a < 1) & (x < 1), (a >= 20) & (abs(x - a) <= 0.4 * a), x < a], [0, 1, 2], 3
    )
    panels[0].pcolormesh(a, x, chosen, cmap=ListedColormap(COLOURS), vmin=0, vmax=3)
    panels[0].set(title="gammainc(a, x)")
    a, x = np.meshgrid(np.logspace(-2, 4, 600), np.logspace(-5, np.log10(0.5), 600))
    b = 300
    size = a * b / (a + b)
    is_uniform = (size >= 20) & (abs((a + b) * x - a) <= 0.4 * size)
    chosen = np.select([(a < 1) & (b * x <= 1), is_uniform], [0, 1], 3)
    panels[1].pcolormesh(a, x, chosen, cmap=ListedColormap(COLOURS), vmin=0, vmax=3)
    panels[1].set(title=f"betainc(a, {b}, x)")
    for axes in panels:
        axes.set(xscale="log", yscale="log", xlabel="a", ylabel="x")
    panels[0].legend([Patch(color=each) for each in COLOURS], METHODS, loc="upper left")


if __name__ == "__main__":
    for draw, rows in ((errors, 2), (methods, 1)):
        figure, panels = plt.subplots(rows, 2, figsize=(11, 1.5 + 2.8 * rows), layout="constrained")
        draw(panels)
        figure.savefig(Path(sys.argv[1], f"incomplete-{draw.__name__}.png"), dpi=80)
