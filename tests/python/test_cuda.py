"""What only a GPU shows: streams, graphs, and arrays past 32-bit indices."""

import fcntl
import tempfile
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

import plica
import plica.torch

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


each_chain = pytest.mark.parametrize("chain", [chain_of_plica, chain_of_drop_in])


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


@pytest.fixture
def whole_gpu():
    """These tests take tens of gigabytes, so parallel workers take turns."""
    with open(Path(tempfile.gettempdir()) / "plica-gpu.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        torch.cuda.empty_cache()


def periodic(count, dtype):
    period = torch.arange(1, 102, device="cuda").to(dtype)
    return period.repeat(count // 101 + 1)[:count]


def test_gamma_past_2_to_the_32(whole_gpu):
    x = periodic(2**32 + 12345, torch.float16)
    expected = plica.digamma(x[:101])
    for start in (0, 101):
        y = plica.digamma(x[start:])
        whole = len(y) // 101 * 101
        assert (y[:whole].view(-1, 101) == expected).all()
        assert torch.equal(y[whole:], expected[: len(y) - whole])


def test_triangle_past_2_to_the_32(whole_gpu):
    side = 2**16 + 7
    x = periodic(side * side, torch.uint8).view(side, side)
    for source in (x, x.T):
        y = plica.triu(source, 2)
        for first in range(0, side, 8192):
            assert torch.equal(
                y[first : first + 8192], source[first : first + 8192].triu(first + 2)
            )
    rows, cols = plica.tril_indices(93000, 93000, dtype=torch.int32, like=x)
    at = torch.cat([torch.arange(0, len(rows), 99991), torch.tensor([len(rows) - 1])]).cuda()
    assert len(rows) > 2**32
    assert torch.equal(rows[at].long() * (rows[at] + 1) // 2 + cols[at], at)


def test_windows_past_2_to_the_32(whole_gpu):
    length = 2**32 + 64
    x = periodic(length, torch.uint8)
    columns = plica.unfold(x.view(1, 1, -1), (1, 4), stride=(1, 2))
    assert all(torch.equal(columns[tap], x[tap::2][: columns.shape[1]]) for tap in range(4))
    for back in (
        plica.fold(columns, (1, length), (1, 4), stride=(1, 2)).flatten(),
        plica.unfold_backward(x.unfold(0, 4, 2), [length], 0, 4, 2),
    ):
        assert torch.equal(back[2:-2], 2 * x[2:-2])
        assert torch.equal(back[-2:], x[-2:])
