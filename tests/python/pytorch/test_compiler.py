"""The drop-in under torch.compile."""

import pytest
import torch
from torch._inductor import config
from torch._inductor.custom_graph_pass import CustomGraphPass
from torch.nn import functional
from torch.testing import assert_close

import plica
import plica.torch
from entries import PUBLIC, arguments_of, public_call
from operators import CALLS
from processes import python


def kernels_in(call):
    call()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        call()
    return {event.name[7:] for event in profile.events() if event.name.startswith("plica::")}


def large(device):
    torch.manual_seed(0)
    return 0.5 + torch.rand(2**13 if device == "cuda" else 2**9, 1, 64, 64, device=device)


def apart(x):
    """Calls with nothing to be fused with. The backward pass of the last is unfold_backward."""
    columns = functional.unfold(x, 2, stride=2)
    image = functional.fold(x.view(len(x), 4, -1), 64, 2, stride=2)
    return x.lgamma(), x.digamma(), x.polygamma(2), columns, image, x.unfold(-1, 4, 2)


def with_gradient(function, x):
    results = function(x)
    return results, torch.autograd.grad(results, x, [each.detach().cos() for each in results])


def test_large_calls_reach_plica_in_both_passes(torch_device):
    x = large(torch_device).requires_grad_()
    expected = with_gradient(apart, x)
    with plica.torch.enabled():
        compiled = torch.compile(apart, fullgraph=True)
        assert_close(with_gradient(compiled, x), expected, rtol=1e-4, atol=1e-3)
        used = kernels_in(lambda: with_gradient(compiled, x))
    assert used >= {"lgamma", "digamma", "polygamma", "fold", "unfold_backward"}
    assert ("unfold" in used) == (torch_device == "cpu")


def test_what_inductor_can_fuse_stays_with_it(torch_device):
    def cheap(x):
        return x[0, 0, 0].lgamma().exp(), (x.tril() * x).sum(-1), functional.unfold(x, 2).sum(1)

    x = large(torch_device)
    with plica.torch.enabled():
        compiled = torch.compile(cheap, fullgraph=True)
        assert not kernels_in(lambda: compiled(x))
        assert_close(compiled(x), cheap(x), rtol=1e-4, atol=1e-4)


class CountingPass(CustomGraphPass):
    calls = 0

    def __call__(self, graph):
        type(self).calls += 1

    def uuid(self):
        return "counting"


def test_a_warm_cache_and_the_users_own_pass(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    x, compiled = large("cpu"), torch.compile(lambda x: x.lgamma())
    with config.patch(post_grad_custom_post_pass=CountingPass()):
        for _ in range(2):
            assert not kernels_in(lambda: compiled(x))
            with plica.torch.enabled():
                assert kernels_in(lambda: compiled(x)) == {"lgamma"}
    assert CountingPass.calls == 2  # the second round came from the disk


def test_a_private_part_that_has_gone_leaves_pytorch_as_it_was():
    program = """if True:
        import torch, torch._inductor.compile_fx, pytest
        from torch._inductor import decomposition, fx_passes
        before = dict(decomposition.decompositions)
        registry = torch.distributions.kl._KL_REGISTRY
        del torch.distributions.kl._KL_REGISTRY
        with pytest.raises(ImportError, match=f"_KL_REGISTRY, which torch .* lacks"):
            import plica.torch
        assert not hasattr(torch.ops.plica, "lgamma")
        torch.distributions.kl._KL_REGISTRY = registry
        import plica.torch
        del fx_passes.post_grad.pass_patterns
        with pytest.warns(RuntimeWarning, match="will not call plica.*pass_patterns"):
            plica.torch.enable()
        assert decomposition.decompositions == before
    """
    done = python("-c", program)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("kinds", ["functions", "operators"])
def test_cuda_graphs_capture_every_operator(gpu, kinds):
    if kinds == "functions":
        calls = [(public_call(name), arguments_of(name)) for name in PUBLIC]
    else:
        calls = [(call, [0.5 + torch.rand(shape).numpy()]) for shape, call, _ in CALLS.values()]
        calls += [(plica.segsum, [calls[0][1][0]])]
    inputs = [[torch.tensor(x, device="cuda") for x in given] for _, given in calls]
    functions = [call for call, _ in calls]

    def everything(inputs):
        return [call(*given) for call, given in zip(functions, inputs, strict=True)]

    torch.compiler.reset()
    compiled = torch.compile(everything, mode="reduce-overhead")
    with config.patch({"triton.cudagraph_or_error": True}):
        for _ in range(4):
            inputs = [[x * 0.99 for x in given] for given in inputs]
            assert_close(compiled(inputs), everything(inputs), equal_nan=True)
    with torch.profiler.profile() as profile:
        compiled(inputs)
    names = {event.name for event in profile.events()}
    assert "cudaGraphLaunch" in names
    assert not [name for name in names if name.startswith("plica::") and "(" not in name]
