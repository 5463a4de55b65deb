"""The incomplete gamma and beta functions, with x drawn from the distribution itself."""

import importlib
import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy import special
from torch import Tensor

import plica
from bench.cases import SHORT_NAMES
from bench.measure import Contender

NAMES = ("gammainc", "gammainc by a", "betainc", "gammaincinv", "betaincinv")


def _arguments(name: str, most: float, dtype: torch.dtype, device: str) -> list[Tensor]:
    rng, count = np.random.default_rng(0), 2**18 if device == "cpu" else 2**22
    is_beta = name.startswith("beta")
    shapes = np.exp(rng.uniform(math.log(0.1), math.log(most), (1 + is_beta, count)))
    last = rng.random(count) if "inv" in name else (rng.beta if is_beta else rng.gamma)(*shapes)
    return [torch.tensor(each, dtype=dtype, device=device) for each in (*shapes, last)]


def _slope_by_shape(a: Tensor, x: Tensor) -> Callable[[], Any]:
    """The backward pass alone, as JAX's primitive is."""
    a = a.detach().requires_grad_()
    value, ones = plica.gammainc(a, x), torch.ones_like(a)
    return lambda: torch.autograd.grad(value, a, ones, retain_graph=True)[0]


def _in_jax(name: str, given: list[Tensor]) -> Callable[[], Any] | None:
    import jax

    jax.config.update("jax_enable_x64", True)
    own = jax.lax.igamma_grad_a if "by a" in name else getattr(jax.scipy.special, name, None)
    return own and partial(jax.jit(own), *map(jax.dlpack.from_dlpack, given))


def _contenders(
    name: str, most: float, dtype: torch.dtype, device: str, peers: list[str]
) -> dict[str, Contender]:
    given, gpu = _arguments(name, most, dtype, device), device != "cpu"
    ours = _slope_by_shape(*given) if "by a" in name else partial(getattr(plica, name), *given)
    first, *others = (each[:4096].cpu().double().numpy() for each in given)
    if "by a" in name:
        steps = first * (1 + 1e-7), first * (1 - 1e-7)
        right = np.subtract(*special.gammainc(steps, *others)) / np.subtract(*steps)
    else:
        right = getattr(special, name)(first, *others)
    np.testing.assert_allclose(ours()[:4096].cpu(), right, rtol=1e-5, atol=1e-7)

    found = {"plica": Contender(ours, gpu)}
    if name == "gammainc":
        found["torch"] = Contender(partial(torch.igamma, *given), gpu)
    if "scipy" in peers and hasattr(special, name):
        found["scipy"] = Contender(partial(getattr(special, name), *map(np.asarray, given)), False)
    if "cupy" in peers and hasattr(special, name):
        arrays = map(importlib.import_module("cupy").from_dlpack, given)
        function = getattr(importlib.import_module("cupyx.scipy.special"), name)
        found["cupy"] = Contender(partial(function, *arrays), gpu)
    if "jax" in peers and (call := _in_jax(name, given)):
        found["jax"] = Contender(call, False)
    return found


def rows(device: str, peers: list[str]) -> dict[str, Callable[[], dict[str, Contender]]]:
    dtypes = (torch.float32, torch.float64)[: 1 if device == "mps" else 2]
    return {
        f"{name} {SHORT_NAMES[dtype]} to {most:g}": partial(
            _contenders, name, most, dtype, device, peers
        )
        for dtype, name, most in itertools.product(dtypes, NAMES, (30, 1e4))
    }
