"""plica's functions on tensors are first-class PyTorch operators, with the drop-in on or off."""

import contextlib
import math

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import plica
import plica.torch
from plica._catalogue import FUNCTIONS

WINDOW = ([2, 3], [2, 1], [1, 0], [1, 2])

# name: (input shape, other arguments, the same in plain PyTorch)
OPERATORS = {
    "lgamma": ((2, 3), (), torch.lgamma),
    "digamma": ((2, 3), (), torch.digamma),
    "trigamma": ((2, 3), (), lambda x: torch.polygamma(1, x)),
    "polygamma": ((2, 3), (3,), lambda x: torch.polygamma(3, x)),
    "triu": ((2, 3, 4), (1,), lambda x: x.triu(1)),
    "tril": ((3, 4), (-1,), lambda x: x.tril(-1)),
    "unfold": ((2, 2, 3, 5), WINDOW, lambda x: functional.unfold(x, *WINDOW)),
    "fold": ((2, 6, 6), ([3, 5], *WINDOW), lambda x: functional.fold(x, (3, 5), *WINDOW)),
    "unfold_backward": (
        (3, 2, 3),
        ([8, 2], 0, 3, 2),
        lambda x: torch.ops.aten.unfold_backward(x, [8, 2], 0, 3, 2),
    ),
}


WEIGHT = np.arange(1.0, 7).reshape(2, 3) / 4
PATCHES = {"padding": [(1, 0), (2, 1)], "padding_mode": "reflect", "layout": "patches"}


def linear(function, shape):
    """A linear function of NumPy arrays, as a product with its matrix."""
    constant = function(np.zeros(shape))
    finite = np.isfinite(constant)
    basis = np.eye(math.prod(shape)).reshape(-1, *shape)
    rows = [
        np.subtract(function(each), constant, where=finite, out=np.zeros(finite.shape))
        for each in basis
    ]
    return lambda x: (
        torch.tensordot(x.flatten(), x.new_tensor(np.array(rows)), 1) + x.new_tensor(constant)
    )


def nb(x, mu, theta, logits=None):
    plain = (x + theta).lgamma() - theta.lgamma() - (x + 1).lgamma()
    plain = plain - theta * (mu / theta).log1p() - x * (theta / mu).log1p()
    if logits is None:
        return plain
    return torch.where(x == 0, (plain.exp() + logits.exp()).log(), plain) - logits.exp().log1p()


def kl(a, b, axis):
    a, b = (
        torch.distributions.Dirichlet(each.movedim(axis, -1), False)
        for each in torch.broadcast_tensors(a, b)
    )
    return torch.distributions.kl_divergence(a, b)


def with_zeros(x):
    return (x[0].detach() > 1) * x.new_full((), 3)


# name: (input shape, plica's call, the same in plain PyTorch unless it is linear)
CALLS = {
    "band": ((3, 4), lambda x, **out: plica.band(x, 1, 0, fill=2, **out), None),
    "triu_pack": ((2, 3, 4), lambda x, **out: plica.triu_pack(x, 1, **out), None),
    "tril_unpack": ((2, 5), lambda x, **out: plica.tril_unpack(x, 3, 2, fill=-1.5, **out), None),
    "unfold 3-d": (
        (1, 1, 2, 3, 2),
        lambda x, **out: plica.unfold(x, (2, 2, 1), padding=1, padding_mode="circular", **out),
        None,
    ),
    "unfold patches": ((2, 2, 3), lambda x, **out: plica.unfold(x, (2, 3), **PATCHES, **out), None),
    "fold patches": (
        (1, 8, 1, 2, 3),
        lambda x, **out: plica.fold(
            x, (2, 3), (2, 3), **PATCHES, reduce="mean", weight=WEIGHT, **out
        ),
        None,
    ),
    "fold weighted": (
        (12, 2),
        lambda x, **out: plica.fold(
            x, (3, 4), (2, 3), stride=(2, 1), reduce="mean", weight=WEIGHT, **out
        ),
        None,
    ),
    "overlap_add": (
        (2, 2, 3),
        lambda x, **out: plica.overlap_add(x, 2, reduce="mean", weight=WEIGHT[0], **out),
        None,
    ),
    "unfold shifted": (
        (1, 3, 5, 2),
        lambda x, **out: plica.unfold(x, (2, 3), stride=3, edge="shift", channel_axis=3, **out),
        None,
    ),
    "fold channels last": (
        (2, 2, 3, 2),
        lambda x, **out: plica.fold(
            x,
            (1, 4),
            (2, 3),
            stride=2,
            edge="pad",
            layout="patches",
            channel_axis=-1,
            reduce="least_squares",
            weight=WEIGHT,
            **out,
        ),
        None,
    ),
    "overlap_add shifted": (
        (2, 2, 3),
        lambda x, **out: plica.overlap_add(x, 2, reduce="mean", edge="shift", length=4, **out),
        None,
    ),
    "overlap_add by its weight": (
        (2, 3),
        lambda x, **out: plica.overlap_add(x, 3, reduce="least_squares", weight=x[0] + 1, **out),
        lambda x: (x / (x[0] + 1)).flatten(),
    ),
    "fold by its weight": (
        (4, 2),
        lambda x, **out: plica.fold(x, (2, 3), 2, reduce="mean", weight=x[:2] + 1, **out),
        lambda x: (
            functional.fold(x * (x[:2] + 1).reshape(4, 1), (2, 3), 2)
            / functional.fold((x[:2] + 1).reshape(4, 1).expand(4, 2), (2, 3), 2)
        ),
    ),
    "local_filter": (
        (2, 2, 3),
        lambda x, **out: plica.local_filter(
            x, x[:, None], (2,), padding=(1, 0), padding_mode="circular", **out
        ),
        lambda x: x.roll(1, -1) * x[:, :1] + x * x[:, 1:],
    ),
    "lbeta": (
        (2, 3),
        lambda x, **out: plica.lbeta(x, x[0], **out),
        lambda x: x.lgamma() + x[0].lgamma() - (x + x[0]).lgamma(),
    ),
    "log_rising": (
        (2, 3),
        lambda x, **out: plica.log_rising(x[:, :1], x, **out),
        lambda x: (x[:, :1] + x).lgamma() - x[:, :1].lgamma(),
    ),
    "log_binomial": (
        (2, 3),
        lambda x, **out: plica.log_binomial(x[0] * 4, x[1], **out),
        lambda x: (4 * x[0] + 1).lgamma() - (x[1] + 1).lgamma() - (4 * x[0] - x[1] + 1).lgamma(),
    ),
    "nb_log_prob": ((3, 2), lambda x, **out: plica.nb_log_prob(*x, **out), lambda x: nb(*x)),
    "zinb_log_prob": (
        (4, 3),
        lambda x, **out: plica.nb_log_prob(with_zeros(x), *x[1:], **out),
        lambda x: nb(with_zeros(x), *x[1:]),
    ),
    "gamma": ((2, 3), plica.gamma, lambda x: x.lgamma().exp()),
    "gamma_log_prob": (
        (3, 2),
        lambda x, **out: plica.gamma_log_prob(
            x, x[0], 0.1, sum_over=0, where=x[:, :1] > 1, dtype=x.dtype, **out
        ),
        lambda x: (
            (x[0] * math.log(0.1) + (x[0] - 1) * x.log() - 0.1 * x - x[0].lgamma()) * (x[:, :1] > 1)
        ).sum(0),
    ),
    "dirichlet_log_prob": (
        (2, 2, 3),
        lambda x, **out: plica.dirichlet_log_prob(x, x[0, 0], sum_over=-1, dtype=x.dtype, **out),
        lambda x: (
            ((x[0, 0] - 1) * x.log() - x[0, 0].lgamma()).sum((1, 2)) + 2 * x[0, 0].sum().lgamma()
        ),
    ),
    "dirichlet_expectation": (
        (3, 2),
        lambda x, **out: plica.dirichlet_expectation(x, 0, **out),
        lambda x: x.digamma() - x.sum(0).digamma(),
    ),
    "dirichlet_kl": (
        (3, 2),
        lambda x, **out: plica.dirichlet_kl(x, x[:, :1] * 2, 0, **out),
        lambda x: kl(x, x[:, :1] * 2, 0),
    ),
}


def core_call(name, arguments):
    if name == "polygamma":
        return lambda x, **out: plica.polygamma(*arguments, x, **out)
    return lambda x, **out: getattr(plica, name)(x, *arguments, **out)


CALLS |= {
    name: (shape, core_call(name, arguments), plain)
    for name, (shape, arguments, plain) in OPERATORS.items()
}


class Operator:
    def __init__(self, name, device):
        self.name, self.device = name, device
        self.shape, self.call, plain = CALLS[name]
        self.plain = plain or linear(self.call, self.shape)
        self.takes_complex = name not in FUNCTIONS

    def __call__(self, x, **out):
        return self.call(x, **out)

    def sample(self, *batch, dtype=torch.float64):
        torch.manual_seed(0)
        return 0.5 + torch.rand(*batch, *self.shape, dtype=dtype, device=self.device)


@pytest.fixture(params=CALLS)
def operator(request, torch_device):
    return Operator(request.param, torch_device)


@pytest.fixture(params=["off", "on"])
def drop_in(request):
    with plica.torch.enabled() if request.param == "on" else contextlib.nullcontext():
        yield


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_values(operator, dtype):
    x = operator.sample(dtype=dtype)
    assert_close(operator(x), operator.plain(x.double()).to(dtype))


def test_out(operator):
    x = operator.sample()
    expected = operator(x)
    out = torch.empty_like(expected)
    assert operator(x, out=out) is out
    assert out._version == 1
    assert torch.equal(out, expected)
    with pytest.raises(ValueError, match="out has shape"):
        operator(x, out=out[1:])
    with pytest.raises(TypeError, match="out is a ndarray"):
        operator(x, out=np.empty(out.shape))
    with pytest.raises(RuntimeError, match="out= does not support automatic differentiation"):
        operator(x.requires_grad_(), out=out)
    assert out._version == 1


def test_lazily_negated_and_conjugated_tensors(operator):
    x = operator.sample()
    expected = operator(x)
    negated = torch.complex(x, -x).conj().imag
    out = torch.complex(expected, expected).conj().imag
    assert negated.is_neg()
    assert torch.equal(operator(negated), expected)
    assert torch.equal(operator(negated, out=torch.empty_like(expected)), expected)
    assert torch.equal(operator(x, out=out), expected)
    is_linear = operator.name not in ("band", "tril_unpack", "local_filter")
    if operator.takes_complex and is_linear and "its weight" not in operator.name:
        assert torch.equal(operator(torch.complex(x, x).conj()), torch.complex(expected, -expected))


def test_gradients_of_any_order_in_both_modes(operator, drop_in):
    x = operator.sample().requires_grad_()
    assert gradcheck(operator, x, check_forward_ad=True, check_batched_grad=False)
    assert gradgradcheck(operator, x, check_fwd_over_rev=True, check_batched_grad=False)


def test_function_transforms(operator, drop_in):
    x = operator.sample()
    func = torch.func
    for transform in (
        func.grad,
        func.jacfwd,
        func.hessian,
        lambda f: func.jacfwd(func.jacfwd(f)),
        lambda f: func.grad(lambda x: func.grad(lambda x: func.grad(f)(x).sum())(x).sum()),
    ):
        ours, plain = (
            transform(lambda x, f=f: f(x).sin().sum())(x) for f in (operator, operator.plain)
        )
        assert_close(ours, plain, rtol=1e-6, atol=1e-6)


def test_forward_mode_needs_no_grad_mode(operator):
    x = operator.sample()
    with torch.no_grad(), forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        assert_close(*(forward_ad.unpack_dual(f(dual)).tangent for f in (operator, operator.plain)))


def test_vmap(operator):
    x = operator.sample(2, 3)
    expected = torch.stack([torch.stack([operator(each) for each in row]) for row in x])
    assert torch.equal(torch.vmap(torch.vmap(operator))(x), expected)
    assert torch.equal(torch.vmap(operator, in_dims=-1)(x[0].movedim(0, -1)), expected[0])


def test_vmap_checks_each_sample():
    with pytest.raises(ValueError, match="two axes"):
        torch.vmap(plica.triu)(torch.ones(3, 3))
    grad = torch.arange(3.0)[:, None]
    assert torch.vmap(lambda x: plica.unfold_backward(x, [], 0, 1, 1))(grad).tolist() == [0, 1, 2]


def test_meta_and_fake_tensors(operator):
    x = operator.sample().mT.contiguous().mT
    real = operator(x)
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        fake = operator(mode.from_tensor(x))
    meta = operator(x.to("meta"))
    assert (fake.device, meta.device.type) == (real.device, "meta")
    for each in (fake, meta):
        assert (each.shape, each.stride(), each.dtype) == (real.shape, real.stride(), real.dtype)


class LastCall(TorchDispatchMode):
    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        if function.namespace == "plica":
            self.call = function, arguments
        return function(*arguments, **keywords or {})


def test_opcheck(operator):
    x = operator.sample()
    for keywords in ({}, {"out": operator(x)}):
        with LastCall() as last:
            operator(x, **keywords)
        function, arguments = last.call
        arguments = [each.clone() if isinstance(each, torch.Tensor) else each for each in arguments]
        arguments[0].requires_grad_(not keywords)
        assert set(torch.library.opcheck(function, arguments).values()) == {"SUCCESS"}


def test_segsum(torch_device):
    x = torch.randn(2, 4, dtype=torch.float64, device=torch_device, requires_grad=True)

    def decays(x):
        return plica.segsum(x).exp()

    assert gradcheck(decays, x, check_forward_ad=True, check_batched_grad=False)
    assert gradgradcheck(decays, x, check_fwd_over_rev=True, check_batched_grad=False)
    assert torch.equal(torch.vmap(decays)(x), decays(x))
    assert set(torch.library.opcheck(torch.ops.plica.segsum, [x]).values()) == {"SUCCESS"}


def test_a_likelihood_saves_only_its_inputs(torch_device):
    x = torch.arange(6, device=torch_device).view(2, 3)
    mu, theta = (
        torch.ones(shape, device=torch_device, requires_grad=True) for shape in ((2, 3), (3,))
    )
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda each: saved.append(each) or each, lambda each: each
    ):
        result = plica.nb_log_prob(x, mu, theta, 0.5)
    assert [each.data_ptr() for each in saved] == [each.data_ptr() for each in (x, mu, theta)]
    assert [each.shape for each in torch.autograd.grad(result.sum(), (mu, theta))] == [(2, 3), (3,)]


def test_weights_can_be_mapped(torch_device):
    frames, weights = torch.rand(2, 3, 4, device=torch_device)
    got = torch.vmap(lambda weight: plica.overlap_add(frames, 2, weight=weight))(weights)
    assert torch.equal(got, plica.overlap_add(frames * weights[:, None], 2))


@pytest.mark.parametrize(
    ("fill", "dtype"),
    [(-math.inf, torch.int32), (0.5, torch.int8), (-1, torch.uint8), (1j, torch.float32)],
)
def test_a_fill_that_the_dtype_cannot_hold_is_refused(fill, dtype):
    with pytest.raises(ValueError, match="fill is"):
        plica.tril(torch.ones(2, 2, dtype=dtype), fill=fill)


def everything(x):
    columns = plica.unfold(plica.lgamma(x) * plica.polygamma(2, x), 2, padding=1)
    image = plica.fold(plica.tril(columns), x.shape[-2:], 2, padding=1)
    signal = plica.unfold_backward(
        image, [*x.shape[:2], x.shape[2] + x.shape[3] - 1], 2, x.shape[3], 1
    )
    rows, cols = plica.triu_indices(3, 3, like=x)
    written = plica.digamma(x.detach(), out=torch.empty_like(x))
    decays = plica.tril_pack(plica.segsum(-x), 1).exp() + plica.triu_pack(x, -1).mean()
    patches = plica.unfold(
        x, (2,) * 2, padding=[(0, 1), 1], padding_mode="replicate", layout="patches"
    )
    mean = plica.overlap_add(patches, 1, reduce="mean", weight=x.detach()[0, 0, 0, :2])
    likelihood = plica.nb_log_prob(3, x, x[0]).sum() + plica.dirichlet_kl(x, 2.0, 1).sum()
    likelihood = likelihood + plica.student_t_log_prob(
        x.mT, 0.3, x[0, 0, :, 0], sum_over="all", where=x.mT > 1.2
    )
    extra = decays.sum() + mean.sum() + likelihood + plica.tril(x, fill=-math.inf).exp().sum()
    return extra + signal.sum() + image[..., rows, cols].sum() + written.sum()


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile_keeps_our_kernels(torch_device, dynamic):
    torch.compiler.reset()
    # Inductor takes a minute, and has nothing to do with symbolic shapes.
    backend = "aot_eager" if dynamic else "inductor"
    compiled = torch.compile(everything, fullgraph=True, dynamic=dynamic, backend=backend)
    for height in (4, 6) if dynamic else (4,):
        x = (
            1 + torch.rand(2, 3, height, 5, dtype=torch.float64, device=torch_device)
        ).requires_grad_()
        ours, eager = compiled(x), everything(x)
        assert_close((ours, torch.autograd.grad(ours, x)), (eager, torch.autograd.grad(eager, x)))
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        compiled(x).backward()
    names = {event.name for event in profile.events()}
    assert names >= {f"plica::{name}" for name in ("lgamma", "digamma", "tril", "fold", "unfold")}


def test_integers_give_the_default_dtype(torch_device):
    x = torch.arange(1, 5, device=torch_device)
    assert plica.lgamma(x).dtype == torch.float32
    torch.set_default_dtype(torch.float64)
    try:
        assert_close(plica.lgamma(x), x.double().lgamma())
        with plica.torch.enabled():
            assert torch.equal(torch.lgamma(x), plica.lgamma(x))
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("dtype", [None, torch.int32, np.int32, "int64"])
def test_indices_follow_like(torch_device, dtype):
    got = plica.tril_indices(4, 3, -1, dtype=dtype, like=torch.empty(0, device=torch_device))
    wide = dtype in (None, "int64")
    expected = torch.tril_indices(
        4, 3, -1, device=torch_device, dtype=torch.int64 if wide else torch.int32
    )
    assert_close(got, expected)
    assert_close(plica.tril_indices(4, 3, -1, out=torch.empty_like(got)), expected)


def test_refusals_keep_their_types(torch_device):
    x = torch.ones(3, 3, device=torch_device)
    with pytest.raises(TypeError, match="x has dtype complex64"):
        plica.lgamma(x.cfloat())
    with pytest.raises(TypeError, match=r"x has dtype torch\.float8_e5m2"):
        plica.lgamma(x.to(torch.float8_e5m2))
    with pytest.raises(TypeError, match="sparse"):
        plica.triu(x.to_sparse())
    with pytest.raises(IndexError, match="dim is 2"):
        plica.unfold_backward(x, [5], 2, 3, 1)
    with pytest.raises(ValueError, match="out overlaps itself"):
        plica.tril(x, out=x[0].expand(3, 3))
    with pytest.raises(ValueError, match="out is on meta"):
        plica.tril(x, out=x.to("meta"))
    assert torch.equal(plica.triu(x.to(torch.float8_e5m2)).float(), x.triu())
