"""What only a GPU shows: streams, graphs and CUDA's errors."""

import ctypes
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch.nn import functional

import plica
import plica.torch
from plica import _core
from plica._arrays import library
from plica.torch import _drop_in, _kernels
from plica.torch._drop_in import devices
from processes import python

pytestmark = pytest.mark.usefixtures("gpu")


def chain_of_plica(x):
    columns = plica.unfold(plica.tril(plica.lgamma(x.bfloat16())), 3)
    signal = plica.unfold_backward(plica.fold(columns, 1024, 3), [1, 2047], 1, 1024, 1)
    return plica.polygamma(3, signal.float()).sum() + plica.triu_indices(9, 9, like=x).sum()


def chain_of_drop_in(x):
    with plica.torch.enabled():
        columns = functional.unfold(x.bfloat16().lgamma().tril(), 3)
        signal = torch.ops.aten.unfold_backward(
            functional.fold(columns, 1024, 3), [1, 2047], 1, 1024, 1
        )
        return signal.float().polygamma(3).sum() + torch.triu_indices(9, 9, device="cuda").sum()


def chain_of_likelihoods(x):
    theta = x[0, 0].clone().requires_grad_()
    loss = plica.nb_log_prob(x.floor() - 3, x, theta, sum_over="all") + plica.dirichlet_kl(
        x, theta, sum_over="all"
    )
    return loss.detach() + torch.autograd.grad(loss, theta)[0].sum()


each_chain = pytest.mark.parametrize(
    "chain", [chain_of_plica, chain_of_drop_in, chain_of_likelihoods]
)


def sample():
    return 3 + torch.rand(1, 1024, 1024, device="cuda")


@each_chain
def test_work_goes_on_the_current_stream(chain):
    values = sample()
    expected, x = chain(values), torch.zeros_like(values)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)  # a kernel on any other stream would read the zeros
        got = chain(x.copy_(values)).item()
    assert got == expected.item()


@each_chain
def test_graph_capture(chain):
    x = sample()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = chain(x)
    for _ in range(2):
        x.copy_(sample())
        graph.replay()
        assert result.item() == chain(x).item()


def test_xla_replays_calls_in_its_graphs(tmp_path):
    pytest.importorskip("jax")
    program = """
import jax, numpy as np, plica
step = jax.jit(lambda mu, x: plica.nb_log_prob(x, mu, 0.1, sum_over=0))
for seed in range(4):
    mu, x = np.random.default_rng(seed).uniform(1, 9, (2, 300, 70)).astype("f")
    np.testing.assert_allclose(step(mu, x), plica.nb_log_prob(x, mu, 0.1, sum_over=0), 1e-5)
print(jax.default_backend())
"""
    flags = f"--xla_gpu_graph_min_graph_size=1 --xla_dump_to={tmp_path}"
    done = python("-c", program, XLA_FLAGS=flags)
    assert done.returncode == 0, done.stderr
    if done.stdout != "gpu\n":
        pytest.skip("needs a JAX with CUDA")
    thunks = "".join(each.read_text() for each in tmp_path.glob("*lambda*thunk*.txt"))
    assert "CommandBuffer" in thunks


def test_cupy_work_goes_on_the_current_stream():
    import cupy

    x = cupy.ones(1000)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        out = plica.lgamma(x)
        stream.begin_capture()
        plica.digamma(x, out=out)
        graph = stream.end_capture()
        assert not out.any()
        graph.launch(stream)
        assert out.get().tolist() == [-np.euler_gamma] * 1000


def test_out_on_another_device_is_refused():
    import cupy

    for x, out in [(torch.ones(3), torch.ones(3).cuda()), (np.ones(3), cupy.ones(3))]:
        for pair in ((x, out), (out, x)):
            with pytest.raises(ValueError, match="out is on"):
                plica.lgamma(pair[0], out=pair[1])


def test_too_many_axes_are_refused_or_left_to_pytorch():
    x = torch.ones((2,) * 19, device="cuda").permute(*range(18, -1, -1))
    out = torch.ones((2,) * 19, device="cuda")
    with pytest.raises(ValueError, match="19 axes that cannot be merged"):
        plica.lgamma(x, out=out)
    assert out.all()
    with plica.torch.enabled():
        assert not torch.lgamma(x, out=out).any()


def test_two_streams_at_once():
    """Both fill the same 16-bit table, and each must see it whole."""
    inputs = [sample(), sample()]
    expected = [chain_of_plica(x).item() for x in inputs]
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    results = []
    for _ in range(20):
        for stream, x in zip(streams, inputs, strict=True):
            with torch.cuda.stream(stream):
                results.append(chain_of_plica(x))
    torch.cuda.synchronize()
    assert [each.item() for each in results] == expected * 20


def test_a_failed_allocation_leaves_the_library_usable():
    import cupy

    huge = torch.ones(1, device="cuda").expand(2**40)
    with pytest.raises(torch.OutOfMemoryError):
        plica.lgamma(huge)
    with plica.torch.enabled(), pytest.raises(torch.OutOfMemoryError):
        huge.lgamma()
    with pytest.raises(cupy.cuda.memory.OutOfMemoryError):
        plica.tril_indices(2**20, 2**20, like=cupy.empty(0))
    assert not plica.lgamma(huge[:9]).any()


def test_a_refused_launch_is_an_exception_and_leaves_the_library_usable():
    x = torch.ones(4, device="cuda")

    class Absent(library.NumpyLike):
        def place(self, array):
            return x.data_ptr(), _core.DeviceKind.cuda, 99

    with pytest.raises(_core.DeviceError, match="CUDA failed: invalid device ordinal"):
        _core.call(Absent(), "lgamma", (np.ones(4, "f"),), np.ones(4, "f"))
    assert not plica.lgamma(x).any()


def test_a_ruined_context_is_an_exception_and_leaves_the_cpu_usable():
    program = """if True:
        import torch, plica, pytest
        x = torch.ones(4, device="cuda")
        with pytest.raises(RuntimeError, match="device-side assert"):
            torch._assert_async(x[0] == 0)
            torch.cuda.synchronize()
        with pytest.raises(RuntimeError, match="device-side assert"):
            plica.lgamma(x, out=x)
        print(plica.lgamma(2.0))
    """
    done = python("-c", program)
    assert done.stdout == "0.0\n", done.stderr


def test_a_thread_without_a_context_is_left_without():
    driver, x = ctypes.CDLL("libcuda.so.1"), torch.full((4,), 3.0, device="cuda")
    out, context = torch.zeros_like(x), ctypes.c_void_p(1)

    def call():
        _core.below_autograd("lgamma", (x,), out)
        driver.cuCtxGetCurrent(ctypes.byref(context))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(call).result()
    assert context.value is None
    torch.testing.assert_close(out, x.lgamma())


def test_the_drop_in_warns_once_of_a_card_that_it_cannot_serve(monkeypatch):
    def refuse(*_):
        raise _core.DeviceError("no CUDA back end")

    monkeypatch.setattr(devices, "HAS_CUDA_KERNELS", False)
    _drop_in._unregister()
    monkeypatch.setattr(_kernels, "run", refuse)
    monkeypatch.setattr(devices, "warned", set())
    monkeypatch.setattr(
        devices, "_runs_a_kernel", functools.cache(devices._runs_a_kernel.__wrapped__)
    )
    x = torch.ones(2, 2, device="cuda")
    with pytest.warns(RuntimeWarning, match="no CUDA back end") as caught, plica.torch.enabled():
        assert (x.lgamma().sum().item(), x.triu().sum().item()) == (0, 3)
    _drop_in._unregister()
    assert len(caught) == 1


def test_the_routines_for_slow_doubles_keep_the_bounds():
    names = "gamma_accuracy", "gamma_arrays", "incomplete", "cumulative", "paired_tier"
    tests = [f"gamma/test_{name}.py" for name in names]
    chosen = "cuda and not 16_bit and not float64"
    done = python("-m", "pytest", "-qx", "-k", chosen, *tests, PLICA_CUDA_DOUBLES="slow")
    assert done.returncode == 0, done.stdout[-3000:]
    call = "import plica, torch; plica.lgamma(torch.ones(1, device='cuda'))"
    assert "expected slow or fast" in python("-c", call, PLICA_CUDA_DOUBLES="no").stderr
