"""plica's functions on tensors are first-class PyTorch operators, with the drop-in on or off."""

import contextlib
import math

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import plica
import plica.torch
from operators import CALLS, linear
from plica._catalogue import FUNCTIONS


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
    is_linear = operator.name not in ("band", "tril_unpack", "local_filter", "local_correlation")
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
