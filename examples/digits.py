"""Classify handwritten digits with one Dirichlet-multinomial a class, fitted by Newton's method.

A pixel of these 8 x 8 images counts the inked dots in a 4 x 4 block of a scan.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import plica
from timing import timed

PRIOR = 0.05  # the weight of a gamma prior, which keeps alpha positive for a pixel that has no ink
STEPS = 30

Function = Callable[[np.ndarray], np.ndarray]


class Gamma(NamedTuple):
    log_rising: Callable[[np.ndarray, np.ndarray], np.ndarray]
    digamma: Function
    trigamma: Function


PLICA = Gamma(plica.log_rising, plica.digamma, plica.trigamma)
SCIPY = Gamma(
    lambda x, k: special.gammaln(x + k) - special.gammaln(x),
    special.digamma,
    lambda x: special.polygamma(1, x),
)


def rise(function: Function, start: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return function(start + counts) - function(start)


def fit(counts: np.ndarray, gamma: Gamma) -> np.ndarray:
    totals = counts.sum(1)
    alpha = (counts.mean(0) + 0.01) / 4
    for _ in range(STEPS):
        gradient = rise(gamma.digamma, alpha, counts).sum(0) + PRIOR * (1 / alpha - 1)
        gradient -= rise(gamma.digamma, alpha.sum(), totals).sum()
        # The Hessian is a diagonal plus a constant, so Sherman-Morrison inverts it.
        diagonal = rise(gamma.trigamma, alpha, counts).sum(0) - PRIOR / alpha**2
        constant = -rise(gamma.trigamma, alpha.sum(), totals).sum()
        shared = (gradient / diagonal).sum() / (1 / constant + (1 / diagonal).sum())
        alpha = np.clip(alpha - (gradient - shared) / diagonal, alpha / 2, alpha * 2)
    return alpha


def log_likelihoods(counts: np.ndarray, alphas: np.ndarray, gamma: Gamma) -> np.ndarray:
    """Of each image under each class, up to a term that all classes share."""
    pixels = gamma.log_rising(alphas, counts[:, None]).sum(-1)
    return pixels - gamma.log_rising(alphas.sum(1), counts.sum(1, keepdims=True))


def main() -> None:
    train, test, train_labels, test_labels = train_test_split(
        *load_digits(return_X_y=True), random_state=0
    )

    def classify(gamma: Gamma) -> np.ndarray:
        alphas = np.stack([fit(train[train_labels == digit], gamma) for digit in range(10)])
        return log_likelihoods(test, alphas, gamma)

    ours, our_time = timed(lambda: classify(PLICA))
    theirs, their_time = timed(lambda: classify(SCIPY))
    accuracy = np.mean(ours.argmax(1) == test_labels)
    print(f"Digits: {accuracy:.1%} of {len(test)} held-out images are right")
    print(f"  log-likelihoods differ from SciPy's by at most {abs(ours - theirs).max():.1e}")
    print(f"  plica {our_time:.1f} ms, SciPy {their_time:.1f} ms")
    np.testing.assert_allclose(ours, theirs, rtol=1e-9)


if __name__ == "__main__":
    main()
