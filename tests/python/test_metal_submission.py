"""The PyTorch layer, against a double of torch.mps.compile_shader. CPU tensors play mps tensors."""

import array
import warnings
from unittest import mock

import pytest
import torch

import plica
import plica.torch
import simulator
from plica import _arrays, _core
from plica.torch import _drop_in, _metal, _metal_drop_in


class Pipeline:
    """Refuses what PyTorch or Metal would refuse, or silently get wrong."""

    def __init__(self, library, name):
        self.library, self.name = library, name

    def __call__(self, words, *buffers, threads):
        assert type(threads) is int
        assert 0 < threads < 2**32, "a grid's extent is cut to 32 bits"
        assert type(words) is list, "PyTorch takes no bytes"
        assert 0 < 8 * len(words) <= 4096, "inline bytes are limited to 4 KB"
        assert len(buffers) == 2 + self.name.startswith("table")
        bits = (
            "".join(filter(str.isdigit, self.name.split("_")[-2]))
            or 32 * ("float" in self.name)
            or 8
        )
        for buffer in buffers[:2]:
            assert isinstance(buffer, torch.Tensor)
            offset = buffer.storage_offset() * buffer.itemsize
            assert offset < buffer.untyped_storage().nbytes()
            assert offset % (int(bits) // 8) == 0 or "table" in self.name, (
                "offsets align to the type"
            )
        arguments, addresses = (
            array.array("q", words).tobytes(),
            [each.data_ptr() for each in buffers],
        )
        simulator.dispatch(self.library, self.name, arguments, addresses, range(threads))
        Library.launched.append(self.name)


class Library:
    compiled = built = launched = None

    def __init__(self, source):
        assert source.isascii()
        Library.compiled += 1
        self._library = simulator.compiled(source)

    def __getattr__(self, name):
        if not hasattr(self._library, name):
            raise RuntimeError(f"Failed to create function state object for: {name}")
        Library.built.append(name)
        return Pipeline(self._library, name)


def forget():
    _metal._first_use.cache_clear()
    _metal_drop_in._is_trusted.cache_clear()


@pytest.fixture(autouse=True)
def _mac(monkeypatch):
    Library.compiled, Library.built, Library.launched = 0, [], []
    monkeypatch.setattr(torch.mps, "compile_shader", Library)
    monkeypatch.setattr(_metal, "DEVICE", "cpu")
    monkeypatch.setattr(_metal, "is_available", lambda: True)
    monkeypatch.setattr(_drop_in, "_dispatch_keys", list)
    declines = mock.Mock(return_value=NotImplemented)
    for owner, name in ((_arrays, "on_tensors"), (_core, "on_tensors"), (_core, "below_autograd")):
        monkeypatch.setattr(owner, name, declines)
    forget()
    yield
    forget()


def sliced(*shape, dtype=torch.float32):
    whole = torch.rand(*(size + 2 for size in shape), generator=torch.Generator().manual_seed(1))
    return (whole * 9 + 0.5).to(dtype)[tuple(slice(1, -1) for _ in shape)]


CALLS = {
    "lgamma": lambda: sliced(5, 9).lgamma(),
    "lgamma of integers": lambda: sliced(5, 9, dtype=torch.int16).lgamma(),
    "digamma in place": lambda: sliced(5, 9).mT.digamma_(),
    "table": lambda: sliced(40, dtype=torch.bfloat16).digamma(),
    "polygamma to out": lambda: torch.polygamma(3, sliced(7), out=torch.empty(0)),
    "band": lambda: sliced(2, 5, 70, dtype=torch.int8).triu(1),
    "band in place": lambda: sliced(5, 7, dtype=torch.complex64).tril_(),
    "tril_indices": lambda: torch.tril_indices(5, 4, dtype=torch.int32),
    "unfold": lambda: torch.nn.functional.unfold(sliced(2, 3, 6, 7), 3, padding=1),
    "fold": lambda: torch.nn.functional.fold(sliced(2, 8, 12), (4, 5), 2),
    "fold_sliding": lambda: torch.ops.aten.unfold_backward(sliced(6, 5), [10], 0, 5, 1),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_drop_in_submits_each_operator(name):
    expected = CALLS[name]()
    assert _metal.problems() == []
    Library.launched.clear()
    with plica.torch.enabled():
        got = CALLS[name]()
    assert [each.rsplit("_", 2)[0] for each in Library.launched] == [name.split()[0]]
    torch.testing.assert_close(got, expected)


def test_direct_calls_compile_once_and_cache_their_pipelines():
    x = sliced(3, 4).requires_grad_()
    for _ in range(2):
        (grad,) = torch.autograd.grad(plica.lgamma(x).sum(), x)
        torch.testing.assert_close(grad, x.digamma())
    assert Library.compiled == 1
    assert len(Library.built) == len(set(Library.built)) < len(Library.launched)


def test_refusals():
    with pytest.raises(TypeError, match="float64"):
        plica.lgamma(torch.ones(2, dtype=torch.float64))
    x = torch.ones(9)
    with pytest.raises(ValueError, match="overlaps"):
        plica.lgamma(x[1:], out=x[:-1])
    with plica.torch.enabled(), pytest.raises(RuntimeError, match="at least 2 dimensions"):
        x.triu()


@pytest.mark.parametrize("cause", ["does not build", "digamma in float32 gave", "FAST_MATH"])
def test_a_shader_that_fails_leaves_the_device_to_pytorch(monkeypatch, cause):
    if cause == "does not build":
        monkeypatch.setattr(_core, "metal_source", lambda: "not a shader")
    elif cause == "FAST_MATH":
        monkeypatch.setenv("PYTORCH_MPS_FAST_MATH", "1")
    else:
        right = Library.__getattr__
        monkeypatch.setattr(
            Library,
            "__getattr__",
            lambda self, name: right(self, name.replace("digamma", "lgamma")),
        )
    x = sliced(3, 3)
    expected = x.digamma(), x.triu()
    with warnings.catch_warnings(record=True) as caught, plica.torch.enabled():
        warnings.simplefilter("always")
        assert all(map(torch.equal, (x.digamma(), x.clone().triu_()), expected))
    assert [cause in str(each.message) for each in caught] == [True]
    with pytest.raises(RuntimeError, match=cause):
        plica.digamma(x)
