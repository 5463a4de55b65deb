"""With the drop-in on, only the speed, the corrected values and the refusals differ."""

import math
import re
import threading
import warnings
from pathlib import Path

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

import plica
import plica.torch
from plica.torch._drop_in import fallback
from processes import python

aten = torch.ops.aten
WINDOW = ([2, 2], [1, 1], [0, 0], [1, 1])


@pytest.fixture(autouse=True)
def ends_disabled():
    yield
    plica.torch.disable()


def plica_calls(function):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        function()
    return [event.name for event in profile.events() if event.name.startswith("plica")]


def off_and_on(function):
    stock = function()
    with plica.torch.enabled():
        return stock, function()


def call_of(overload, device):
    name = overload.partition(".")[0].rstrip("_")
    x = torch.arange(1.0, 17, device=device).view(1, 4, 4)
    arguments = {
        "polygamma": (2, x),
        "igamma": (x, x),
        "igammac": (x, x),
        "im2col": (x[None], *WINDOW),
        "col2im": (x, [3, 3], *WINDOW),
        "unfold_backward": (x, [1, 7], 1, 4, 1),
    }.get(name, (4, 3, 1) if name.endswith("indices") else (x,))
    keywords = {"device": device} if name.endswith("indices") else {}
    if overload.endswith(".out"):
        keywords["out"] = torch.empty_like(fallback.aten(name)(*arguments))
    return lambda: fallback.aten(overload)(*arguments, **keywords)


def test_there_are_27_overloads():
    assert len(set(fallback.OVERLOADS)) == 27


@pytest.mark.parametrize("overload", fallback.OVERLOADS)
def test_each_overload_runs_our_kernel_and_shows_in_the_profiler(overload, torch_device):
    assert_close(*off_and_on(lambda: call_of(overload, torch_device)()))
    call = call_of(overload, torch_device)
    assert plica_calls(call) == []
    with plica.torch.enabled():
        (name,) = plica_calls(call)
    assert name.startswith("plica::")


def test_backward_passes_and_composites_get_it(torch_device):
    x = torch.full((4, 4), 3.0, device=torch_device, requires_grad=True)
    plica.torch.enable()
    assert plica_calls(lambda: x.lgamma().sum().backward()) == ["plica::lgamma", "plica::digamma"]
    assert plica_calls(lambda: x.unfold(0, 2, 1).sum().backward()) == ["plica::unfold_backward"]
    assert plica_calls(lambda: torch.mvlgamma(x, 2)) == ["plica::lgamma"]
    assert plica_calls(lambda: x.detach().clone().polygamma_(3)) == ["plica::polygamma"]
    assert "plica::lgamma" in plica_calls(lambda: torch.distributions.Gamma(x, 1).log_prob(x))


def is_corrected():
    return torch.polygamma(1, torch.tensor(-4.0, dtype=torch.float64)).item() == math.inf


def test_switching_is_idempotent_and_nests():
    for _ in range(2):
        plica.torch.enable()
    with plica.torch.enabled():
        assert is_corrected()
    assert plica.torch.is_enabled()
    for _ in range(2):
        plica.torch.disable()
    with pytest.raises(KeyError), plica.torch.enabled():
        raise KeyError
    assert plica_calls(is_corrected) == []


def test_the_blocks_of_two_threads_may_overlap():
    entered, may_leave = threading.Event(), threading.Event()

    def first():
        with plica.torch.enabled():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=first)
    thread.start()
    entered.wait()
    with plica.torch.enabled():
        may_leave.set()
        thread.join()
        assert is_corrected()
    assert not plica.torch.is_enabled()


def test_one_file_holds_every_private_name_of_pytorchs():
    private = r"torch(\.\w+)*\._[a-zA-Z]|from torch[\w.]* import _|"
    private += r"\b(?!self\b|cls\b|sys\b|plica)[a-zA-Z]\w*\._[a-z]|_ZN\d"
    root = Path(__file__).parents[3] / "python"
    sources = [each for each in root.rglob("*") if each.suffix in (".py", ".cpp", ".h")]
    texts = {
        each.name: re.sub(
            r"plica\.[\w.]*|\"torch\._C\"|numpy\._\w+|\._replace\b", "", each.read_text()
        )
        for each in sources
    }
    assert [name for name, text in texts.items() if re.search(private, text)] == ["_internals.py"]


@pytest.mark.parametrize("warn_always", [False, True])
def test_it_prints_nothing_and_exits_cleanly(warn_always):
    program = (
        f"import plica, torch; torch.set_warn_always({warn_always}); plica.torch.enable(); "
        "plica.torch.disable(); plica.torch.enable(); "
        "torch.lgamma(torch.ones(3), out=torch.empty(0))"
    )
    done = python("-c", program)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_run_command(tmp_path):
    (tmp_path / "helper.py").write_text("POLE = -4.0")
    (tmp_path / "train.py").write_text(
        "import sys, torch, helper\n"
        "print(__name__, sys.argv[1:], torch.polygamma(1, torch.tensor(helper.POLE)).item())\n"
        "sys.exit(3)"
    )
    done = python("-m", "plica", "run", str(tmp_path / "train.py"), "--help", "--", "é x")
    assert (done.returncode, done.stdout) == (3, "__main__ ['--help', '--', 'é x'] inf\n")
    assert "there is no file" in python("-m", "plica", "run", str(tmp_path / "none.py")).stderr


def test_the_run_command_reaches_workers(tmp_path):
    (tmp_path / "train.py").write_text(
        "import multiprocessing, joblib\n"
        "def is_on():\n"
        "    import torch\n"
        "    kernels = torch.polygamma(1, torch.tensor(-4.0).double()).isinf().item()\n"
        "    return kernels and torch.distributions.Beta(2, 1).icdf(0.25).item() == 0.5\n"
        "if __name__ == '__main__':\n"
        "    for method in ('spawn', 'forkserver'):\n"
        "        with multiprocessing.get_context(method).Pool(1) as pool:\n"
        "            print(pool.apply(is_on))\n"
        "    print(*joblib.Parallel(2)([joblib.delayed(is_on)()]))\n"
    )
    done = python("-m", "plica", "run", str(tmp_path / "train.py"))
    assert done.stdout.split() == ["True"] * 3, done.stderr


def test_an_old_pytorch_gets_a_clear_message():
    done = python("-c", "import torch; torch.__version__ = '2.9.1+cpu'; import plica.torch")
    assert "plica needs PyTorch 2.10 or newer, and this is 2.9.1+cpu" in done.stderr


def layouts(device):
    generator = torch.Generator().manual_seed(0)
    for _ in range(300):
        rank = int(torch.randint(6, (), generator=generator))
        shape = torch.randint(1, 4, (rank,), generator=generator).tolist()
        x = torch.ones(shape, device=device).permute(
            torch.randperm(rank, generator=generator).tolist()
        )
        yield x
        yield x[..., ::2] if rank else x
        yield x.as_strided(
            x.shape,
            torch.randint(3, (rank,), generator=generator)
            .minimum(torch.tensor(x.stride()))
            .tolist(),
        )
    yield torch.ones(2, 0, 3, device=device).mT


def test_output_strides(torch_device):
    for x in layouts(torch_device):
        for function in (torch.digamma, lambda x: torch.lgamma(x, out=x.new_empty(0))):
            stock, ours = off_and_on(lambda f=function, x=x: f(x).stride())
            assert ours == stock, (x.shape, x.stride())
        assert plica.digamma(x).stride() == stock


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint8, torch.int64, torch.float16, torch.float64], ids=str
)
@pytest.mark.parametrize(
    "out_dtype", [None, torch.bfloat16, torch.float64, torch.complex64], ids=str
)
def test_type_promotion(torch_device, dtype, out_dtype):
    x = torch.tensor([1, 2, 5], device=torch_device).to(dtype)

    def call():
        return torch.digamma(
            x, out=out_dtype and torch.empty(3, dtype=out_dtype, device=torch_device)
        )

    assert_close(*off_and_on(call), rtol=1e-2, atol=0)


@pytest.mark.parametrize("size", [0, 5])
@pytest.mark.parametrize("overload", [each for each in fallback.OVERLOADS if each.endswith(".out")])
def test_out_is_resized_with_the_same_warnings(overload, size, torch_device):
    x = torch.arange(1.0, 17, device=torch_device).view(1, 4, 4)
    arguments = {
        "polygamma.out": (2, x),
        "igamma.out": (x, x),
        "igammac.out": (x, x),
        "im2col.out": (x[None], *WINDOW),
        "col2im.out": (x, [3, 3], *WINDOW),
    }

    def call():
        out = torch.empty(size, device=torch_device)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert fallback.aten(overload)(*arguments.get(overload, (x,)), out=out) is out
        return out, out._version, len(caught)

    assert_close(*off_and_on(call))


def test_a_resized_out_gets_our_values():
    plica.torch.enable()
    assert (
        torch.polygamma(1, torch.tensor([-4.0]).double(), out=torch.empty(0).double()).isinf().all()
    )


FAILING = [
    lambda x: x.cfloat().lgamma(),
    lambda x: x.long().digamma_(),
    lambda x: torch.lgamma(x, out=x.long()),
    lambda x: torch.polygamma(-1, x),
    lambda x: torch.lgamma(x[1:], out=x[:-1]),
    lambda x: x[0].expand(4, 4).lgamma_(),
    lambda x: x[0].triu(),
    lambda x: torch.tril(x, out=x.double()),
    lambda x: torch.tril_indices(-1, 2, device=x.device),
    lambda x: torch.tril_indices(3, 3, dtype=torch.int16, device=x.device),
    lambda x: torch.tril_indices(2, 2, device=x.device, layout=torch.sparse_coo),
    lambda x: torch.tril_indices(2**24, 2**24, device=x.device),
    lambda x: x[:1, :1].expand(2**24, 2**24).lgamma(),
    lambda x: functional.unfold(x[None], 5),
    lambda x: functional.unfold(x[None, :0], 1, padding=1),
    lambda x: aten.im2col(x[None], [2], [1, 1], [0, 0], [1, 1]),
    lambda x: functional.fold(x, (4, 4), 2),
    lambda x: aten.unfold_backward(x, [7], 3, 4, 1),
    lambda x: aten.unfold_backward(x, [7], 0, 4, 0),
]


@pytest.mark.parametrize("index", range(len(FAILING)))
def test_exception_types(index, torch_device):
    def call():
        with pytest.raises((RuntimeError, IndexError, ValueError)) as caught:
            FAILING[index](torch.ones(4, 4, device=torch_device))
        return caught.type

    stock, ours = off_and_on(call)
    assert ours is stock


def test_the_contracts_refusals(torch_device):
    plica.torch.enable()
    row = torch.ones(3, device=torch_device)
    with pytest.raises(RuntimeError, match="out overlaps itself"):
        row.expand(3, 3).tril_()
    assert row.tolist() == [1, 1, 1]
    with pytest.raises(RuntimeError, match="for 8 windows"):
        aten.unfold_backward(row.expand(2, 3), [10], 0, 3, 1)
    with pytest.raises(RuntimeError, match="too narrow"):
        torch.triu_indices(1, 2**31 + 1, 2**31, dtype=torch.int32, device=torch_device)
    assert torch.tril_indices(3, 3, 2**63 - 1, device=torch_device).shape == (2, 9)
    with pytest.raises(NotImplementedError, match="col2im"):
        functional.fold(row.int().expand(4, 3), (2, 4), 2)


def test_what_plica_lacks_goes_to_pytorch(torch_device):
    x = torch.full((2, 2), 100.0, dtype=torch.float64, device=torch_device)
    for call in (
        lambda: torch.polygamma(300, x),
        lambda: x.view((1,) * 70 + (2, 2)).cpu().lgamma().flatten(),
        lambda: functional.unfold(x.expand(0, 1, 2, 2), 1),
    ):
        assert_close(*off_and_on(call), equal_nan=True)


@pytest.mark.skipif(not hasattr(torch.Tensor, "names"), reason="this PyTorch has no named tensors")
@pytest.mark.filterwarnings("ignore:Named tensors")
def test_names_of_axes_are_kept():
    x = torch.ones(2, 3, names=("cell", "gene"))
    plica.torch.enable()
    assert (
        x.lgamma().names
        == x.polygamma(2).names
        == torch.digamma(x, out=torch.empty(2, 3)).names
        == x.names
    )


def test_version_counters_autocast_and_inference_mode(torch_device):
    def call():
        x = torch.full((2, 2), 3.0, device=torch_device)
        x.lgamma_().tril_()
        with torch.autocast(torch_device, torch.bfloat16):
            cast = (x @ x + 1).digamma(), x.lgamma()
        with torch.inference_mode():
            inferred = x.triu()
        return x._version, cast, inferred.is_inference(), x.requires_grad_().lgamma().requires_grad

    assert_close(*off_and_on(call))


def test_lazy_negation_and_conjugation(torch_device):
    z = torch.full((3, 3), 2 - 3j, device=torch_device)
    assert_close(
        *off_and_on(lambda: (z.conj().triu(), z.conj().imag.lgamma(), z.clone().conj().tril_()))
    )


def test_reading_does_not_copy_a_lazy_clone():
    x = torch._lazy_clone(torch.ones(3))
    plica.torch.enable()
    x.lgamma()
    assert torch._C._is_cow_tensor(x)


def test_it_uses_pytorchs_threads_alone():
    program = (
        "import psutil, plica, torch; torch.set_num_threads(1); plica.torch.enable()\n"
        "x = torch.ones(10**6)\n"
        "count = psutil.Process().num_threads\n"
        "before = count(); x.lgamma(); plica.lgamma(x); print(count() - before)\n"
        "torch.set_num_threads(3); before = count(); x.lgamma(); print(count() - before)"
    )
    assert python("-c", program).stdout.split() == ["0", "2"]


class Poles(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return torch.polygamma(1, torch.full((10**6,), -4.0, dtype=torch.float64))[-1]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_data_loaders():
    plica.torch.enable()
    Poles()[0]  # starts the threads
    loader = torch.utils.data.DataLoader(
        Poles(), num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert [each.item() for each in loader] == [math.inf] * 2


def test_switching_is_safe_while_other_threads_run():
    script = """
import threading, torch, plica.torch
x, done, wrong = torch.rand(8, 8) + 3, threading.Event(), []
def step():
    return x.lgamma(), x.triu(), torch.nn.functional.fold(x[:4], (3, 5), 2)
def work():
    while not done.is_set():
        wrong.extend(a for a, b in zip(step(), expected) if not torch.allclose(a, b))
expected, threads = step(), [threading.Thread(target=work) for _ in range(4)]
for each in threads:
    each.start()
pole = torch.tensor(-4.0)
for i in range(300):
    with plica.torch.enabled(distributions=i % 2 == 0):
        assert pole.polygamma(1).isinf()
    assert pole.polygamma(1).isfinite()
assert all(each.is_alive() for each in threads)
done.set()
print(len(wrong))
"""
    assert python("-c", script).stdout == "0\n"
