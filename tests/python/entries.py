"""The catalogue's functions as users call them, with valid arguments."""

import numpy as np

import likelihoods as lk
import plica
from plica._catalogue import FUNCTIONS


def public_call(name):
    if name in lk.ALL:
        return lk.ALL[name].call
    function = getattr(plica, name)
    return (
        (lambda x, **keywords: function(3, x, **keywords))
        if FUNCTIONS[name].takes_order
        else function
    )


PUBLIC = [name for name in FUNCTIONS if not name.startswith("_")]
ELEMENTWISE = [name for name in PUBLIC if not FUNCTIONS[name].has_axis]


def arguments_of(name, dtype=np.float32):
    """Valid ones, near the entry's example. The last of several is a Python number."""
    function, rng = FUNCTIONS[name], np.random.default_rng(0)
    centres = np.reshape(function.example[0], (function.arity, -1))[:, 0]
    arrays = [(each + rng.uniform(0.01, 0.2, (4, 3))).astype(dtype) for each in centres]
    return arrays if len(arrays) == 1 else [*arrays[:-1], float(centres[-1]) + 0.25]
