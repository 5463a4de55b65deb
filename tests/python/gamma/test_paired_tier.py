"""Where float64 is slow, ordinary calls must do without it, and lose nothing.

CUDA takes pairs under PLICA_CUDA_DOUBLES=slow, with which test_cuda.py runs this file again.
"""

import contextlib
import ctypes

import numpy as np
import pytest

import plica
import simulator
from devices import Metal
from plica._arrays import dispatch, ndarrays
from plica._catalogue import FUNCTIONS, OPERATORS, SAMPLERS

ITERATING = [name for name, each in FUNCTIONS.items() if each.iterates]
COUNT = 2000


@contextlib.contextmanager
def in_the_first_tier():
    later = ctypes.c_long.in_dll(simulator.compiled(plica.metal.source()), "in_later_tiers")
    later.value = 0
    yield
    assert later.value <= COUNT / 100


def ordinary(name, rng, zi_logits=-np.inf):
    """Shapes from 0.1 to 1e4, and a uniform chance in place of the outcome."""
    sizes = np.exp(rng.uniform(np.log(0.1), np.log(1e4), (4, COUNT)))
    chances = rng.random((4, COUNT))
    others = {
        **dict.fromkeys(("x", "k", "p", "q"), chances),
        **dict.fromkeys(("log_rate", "log_mu"), np.log(sizes)),
        "logits": 4 * chances - 3,
        "zi_logits": zi_logits + chances,
        "n": np.ceil(sizes),
    }
    names = OPERATORS[name].names[: OPERATORS[name].arity]
    return [np.float32(others.get(each, sizes)[i]) for i, each in enumerate(names)]


def with_outcomes(name, rng, **keywords):
    arguments = ordinary(name, rng, **keywords)
    if "_cdf" in name:
        arguments[0] = run(ndarrays.run, name.replace("_cdf", "_quantile"), arguments)[0]
    elif not ("quantile" in name or name.endswith("inv")):
        inverse = "betaincinv" if "beta" in name else "gammaincinv"
        arguments[-1] = run(ndarrays.run, inverse, arguments)[0]
    return arguments


def run(apply, name, inputs, wanted=0, **fields):
    if not wanted:
        return [apply(name, OPERATORS[name].arguments(inputs=inputs, **fields), None)]
    operator, grad = OPERATORS[f"_{name}_gradients"], np.ones_like(inputs[0])
    given = operator.arguments(inputs=inputs, grad=grad, wanted=wanted, **fields)
    return [each for each in apply(operator.name, given, None) if each is not None]


def differentiable(name, fixed=("zi_logits",)):
    """All but the counts."""
    names = OPERATORS[name].names[: OPERATORS[name].arity]
    fixed += ("x", "k", "n") if name.startswith(("poisson", "binomial", "nb")) else ()
    return sum(1 << i for i, each in enumerate(names) if each not in fixed)


@pytest.mark.parametrize("name", ITERATING)
def test_ordinary_tails_and_quantiles_take_no_float64(name, rng):
    arguments = with_outcomes(name, rng)
    for wanted in 0, differentiable(name):
        with in_the_first_tier():
            run(Metal().apply, name, arguments, wanted)


@pytest.mark.parametrize("name", SAMPLERS)
def test_ordinary_draws_take_no_float64(name, rng):
    arguments, fields = ordinary(name, rng), {"shape": [], "seed": 1, "dtype": np.float32}
    if SAMPLERS[name].has_axis:
        arguments = [each.reshape(-1, 4) for each in arguments]
        arguments[0] = arguments[0][:, :1] if len(arguments) == 2 else arguments[0]
    for wanted in {0, 0 if SAMPLERS[name].counts else differentiable(name)}:
        with in_the_first_tier():
            run(Metal().apply, name, arguments, wanted, **fields)


def test_the_count_sees_a_later_tier():
    with pytest.raises(AssertionError), in_the_first_tier():
        Metal().call(plica.gammainc, np.full(COUNT, 1e6, np.float32), 1e6)


def on_cuda(name, arguments, out):
    import cupy

    given = tuple(cupy.asarray(x) if isinstance(x, np.ndarray) else x for x in arguments)
    found = dispatch.apply(name, given, out)
    return found.get() if hasattr(found, "get") else [x if x is None else x.get() for x in found]


@pytest.fixture(params=["metal", "cuda"])
def in_pairs(request):
    if request.param == "metal":
        return Metal().apply
    request.getfixturevalue("gpu")
    return on_cuda


@pytest.mark.parametrize("name", ITERATING)
def test_pairs_give_what_doubles_do(in_pairs, name, rng):
    """Half the arguments are moved by any factor, to the ends of what pairs take and beyond."""
    arguments = with_outcomes(name, rng, zi_logits=rng.choice([-np.inf, -2], COUNT))
    for each, label in zip(arguments, OPERATORS[name].names, strict=False):
        factors = 2 ** (rng.uniform(-45, 45, COUNT) * rng.random(COUNT) ** 2)
        each *= np.where(rng.random(COUNT) < 0.5, factors, 1)
        each[:] = np.ceil(each) if label == "n" else each
    tail = rng.integers(4)
    fields = {"tail": tail} if FUNCTIONS[name].takes_tail else {}
    if "quantile" in name and tail >= 2:
        arguments[0] = np.log(arguments[0])
    wanted = differentiable(name, ())
    (value, *slopes), (right, *right_slopes) = (
        [*run(apply, name, arguments, **fields), *run(apply, name, arguments, wanted, **fields)]
        for apply in (in_pairs, ndarrays.run)
    )
    np.testing.assert_allclose(value, right, rtol=2.0**-22, atol=2e-38)
    moved = np.float64([each for i, each in enumerate(arguments) if wanted >> i & 1])
    with np.errstate(all="ignore"):  # by theta and df, terms of this size cancel
        terms = np.fmax.reduce([abs(right), *abs(moved * right_slopes)]) / abs(moved)
    slack = 1e-8 * np.nan_to_num(terms, posinf=0) + 2e-38
    assert np.isclose(slopes, right_slopes, 1e-5, slack, equal_nan=True).all()
