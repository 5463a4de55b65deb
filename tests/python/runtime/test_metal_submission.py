"""The PyTorch layer, against a double of torch.mps.compile_shader. CPU tensors play mps tensors."""

import array
import re
import subprocess
import warnings
from unittest import mock

import numpy as np
import pytest
import torch

import plica
import plica.torch
import simulator
from arrays import assert_same_bits
from devices import Mps
from plica import _check, _core
from plica._arrays import dispatch
from plica.torch import _drop_in, _metal
from plica.torch._drop_in import devices


class Pipeline:
    """Refuses what PyTorch or Metal would refuse, or silently get wrong."""

    def __init__(self, library, name):
        self.library, self.name = library, name

    def __call__(self, words, *buffers, threads):
        assert type(threads) is int
        assert 0 < threads < 2**32, "a grid's extent is cut to 32 bits"
        assert type(words) is list, "PyTorch takes no bytes"
        assert 0 < 8 * len(words) <= 4096, "inline bytes are limited to 4 KB"
        storages = [each.untyped_storage() for each in buffers]
        assert len({each.data_ptr() for each in storages}) == len(buffers), "buffers must not alias"
        for buffer, storage in zip(buffers, storages, strict=True):
            assert buffer.storage_offset() * buffer.itemsize < storage.nbytes()
        arguments, addresses = (
            array.array("q", words).tobytes(),
            [Library.address_of(each) for each in buffers],
        )
        simulator.dispatch(self.library, self.name, arguments, addresses, range(threads))
        Library.launched.append(self.name)


class Library:
    compiled = built = launched = None
    address_of = torch.Tensor.data_ptr

    def __init__(self, source):
        assert source.isascii()
        Library.compiled += 1
        # One text has the same code for all kernels, and takes far less time than each one's.
        self._chosen = re.match(r"#define PLICA_CHOSEN_(\w+)", source)
        self._library = (
            simulator.shader_with(self._chosen[1]) if self._chosen else simulator.compiled(source)
        )

    def __getattr__(self, name):
        if not hasattr(self._library, name) or (self._chosen and name != self._chosen[1]):
            raise RuntimeError(f"Failed to create function state object for: {name}")
        Library.built.append(name)
        return Pipeline(self._library, name)


def forget():
    _metal._first_use.cache_clear()
    devices.warned.clear()
    _drop_in._unregister()


@pytest.fixture(autouse=True)
def _mac(monkeypatch):
    Library.compiled, Library.built, Library.launched = 0, [], []
    monkeypatch.setattr(torch.mps, "compile_shader", Library)
    monkeypatch.setattr(_metal, "DEVICE", "cpu")
    monkeypatch.setattr(_metal, "is_available", lambda: True)
    monkeypatch.setattr(_drop_in, "_dispatch_keys", list)
    declines = mock.Mock(return_value=NotImplemented)
    for owner, name in ((dispatch, "fast_call"), (_core, "on_tensors"), (_core, "below_autograd")):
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
    with plica.torch.enabled():
        CALLS[name]()  # checks the kernel
        Library.launched.clear()
        got = CALLS[name]()
    assert [each.rsplit("_", 2)[0] for each in Library.launched] == [name.split()[0]]
    torch.testing.assert_close(got, expected)


def test_the_drop_in_leaves_the_dear_kernels_to_pytorch():
    with plica.torch.enabled():
        torch.igamma(sliced(3), sliced(3)).igammac_(sliced(3))
    assert Library.launched == []


def test_a_gpu_that_cannot_allocate_is_not_usable(monkeypatch):
    assert _metal.is_usable()
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=RuntimeError("out of memory")))
    assert not _metal.is_usable()


def test_direct_calls_compile_once_and_cache_their_pipelines():
    x = sliced(3, 4).requires_grad_()
    for _ in range(2):
        (grad,) = torch.autograd.grad(plica.lgamma(x).sum(), x)
        torch.testing.assert_close(grad, x.digamma())
    assert Library.compiled == len(Library.built) == len(set(Library.built)) == 2
    assert len(Library.launched) > 2


def kernels_in(source):
    symbols = subprocess.check_output(["nm", "-g", simulator.compiled(source)._name], text=True)
    return set(re.findall(r" T _?([a-z]\w+_I(?:32|64))$", symbols, re.MULTILINE))


@pytest.mark.parametrize("kernel", ["band_U32_I32", "betainc_I64", "dirichlet_sample_merge_I64"])
def test_a_kernels_own_text_has_no_other(kernel):
    source = _core.metal_source(kernel)
    assert kernels_in(source) == {kernel}
    assert len(source) < len(plica.metal.source()) / 3


def test_every_kernel_has_a_probe_and_passes_it(monkeypatch, capsys):
    kernels = kernels_in(plica.metal.source())
    # PyTorch's only dtype of 16 bytes is complex128, which Metal lacks.
    assert set(_metal.probes_by_kernel()) == {each for each in kernels if "U128" not in each}
    monkeypatch.setattr(_check, "sys", mock.Mock(platform="darwin"))
    assert _check.main("mps") == 0, capsys.readouterr().out
    assert set(Library.launched) == set(_metal.probes_by_kernel())


PLANTED = {
    "reassociated": ("(a - (high - from_b)) + (b - from_b)", "F(0)", "segsum_float_I64"),
    "no low parts": ("sum.low + lows", "F(0)", "sum_over_I64"),
    "truncated": ("(rest << 10) / divisor", "(rest << 10) / divisor & 1022U", "gamma_I64"),
    "reordered": (
        "down.offset + j * rows.step;",
        "down.offset + (down.count - 1 - j) * rows.step;",
        "fold_float_I32",
    ),
    "mulhi": (
        "(U64 a, U64 b) { return metal::mulhi(a, b);",
        "(U64 a, U64 b) { return a >> 32 >> 31 & b;",
        "unfold_U32_I64",
    ),
}


def test_faults_in_the_text_are_caught(monkeypatch):
    def planted(kernel, own=_core.metal_source):
        source = own(kernel)
        for right, wrong, _ in PLANTED.values():
            assert right in source
            source = source.replace(right, wrong)
        return "// with faults\n" + source

    monkeypatch.setattr(_core, "metal_source", planted)
    shader = _metal._first_use()
    assert [fault for fault, (*_, kernel) in PLANTED.items() if not shader.problem(kernel)] == []
    assert shader.problem("band_U32_I32") is None


def test_ignored_offsets_are_caught(monkeypatch):
    monkeypatch.setattr(Library, "address_of", lambda each: each.untyped_storage().data_ptr())
    passed = [each for each in _metal.probes_by_kernel() if not _metal._first_use().problem(each)]
    zeros = r"(gammasgn|(poisson|binomial|nb)_quantile\w*)_gradients_I64"  # whatever they read
    assert [each for each in passed if not re.fullmatch(zeros, each)] == []


def test_views_of_one_buffer_and_whole_jobs():
    x = sliced(2, 9, 9).contiguous()
    expected = x[0].lgamma()
    torch.testing.assert_close(plica.lgamma(x[0], out=x[1]), expected)
    torch.testing.assert_close(plica.map_tiles(torch.neg, x, 4, 3, batch_size=4), -x)


def test_the_device_that_a_mac_tests_with(monkeypatch):
    monkeypatch.setattr(Mps, "target", "cpu")
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)[:, 1:]
    assert_same_bits(Mps().call(plica.tril_pack, x), plica.tril_pack(x))
    expected = np.triu(x)
    assert_same_bits(Mps().call(plica.triu, x, out=x), expected)
    assert "band_U32_I32" in Library.launched


def test_refusals():
    with pytest.raises(TypeError, match="float64"):
        plica.lgamma(torch.ones(2, dtype=torch.float64))
    x = torch.ones(9)
    with pytest.raises(ValueError, match="overlaps"):
        plica.lgamma(x[1:], out=x[:-1])
    with plica.torch.enabled(), pytest.raises(RuntimeError, match="at least 2 dimensions"):
        x.triu()


@pytest.mark.parametrize(
    "cause", ["does not build", "digamma_U8_I32, for digamma, gave", "FAST_MATH"]
)
def test_a_shader_that_fails_leaves_the_device_to_pytorch(monkeypatch, cause):
    if cause == "does not build":
        monkeypatch.setattr(_core, "metal_source", lambda _: "not a shader")
    elif cause == "FAST_MATH":
        monkeypatch.setenv("PYTORCH_MPS_FAST_MATH", "1")
    else:
        right = _metal._compiled
        monkeypatch.setattr(
            _metal, "_compiled", lambda name: right(name.replace("digamma", "lgamma"))
        )
    x = sliced(3, 3)
    expected = x.digamma(), x.triu()
    with warnings.catch_warnings(record=True) as caught, plica.torch.enabled():
        warnings.simplefilter("always")
        assert all(map(torch.equal, (x.digamma(), x.clone().triu_()), expected))
    assert [cause in str(each.message) for each in caught] == [True]
    with pytest.raises(RuntimeError, match=cause):
        plica.digamma(x)
