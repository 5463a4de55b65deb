"""The catalogue on the simulated Metal grid. It has the CPU's tiers, and so mostly its bits."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_sums import SUMMABLE, arguments_for, assert_sum_of, shapes

import likelihoods as lk
import plica
import simulator
from arrays import assert_same_bits, seeds
from devices import CPU, MetalKeepingSubnormals
from plica._arrays import ndarrays
from plica._catalogue import FUNCTIONS

METAL = MetalKeepingSubnormals()
EDGES = [0, -0.0, 1, 2, -1, -2.5, 0.5, 1e-42, 1e-20, 1e20, 3e38, np.inf, -np.inf, np.nan]


@pytest.mark.parametrize("name", [name for name, each in FUNCTIONS.items() if each.order is None])
def test_values_and_gradients_are_the_cpus(rng, name):
    function = FUNCTIONS[name]
    usual = (
        lk.ALL[name].sample(rng, 600) if name in lk.ALL else 3 * rng.random((function.arity, 600))
    )
    arguments = np.hstack([usual, rng.choice(EDGES, (function.arity, 900))]).astype(np.float32)
    arguments = tuple(arguments.reshape(function.arity, -1, 2))
    expected = ndarrays.run(name, (*arguments, -1), None)
    grad = rng.integers(-1, 2, expected.shape).astype(np.float32)
    pairs = zip(
        [METAL.apply(name, (*arguments, -1), None), *METAL.gradients(name, arguments, grad)],
        [expected, *CPU.gradients(name, arguments, grad)],
        strict=True,
    )
    for got, right in pairs:
        np.testing.assert_allclose(got, right, rtol=4e-6, atol=4e-6)
        # A row is added in another order, what iterates starts in pairs of floats, and a subnormal
        # number skips the first tier.
        if not function.has_axis and not function.iterates:
            normal = (np.array(arguments) != np.float32(1e-42)).all(0)
            np.testing.assert_array_equal(got[normal], right[normal])


@given(st.sampled_from(SUMMABLE), shapes, seeds)
def test_the_gradient_of_a_broadcast_argument_is_summed(name, shape, rng):
    arguments = arguments_for(name, rng, shape, np.float32)
    unsummed = shape[:-1] if name in lk.ALONG_AXIS else shape
    axes = tuple(int(each) for each in np.flatnonzero(rng.random(len(unsummed)) < 0.5))
    grad = np.float32(rng.integers(0, 3, [1 if i in axes else n for i, n in enumerate(unsummed)]))
    got = METAL.gradients(name, arguments, grad.squeeze(axes), axes)
    full = np.broadcast_arrays(*arguments)
    terms = METAL.gradients(name, full, np.broadcast_to(grad, unsummed))
    for own, each in zip(got, terms, strict=True):
        assert_sum_of(own, each, tuple(i for i, size in enumerate(own.shape) if size == 1))


def test_a_number_keeps_its_precision():
    k = np.float32([2e7])
    assert METAL.call(plica.log_binomial, 20_000_001.0, k) == np.float32(16.811243)
    assert METAL.call(plica.lbeta, np.float32([2]), 1e39) == np.float32(-179.60164)


SOFT = """
extern "C" void soft(const Soft* in, Soft* out, int count) {
  for (int i = 0; i < count; ++i, in += 3, out += 8) {
    const Soft a = in[0], b = in[1];
    const Soft all[] = {a + b, a * b, a / b, soft_sqrt(a), soft_rint(a), softened(narrowed(a)),
                        softened((a < b) + 2.0F * (a <= b) + 4.0F * (a == b)),
                        soft_fma(a, b, in[2])};
    for (int j = 0; j < 8; ++j) out[j] = all[j];
  }
}
"""


def test_soft_doubles_round_as_the_hardware_does(rng):
    gmpy2 = pytest.importorskip("gmpy2")
    source = plica.metal.source()
    library = simulator.compiled(
        source[: source.index("// A thread's number has the digits")].rpartition(
            "namespace plica {"
        )[0]
        + "using namespace plica::grid;"
        + SOFT
    )
    count = 30_000
    near = rng.integers(-9, 9, (count, 3)) * 2.0 ** rng.integers(-60, 60, (count, 3)) + 1
    cancelling = rng.normal(size=(count, 3))
    cancelling[:, 2] = -cancelling[:, 0] * cancelling[:, 1]
    anything = rng.integers(0, 2**64, (count, 3), np.uint64).view(float)
    tiny = rng.normal(size=(count, 3)) * 2.0 ** rng.choice(
        [-1060, -1022, -530, -140, 0], (count, 3)
    )
    x = np.vstack([near, cancelling, anything, tiny, rng.choice([*EDGES, 2.5, 1e308], (count, 3))])
    got = np.empty((len(x), 8))
    library.soft(*(np.ctypeslib.as_ctypes(each) for each in (x, got)), len(x))
    a, b, _ = x.T
    with np.errstate(all="ignore"), gmpy2.context(gmpy2.ieee(64)):
        tests = (a < b) + 2.0 * (a <= b) + 4.0 * (a == b)
        fused = [float(gmpy2.fma(*map(gmpy2.mpfr, each))) for each in x.tolist()]
        right = np.array(
            [a + b, a * b, a / b, np.sqrt(a), np.rint(a), np.float32(a), tests, fused]
        ).T
    assert_same_bits(np.where(np.isnan(got), np.nan, got), np.where(np.isnan(right), np.nan, right))
