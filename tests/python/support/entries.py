"""The catalogue's functions as users call them, with valid arguments."""

import numpy as np

import laws
import likelihoods as lk
import plica
from plica._arrays import dispatch
from plica._catalogue import FUNCTIONS, OPERATORS


def public_call(name):
    if name in lk.ALL:
        return lk.ALL[name].call
    if name in laws.ENTRIES:
        return laws.ENTRIES[name]
    function = getattr(plica, name)
    return (
        (lambda x, **keywords: function(3, x, **keywords))
        if FUNCTIONS[name].takes_order
        else function
    )


PUBLIC = [name for name in FUNCTIONS if not name.startswith("_")]
ELEMENTWISE = [name for name in PUBLIC if not FUNCTIONS[name].has_axis]


def _centres(name):
    return np.reshape(FUNCTIONS[name].example[0], (FUNCTIONS[name].arity, -1))[:, 0]


def arguments_of(name, dtype=np.float32):
    """Valid ones, near the entry's example. The last of several is a Python number."""
    centres, rng = _centres(name), np.random.default_rng(0)
    arrays = [(each + rng.uniform(0.01, 0.2, (4, 3))).astype(dtype) for each in centres]
    return arrays if len(arrays) == 1 else [*arrays[:-1], float(centres[-1]) + 0.25]


def around_example(name, rng, shape, dtype):
    """From half to 1.5 times each argument, in exact steps so that all processors agree."""
    return [
        ((centre or 1) * (rng.integers(2**22, 3 * 2**22, shape) / 2**23)).astype(dtype)
        for centre in _centres(name)
    ]


def run(name, arrays, sum_over=None, out=None):
    """An entry's operator, which takes a sum whether or not its public function does."""
    return dispatch.apply(
        name, OPERATORS[name].arguments(inputs=arrays, n=3, sum_over=sum_over), out
    )


def gradients(name, arrays, grad, sum_over=None):
    if FUNCTIONS[name].order is not None:
        return ()  # they are the next order's values
    operator, wanted = OPERATORS[f"_{name}_gradients"], 2 ** len(arrays) - 1
    arguments = operator.arguments(inputs=arrays, sum_over=sum_over, grad=grad, wanted=wanted)
    return dispatch.apply(operator.name, arguments, None)[: len(arrays)]
