"""gamma, rgamma and gammasgn."""

import math

import mpmath as mp
import numpy as np
import pytest
from scipy import special

import plica
from reference import ulp_error


@pytest.mark.parametrize(("dtype", "bound", "reach"), [(np.float32, 2, 45), (np.float64, 8, 185)])
@pytest.mark.parametrize("name", ["gamma", "rgamma"])
def test_errors(device, rng, name, dtype, bound, reach):
    tiny = 2.0 ** rng.uniform(np.finfo(dtype).minexp - 10, 1, 500) * rng.choice([-1, 1], 500)
    beside_poles = -rng.integers(1, reach, 500) + 10 ** rng.uniform(-13, -1, 500) * rng.choice(
        [-1, 1], 500
    )
    x = np.concatenate(
        [rng.uniform(-reach, reach, 3000), rng.uniform(-4, 4, 1000), tiny, beside_poles]
    ).astype(dtype)
    x = x[(x > 0) | (x % 1 != 0)]
    got = device.call(getattr(plica, name), x)
    with mp.workprec(120):
        assert (
            max(
                ulp_error(y, getattr(mp, name)(float(at)), dtype)
                for at, y in zip(x, got, strict=True)
            )
            <= bound
        )


@pytest.mark.parametrize("name", ["gamma", "rgamma"])
def test_floats_of_every_size_against_float64(device, rng, name):
    worst = [2.5873687, 2.547794, 3.8146889e-06]
    x = np.float32([*worst, *2 ** rng.uniform(-41, 5.1, 10_000), *rng.uniform(0, 35, 10_000)])
    right = getattr(plica, name)(x.astype(np.float64))
    errors = abs(device.call(getattr(plica, name), x) - right)
    assert (errors <= 2 * np.spacing(right.astype(np.float32))).all()


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", ["gamma", "rgamma", "gammasgn"])
def test_special_values_are_scipys(device, name, dtype):
    x = np.array(
        [0.0, -0.0, -1, -2, -3e4, math.inf, -math.inf, math.nan, 200, 3e4, -200.5, -201.5, 1, 2]
    )
    got, expected = (
        device.call(getattr(plica, name), x.astype(dtype)),
        getattr(special, name)(x),
    )
    np.testing.assert_array_equal(got, expected)
    assert (np.signbit(got) == np.signbit(expected))[~np.isnan(expected)].all()


def test_signs_and_factorials(device, rng):
    x = np.concatenate([rng.uniform(-30, 3, 1000), [-1e-300, -(2.0**51) - 0.5]])
    np.testing.assert_array_equal(device.call(plica.gammasgn, x)[:-1], special.gammasgn(x)[:-1])
    assert device.call(plica.gammasgn, x)[-1] == -1
    factorials = np.float32(list(map(math.factorial, range(30))))
    assert (device.call(plica.gamma, np.arange(1, 31, dtype=np.float32)) == factorials).all()
    assert device.call(plica.gamma, np.arange(1, 19)).tolist() == list(
        map(math.factorial, range(18))
    )


def test_rgamma_has_derivatives_at_the_poles(torch_device):
    torch = pytest.importorskip("torch")
    x = torch.tensor(
        [0, -1, -2, -3, 0.5], dtype=torch.float64, device=torch_device, requires_grad=True
    )
    assert torch.autograd.grad(plica.rgamma(x).sum(), x)[0][:4].tolist() == pytest.approx(
        [1, -1, 2, -6]
    )
    assert torch.autograd.gradgradcheck(plica.rgamma, x)
