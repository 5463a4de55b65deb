"""Runs each function once on a GPU, with sums, gradients and odd strides, for Compute Sanitizer."""

import itertools

import cupy
import numpy as np

import entries
import plica
from operators import CALLS
from plica._catalogue import FUNCTIONS

rng = np.random.default_rng(0)
for name, dtype in itertools.product(FUNCTIONS, (np.float32, np.float64)):
    first, *others = map(cupy.asarray, entries.around_example(name, rng, (40, 68), dtype))
    for x in (first, -first, first[:, ::-1]):
        arrays = x, *(each[: 1 if i else None] for i, each in enumerate(others))
        entries.gradients(name, arrays, entries.run(name, arrays))
    if FUNCTIONS[name].reduces or not FUNCTIONS[name].has_axis:
        entries.run(name, arrays, 0)
for shape, call, _ in CALLS.values():
    call(cupy.asarray(rng.uniform(0.5, 1.5, shape)))
plica.lgamma(cupy.ones((99, 9))[:, ::2])
plica.segsum(cupy.ones((3, 70)))
plica.tril_indices(70, 71, like=cupy.empty(0))
cupy.cuda.Device().synchronize()
print("done")
