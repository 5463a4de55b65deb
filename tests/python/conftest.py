import os

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings

import plica
from devices import DEVICES, MetalKeepingSubnormals
from plica import _core

os.environ["OMP_WAIT_POLICY"] = "passive"  # threads that spin would hold up the other test process
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

settings.register_profile(
    "plica",
    derandomize=True,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # a case is mostly a seed, which does not shrink
    deadline=None,
    max_examples=int(os.environ.get("PLICA_TEST_EXAMPLES", "80")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("plica")


def pytest_report_header():
    return f"plica {plica.__version__} on {_core.instruction_set()}; GPUs: {_core.cuda_devices()}"


def need_gpu():
    if not _core.cuda_devices():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", params=DEVICES)
def device(request):
    """Runs plica on NumPy arrays, or on GPU arrays of the same layout."""
    if request.param == "cuda":
        need_gpu()
    if request.param == "mps" and not pytest.importorskip("plica.torch._metal").is_usable():
        pytest.skip("needs an Apple GPU that PyTorch can allocate on")
    return DEVICES[request.param]()


def device_of(item):
    return item.callspec.params.get("device") if hasattr(item, "callspec") else None


def pytest_collection_modifyitems(items):
    """Only arithmetic on subnormals can tell the two simulated devices apart."""
    items[:] = [
        each
        for each in items
        if device_of(each) != MetalKeepingSubnormals.name or "accuracy" in each.nodeid
    ]
    items.sort(key=lambda each: "sanitizer" not in each.name)  # the longest must not come last


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def torch_device(request):
    if request.param == "cuda":
        need_gpu()
    return request.param


@pytest.fixture
def gpu():
    need_gpu()


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def jax_in_float64():
    import jax

    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)


@pytest.fixture
def jax_device(torch_device):
    import jax

    with jax.default_device(device := jax.devices(torch_device)[0]):
        yield device
