"""torch.distributions with plica's likelihoods behind it."""

import pytest
import torch
from scipy import special, stats
from torch import distributions as d
from torch.testing import assert_close

import plica.torch
from plica.torch._drop_in import devices
from processes import python
from pyro_import import distributions as pyro

MAKERS = {
    "NegativeBinomial": lambda a, b: d.NegativeBinomial(a, logits=b),
    "NegativeBinomial by probs": lambda a, b: d.NegativeBinomial(a, b / 3),
    "Poisson": lambda a, b: d.Poisson(a * b),
    "Binomial": lambda a, b: d.Binomial(9, logits=a - b),
    "Binomial by probs": lambda a, b: d.Binomial(9, a / (a + b)),
    "Gamma": d.Gamma,
    "Chi2": lambda a, b: d.Chi2(a + b),
    "Beta": d.Beta,
    "StudentT": lambda a, b: d.StudentT(a, b, a),
    "Dirichlet": lambda a, b: d.Dirichlet(a * b),
}


def parameters(device):
    torch.manual_seed(0)
    return [
        torch.rand(shape, dtype=torch.float64, device=device).add(1).requires_grad_()
        for shape in ((2, 1), (3,))
    ]


def calls_plica(function):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function()
    return any(
        each.name.startswith("plica") and "gamma" not in each.name[-5:] for each in profile.events()
    )


@pytest.mark.parametrize("name", MAKERS)
def test_log_prob_is_fused_and_agrees(torch_device, name):
    d.Distribution.set_default_validate_args(True)  # torch.compile turns it off for good
    given = parameters(torch_device)
    value = MAKERS[name](*given).sample((4,))

    def step():
        result = MAKERS[name](*given).log_prob(value)
        return result, torch.autograd.grad(result.sum(), given)

    stock = step()
    with plica.torch.enabled(distributions=True):
        assert calls_plica(step)
        assert_close(step(), stock)
        with pytest.raises(ValueError, match="within the support"):
            MAKERS[name](*given).log_prob(value * torch.nan)
    with plica.torch.enabled():
        assert not calls_plica(step)


@pytest.mark.parametrize("name", ["Beta", "Dirichlet"])
def test_divergences(torch_device, name):
    a, b = parameters(torch_device)

    def step():
        result = d.kl_divergence(MAKERS[name](a, b), MAKERS[name](b, b))
        return result, torch.autograd.grad(result.sum(), (a, b))

    stock = step()
    with plica.torch.enabled(distributions=True):
        assert calls_plica(step)
        assert_close(step(), stock)
    assert not calls_plica(step)


def test_values_that_pytorch_gets_wrong():
    p, q = (d.Dirichlet(torch.tensor(each)) for each in ([1e6, 2e6], [1.1e6, 2.2e6]))
    with plica.torch.enabled(distributions=True):
        assert d.kl_divergence(p, q).item() == pytest.approx(0.00234491, rel=1e-5)
        assert d.Binomial(4e6, 0.3).log_prob(torch.tensor(1.2e6)).item() == pytest.approx(
            -7.7395172
        )


def test_a_later_enable_turns_nothing_off():
    stock = d.Gamma.log_prob
    plica.torch.enable(distributions=True)
    plica.torch.enable()
    assert d.Gamma.log_prob is not stock
    plica.torch.disable()
    assert d.Gamma.log_prob is stock


PEERS = {
    "NegativeBinomial": lambda a, b: stats.nbinom(a, special.expit(-b)),
    "NegativeBinomial by probs": lambda a, b: stats.nbinom(a, 1 - b / 3),
    "Poisson": lambda a, b: stats.poisson(a * b),
    "Binomial": lambda a, b: stats.binom(9, special.expit(a - b)),
    "Binomial by probs": lambda a, b: stats.binom(9, a / (a + b)),
    "Gamma": lambda a, b: stats.gamma(a, scale=1 / b),
    "Chi2": lambda a, b: stats.chi2(a + b),
    "Beta": stats.beta,
    "StudentT": lambda a, b: stats.t(a, b, a),
}


@pytest.mark.parametrize("name", PEERS)
def test_cdf_and_icdf(torch_device, name):
    given = parameters(torch_device)
    peer = PEERS[name](*(each.numpy(force=True) for each in given))
    p = given[0].new_tensor([1e-12, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])[:, None, None]
    x = p.new_tensor(peer.ppf(p.cpu()))
    is_discrete, stock = hasattr(peer, "pmf"), type(MAKERS[name](*given)).cdf

    def method(which):
        return lambda a, b, value: getattr(MAKERS[name](a, b), which)(value)

    with plica.torch.enabled(distributions=True):
        assert_close(method("cdf")(*given, x), p.new_tensor(peer.cdf(x.cpu())), rtol=1e-11, atol=0)
        inner = x[1:-1].clone().requires_grad_(not is_discrete)
        assert torch.autograd.gradcheck(method("cdf"), (*given, inner))
        if not is_discrete:
            assert_close(method("icdf")(*given, p), x, rtol=1e-9, atol=0)
            assert torch.autograd.gradcheck(method("icdf"), (*given, p[1:-1].requires_grad_()))
            ends = method("icdf")(*given, p.new_tensor([0, 1])[:, None, None])
            assert_close(ends, p.new_tensor(peer.ppf([[[0]], [[1]]])))
    assert type(MAKERS[name](*given)).cdf is stock


def test_cdfs_outside_the_support():
    x, loose = torch.tensor([-torch.inf, -1, 2.5, 9, torch.inf]), {"validate_args": False}
    with plica.torch.enabled(distributions=True):
        for ours, peer in [
            (d.Poisson(2.0, **loose), stats.poisson(2)),
            (d.Binomial(9, 1.0, **loose), stats.binom(9, 1)),
            (d.NegativeBinomial(3, 0.25, **loose), stats.nbinom(3, 0.75)),
            (d.Beta(2.0, 3.0, **loose), stats.beta(2, 3)),
            (d.StudentT(3.0), stats.t(3)),
        ]:
            assert_close(ours.cdf(x), x.new_tensor(peer.cdf(x)))


def test_a_device_that_cannot_be_served_goes_to_stock(monkeypatch):
    def fail(*_):
        raise plica._core.DeviceError("no kernel image")

    x = torch.tensor(1.5)
    calls = (
        lambda: d.Gamma(x, x).log_prob(x),
        lambda: d.Gamma(x, x).cdf(x),
        lambda: d.kl_divergence(d.Beta(x, x), d.Beta(x, 2 * x)),
    )
    stock = [each() for each in calls]
    monkeypatch.setattr(devices, "warned", set())
    monkeypatch.setattr(plica._arrays.dispatch, "fast_call", fail)
    with plica.torch.enabled(distributions=True):
        with pytest.warns(RuntimeWarning, match="no kernel image"):
            assert_close([each() for each in calls], stock)
        meta = x.to("meta")
        assert d.Gamma(meta, meta, validate_args=False).log_prob(meta).is_meta


def test_rocm_s_tensors_go_to_stock(gpu):
    script = """
import torch
torch.version.hip, torch.version.cuda = "7.0", None
import plica.torch
x = torch.tensor([2.5], device="cuda")
stock = torch.distributions.Gamma(x, x).log_prob(x)
plica.torch.enable(distributions=True)
assert torch.equal(torch.distributions.Gamma(x, x).log_prob(x), stock)
try:
    plica.lgamma(x)
except ValueError as refusal:
    print(refusal)
"""
    assert "expected the CPU or an NVIDIA GPU" in python("-W", "ignore", "-c", script).stdout


@pytest.mark.parametrize("name", MAKERS)
def test_the_patch_is_traced_whole(name, monkeypatch):
    monkeypatch.setattr(d.Distribution, "_validate_args", False)  # Dynamo traces no validation
    given = [each.detach() for each in parameters("cpu")]
    value = MAKERS[name](*given).sample()

    def log_prob(a, b, x):
        return MAKERS[name](a, b).log_prob(x)

    expected = log_prob(*given, value)
    torch.compiler.reset()
    with plica.torch.enabled(distributions=True):
        assert_close(
            torch.compile(log_prob, fullgraph=True, backend="eager")(*given, value), expected
        )


@pytest.mark.parametrize(
    ("call", "right"),
    [
        (lambda t: d.Beta(t(1e6), t(1e6)).entropy(), -6.52854),
        (lambda t: d.Dirichlet(t([1e6, 1e6])).entropy(), -6.52854),
        (lambda t: d.Gamma(t(1e6), t(1.0)).entropy(), 8.32669),
        (lambda t: d.StudentT(t(1e6)).entropy(), 1.41894),
        (
            lambda t: d.kl_divergence(
                *(d.Gamma(t(0.0).double() + a, 1) for a in (1e15, 1e15 + 1000))
            ),
            5e-10,
        ),
        (lambda t: d.Poisson(t(4.0)).icdf(t(0.9)), 7),
        (lambda t: d.Binomial(20, t(0.3)).icdf(t(0.9)), 9),
        (lambda t: d.NegativeBinomial(5, t(0.6)).icdf(t(0.9)), 13),
        (lambda t: pyro.Binomial(t(1e7), t(0.25)).log_prob(t(2.5e6)), -8.14100),
        (lambda t: pyro.Binomial(t(1e7), t(0.25)).log_prob(t(2.5e6).double()), -8.14100),
        (lambda t: pyro.GammaPoisson(t(1e6), t(1e5)).log_prob(t(10.0)), -2.07857),
        (lambda t: pyro.BetaBinomial(t(1.0), t(1.0), t(1e7)).log_prob(t(3e6)), -16.1181),
        (lambda t: pyro.DirichletMultinomial(t([1.0, 1]), 1e7).log_prob(t([3e6, 7e6])), -16.1181),
    ],
)
def test_where_the_frameworks_cancel(torch_device, call, right):
    with plica.torch.enabled(distributions=True):
        found = call(lambda x: torch.tensor(x, device=torch_device))
    assert found.item() == pytest.approx(right, rel=3e-6, abs=0)
