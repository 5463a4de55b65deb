"""The distances between all pairs of handwritten digits, from a triangle of their Gram matrix."""

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits

import plica
from timing import timed


def distances(points: np.ndarray) -> np.ndarray:
    gram = points @ points.T
    first, second = plica.triu_indices(*gram.shape, 1)
    lengths = gram.diagonal().copy()
    return np.asarray(np.sqrt(lengths[first] + lengths[second] - 2 * gram[first, second]))


def main() -> None:
    points, labels = load_digits(return_X_y=True)
    ours, our_time = timed(lambda: distances(points))
    theirs, their_time = timed(lambda: pdist(points))
    first, second = plica.triu_indices(len(labels), len(labels), 1)
    alike = labels[first] == labels[second]
    within, between = ours[alike].mean(), ours[~alike].mean()
    print(f"Distances: {len(ours):,} pairs; {within:.1f} within a class, {between:.1f} between")
    print(f"  they differ from pdist's by at most {abs(ours - theirs).max():.1e}")
    print(f"  plica and NumPy {our_time:.1f} ms, SciPy {their_time:.1f} ms")
    np.testing.assert_allclose(ours, theirs, rtol=1e-12)


if __name__ == "__main__":
    main()
