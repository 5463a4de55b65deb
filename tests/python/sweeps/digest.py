"""Prints the instruction set and a hash of many results, which every build must agree on."""

import hashlib
import itertools

import numpy as np

import entries
import plica
from arrays import FLOATS, NUMBERS, random_bits
from plica import _core
from plica._arrays import dispatch
from plica._catalogue import FUNCTIONS, OPERATORS, SAMPLERS


def fractions(rng, shape):
    """From -30 to 30. NumPy's own floats may differ in their last bit between processors."""
    return rng.integers(-30 * 2**48, 30 * 2**48, shape) / 2**48


def digest():
    """A hash of many results, each large enough for threads."""
    rng = np.random.default_rng(0)
    results = []
    for dtype in FLOATS:
        x = np.concatenate([random_bits(rng, 50001, dtype), fractions(rng, 50001).astype(dtype)])
        results += [plica.lgamma(x), *(plica.polygamma(n, x) for n in (0, 1, 2, 7, 100))]
        a, b, c = np.abs(x[-9000:]).reshape(3, -1, 10)
        results += [
            f(a, b) for f in (plica.lbeta, plica.log_rising, plica.log_binomial, plica.dirichlet_kl)
        ]
        results += [
            plica.nb_log_prob(a // 4, b, c, -a),
            plica.dirichlet_expectation(a),
            plica.segsum(a),
        ]
        results += [plica.fold(a, 19, (10,), reduce="mean", weight=b[0])]
        results += [plica.local_filter(a[None], np.stack([b, c])[None, :, :, 1:], (1, 2))]
    for name, dtype in itertools.product(sorted(FUNCTIONS), (np.float32, np.float64)):
        first, *others = entries.around_example(name, rng, (190, 67), dtype)
        arrays = first, *(each[: 1 if i else None] for i, each in enumerate(others))
        results += [value := entries.run(name, arrays), *entries.gradients(name, arrays, value)]
        if FUNCTIONS[name].reduces or not FUNCTIONS[name].has_axis:
            results += [entries.run(name, arrays, 0)]
    for name, dtype in itertools.product(sorted(SAMPLERS), (np.float32, np.float64)):
        *others, last = SAMPLERS[name].example[0]
        inputs = [*others, (last * rng.integers(1, 2**12, (90, 67)) / 2**10).astype(dtype)]
        arguments = OPERATORS[name].arguments(inputs=inputs, shape=[], seed=1)
        results += [dispatch.apply(name, arguments, None)]
    with np.errstate(invalid="ignore"):
        results = [np.nan_to_num(y.astype(np.float64), nan=0.25) for y in results]
    for dtype in NUMBERS:
        shape = (5, 27, 100 * 101)
        exact = dtype.kind in "iu"
        columns = random_bits(rng, shape, dtype) if exact else fractions(rng, shape).astype(dtype)
        image = plica.fold(columns, (100, 201), 3, padding=1, stride=(1, 2))
        results += [
            image,
            plica.unfold(image, 3),
            plica.triu(columns, 5),
            plica.tril_indices(500, 400),
            plica.tril_unpack(plica.tril_pack(image), 100, 201),
        ]
    return hashlib.sha256(b"".join(each.tobytes() for each in results)).hexdigest()


if __name__ == "__main__":
    print(_core.instruction_set(), digest())
