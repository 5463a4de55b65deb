"""Draw the manual's plots of error against the argument, into a folder."""

import functools
import sys
from pathlib import Path

import jax
import matplotlib.pyplot as plt
import numpy as np
import torch
from scipy import special

import likelihoods as lk
import plica
from reference import LGAMMA, exact_gamma, gamma_function, ulp_error

lg = torch.lgamma
jax_trigamma = functools.partial(jax.scipy.special.polygamma, 1)
jax.config.update("jax_enable_x64", True)


def plot(axes, title, x, errors):
    for label, values in errors.items():
        axes.plot(
            x,
            np.clip(values, 1e-2, 1e9),
            ".",
            markersize=2,
            label=label,
            zorder=2 + (label == "plica"),
        )
    axes.set(title=title, yscale="log", xscale="symlog" if min(x) < 0 else "log")


def gamma(panels):
    rng = np.random.default_rng(0)
    points = np.concatenate(
        [rng.uniform(-20, 0, 300), rng.uniform(0, 3, 300), 10 ** rng.uniform(0, 3, 200)]
    )
    for row, dtype in zip(panels, (np.float32, np.float64), strict=True):
        x = points.astype(dtype)
        for axes, order, name in zip(
            row, (LGAMMA, 0, 1), ("lgamma", "digamma", "trigamma"), strict=True
        ):
            exact = [exact_gamma(order, each) for each in x]
            results = {
                "plica": gamma_function(order)(x),
                "PyTorch": lg(torch.tensor(x))
                if order == LGAMMA
                else torch.tensor(x).polygamma(order),
                "SciPy": special.gammaln(x)
                if order == LGAMMA
                else special.polygamma(order, x).astype(dtype),
                "JAX": np.asarray([jax.lax.lgamma, jax.lax.digamma, jax_trigamma][order + 1](x)),
            }
            errors = {
                label: [ulp_error(*pair, dtype) for pair in zip(y, exact, strict=True)]
                for label, y in results.items()
            }
            plot(axes, f"{name}, {dtype.__name__}", x, errors)


def plain_nb(x, mu, theta):
    logs = theta * (theta / (theta + mu)).log() + x * (mu / (theta + mu)).log()
    return lg(x + theta) - lg(theta) - lg(x + 1) + logs


def plain_kl(a, b):
    return torch.distributions.kl_divergence(*map(torch.distributions.Dirichlet, (a, b)))


# title: (the arguments at t, plica's function, the plain formula, the exact value)
RECIPES = {
    "lbeta(2, t)": (
        lambda t: (2, t),
        plica.lbeta,
        lambda a, b: lg(a) + lg(b) - lg(a + b),
        lk.ELEMENTWISE["lbeta"].exact,
    ),
    "log_rising(t, 3)": (
        lambda t: (t, 3),
        plica.log_rising,
        lambda x, k: lg(x + k) - lg(x),
        lk.ELEMENTWISE["log_rising"].exact,
    ),
    "log_binomial(t + 3, 3)": (
        lambda t: (t + 3, 3),
        plica.log_binomial,
        lambda n, k: lg(n + 1) - lg(k + 1) - lg(n - k + 1),
        lk.ELEMENTWISE["log_binomial"].exact,
    ),
    "nb_log_prob(3, 2.5, t)": (
        lambda t: (3, 2.5, t),
        plica.nb_log_prob,
        plain_nb,
        lk.nb,
    ),
    "dirichlet_expectation([t, t])[0]": (
        lambda t: ([t, t],),
        lambda a: plica.dirichlet_expectation(a)[0],
        lambda a: a[0].digamma() - a.sum().digamma(),
        lambda a: lk.expectation(a)[0],
    ),
    "dirichlet_kl([t, t], [t + 1, t])": (
        lambda t: ([t, t], [t + 1, t]),
        plica.dirichlet_kl,
        plain_kl,
        lk.kl,
    ),
}


def recipes(panels):
    ts = np.logspace(-3, 9, 200)
    for axes, (title, (arguments, ours, plain, exact)) in zip(
        panels.flat, RECIPES.items(), strict=True
    ):
        errors = {"plica": [], "the plain formula": []}
        for t in ts:
            at = [np.array(each, np.float32) for each in arguments(t)]
            for values, function in zip(errors.values(), (ours, plain), strict=True):
                values.append(
                    lk.error(
                        float(function(*map(torch.tensor, at))), lk.exactly(exact, *at), np.float32
                    )
                )
        plot(axes, title, ts, errors)


if __name__ == "__main__":
    for draw in (gamma, recipes):
        figure, panels = plt.subplots(2, 3, figsize=(11, 6), layout="constrained")
        draw(panels)
        figure.supylabel("error in ULP")
        panels[0, 0].legend(markerscale=4)
        figure.savefig(Path(sys.argv[1], f"{draw.__name__}-errors.png"), dpi=80)
