"""What a call by name costs, on 16 float32 elements."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import torch
from scipy import special

import plica
from bench.measure import Contender
from plica.torch import _drop_in, _metal


def _plain_lbeta(a: Any, b: Any) -> Any:
    return torch.lgamma(a) + torch.lgamma(b) - torch.lgamma(a + b)


def _on_tensors(
    ours: Any, theirs: Any, count: int, backward: bool, device: str
) -> dict[str, Contender]:
    inputs = [torch.rand(16, device=device).add(0.5).requires_grad_(backward) for _ in range(count)]
    grad = torch.ones(16, device=device)
    torch.testing.assert_close(ours(*inputs), theirs(*inputs))

    def contender(function: Any) -> Contender:
        if backward:
            return Contender(
                lambda: torch.autograd.grad(function(*inputs), inputs, grad), device != "cpu"
            )
        return Contender(partial(function, *inputs), device != "cpu")

    return {"plica": contender(ours), "torch": contender(theirs)}


def _on_arrays(ours: Any, theirs: Any, count: int) -> dict[str, Contender]:
    inputs = np.random.default_rng(0).uniform(0.5, 1.5, (count, 16)).astype(np.float32)
    np.testing.assert_allclose(ours(*inputs), theirs(*inputs), atol=1e-6)
    return {
        "plica": Contender(partial(ours, *inputs), False),
        "scipy": Contender(partial(theirs, *inputs), False),
    }


def _through_mps_drop_in() -> dict[str, Contender]:
    """plica's own time. CPU tensors stand in for mps ones, and the launch does nothing."""
    x = torch.rand(16)
    shader = _metal._Shader()
    shader._pipeline = lambda kernel: lambda *_, threads: None
    shader.problem = lambda kernel: None

    @contextlib.contextmanager
    def as_on_a_mac() -> Iterator[None]:
        with (
            mock.patch.multiple(
                _metal, DEVICE="cpu", is_available=lambda: True, _first_use=lambda: shader
            ),
            mock.patch.object(_drop_in, "_dispatch_keys", list),
            plica.torch.enabled(),
        ):
            yield

    return {"plica": Contender(x.lgamma, False, as_on_a_mac), "torch": Contender(x.lgamma, False)}


def rows(device: str, peers: list[str]) -> dict[str, Callable[[], dict[str, Contender]]]:
    found: dict[str, Callable[[], dict[str, Contender]]] = {}
    pairs = (
        (plica.lgamma, torch.lgamma, special.gammaln, 1),
        (plica.lbeta, _plain_lbeta, special.betaln, 2),
    )
    for ours, in_torch, in_scipy, count in pairs:
        name = ours.__name__
        found[name] = partial(_on_tensors, ours, in_torch, count, False, device)
        found[f"{name} with backward"] = partial(_on_tensors, ours, in_torch, count, True, device)
        if device == "cpu":
            found[f"{name} from NumPy"] = partial(_on_arrays, ours, in_scipy, count)
    if device == "cpu":
        found["lgamma through the mps drop-in"] = _through_mps_drop_in
    return found
