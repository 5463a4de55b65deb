"""Python numbers and long integers count as they are given, though the work is in float32."""

import numpy as np
import pytest

import likelihoods as lk
import plica


def assert_within_the_bound(got, function, arguments, lenient=False):
    """Float64 is the reference. A lenient bound adds what 4 ULP in one argument would change."""
    wide = [np.float64(each) for each in arguments]
    right = function(*wide)
    allowed = 32 * np.spacing(np.float32(np.maximum(abs(right), 1)))
    if lenient:
        moved = (
            [each + 4.0 * np.spacing(np.float32(each)) * (i == j) for j, each in enumerate(wide)]
            for i in range(len(wide))
        )
        allowed += np.nanmax([abs(function(*each) - right) for each in moved], 0)
    assert got.dtype == np.float32
    assert np.all((got == np.float32(right)) | (abs(got - right) <= allowed)), arguments


@pytest.mark.parametrize("name", lk.ELEMENTWISE)
def test_a_number_keeps_the_bound(device, rng, name):
    likelihood = lk.ELEMENTWISE[name]
    for point in np.transpose(likelihood.sample(rng, 100)):
        is_number = rng.permutation([True, False, *(rng.random(len(point) - 2) < 0.5)])
        arguments = [
            float(x) if own else np.float32([x]) for x, own in zip(point, is_number, strict=True)
        ]
        got = device.call(likelihood.call, *arguments)
        assert_within_the_bound(got, likelihood.call, arguments, likelihood.from_logarithm)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (plica.poisson_log_prob, ([1e7 + 5000], 1e7 + 0.4)),
        (plica.nb_log_prob, ([1e7 + 5000], 1e7 + 0.4, 1e9)),
        (plica.binomial_log_prob, ([999_990], [1e6], 1 - 1.1e-6)),
        (plica.binomial_log_prob, ([1e6], [1e6], 1 - 1e-9)),
        (plica.beta_binomial_log_prob, ([5e6 + 3000], [1e7], 1e7 + 0.4, 1e7 - 0.4)),
        (plica.gamma_log_prob, ([1e8 + 5e4], 1e7 + 0.4, 0.1)),
        (plica.beta_log_prob, (1 - 1.1e-6, [1e6], [2])),
        (plica.student_t_log_prob, ([1000.125], [3], 1000.1, 0.01)),
        (plica.poisson_log_prob, ([1], 1e-50)),
    ],
)
def test_numbers_whose_rounding_would_show(device, function, arguments):
    arguments = [np.float32(each) if isinstance(each, list) else each for each in arguments]
    assert_within_the_bound(device.call(function, *arguments), function, arguments)


@pytest.mark.parametrize(
    ("function", "at"),
    [
        (lambda x: plica.student_t_log_prob(x, 3, 1000.1, 0.01), 1000.1),
        (lambda x: plica.gamma_log_prob(x, 1.00000001, 7.7), 1e-9),
        (lambda x: plica.beta_log_prob(x, 1.00000001, 7.7), 1e-9),
        (lambda x: plica.beta_log_prob(x, 2, 1.00000001), 1 - 2**-24),
        (lambda logits: plica.nb_log_prob(1e6, logits=logits, theta=1000000.3), 0),
    ],
)
def test_a_gradient_sees_the_whole_number(torch_device, function, at):
    torch = pytest.importorskip("torch")
    x = torch.tensor([at], dtype=torch.float32, device=torch_device, requires_grad=True)
    got, right = (torch.autograd.grad(function(each), each)[0].item() for each in (x, x.double()))
    assert got == pytest.approx(right, rel=1e-5)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64, np.uint64])
def test_long_counts_are_not_rounded(device, rng, dtype):
    n = np.where(rng.random((70, 9)) < 0.2, 2**30 + 1, 50).astype(dtype)
    k, p = n - rng.integers(0, 3, n.shape).astype(dtype), np.float32([1 - 2**-24])
    got = device.call(plica.binomial_log_prob, k, n, p)
    assert_within_the_bound(got, plica.binomial_log_prob, (k, n, p))
    k, rate = k + (n > 50) * dtype(100_030), n.astype(np.float32)
    got = device.call(plica.poisson_log_prob, k, rate)
    assert_within_the_bound(got, plica.poisson_log_prob, (k, rate))


@pytest.mark.parametrize("dtype", [np.int8, np.int16, np.int32, np.int64])
def test_negative_counts_stay_negative(device, dtype):
    got = device.call(plica.poisson_log_prob, np.array([-1, 0, -128], dtype), np.float32([2]))
    assert got.tolist() == [-np.inf, -2, -np.inf]


def test_long_sparse_counts_are_not_rounded(torch_device):
    torch = pytest.importorskip("torch")
    x = torch.zeros(40, 50, dtype=torch.int64, device=torch_device)
    x[::7, 3::11] = 2**30 + 100_031
    rate = np.float32([2**30])
    got = plica.poisson_log_prob(x.to_sparse_csr(), torch.tensor(rate, device=torch_device))
    assert_within_the_bound(got.cpu().numpy(), plica.poisson_log_prob, (x.cpu().numpy(), rate))
