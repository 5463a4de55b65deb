"""Compiled graphs with and without plica. `plica` is its eager call, and `+` marks the drop-in."""

import contextlib
import types
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import plica
import plica.torch
from bench import measure, steps
from bench.measure import Contender


def _in_torch(function: Any, inputs: Any, gpu: bool) -> dict[str, Contender]:
    torch.compiler.reset()
    found = {"plica": Contender(partial(function, *inputs), gpu, measure.drop_in)}
    for name, mode in (("compile", contextlib.nullcontext), ("compile+", measure.drop_in)):
        # Dynamo keeps graphs by code object, so each contender needs its own.
        own = types.FunctionType(function.__code__.replace(co_name=name), function.__globals__)
        found[name] = Contender(partial(torch.compile(own, dynamic=False), *inputs), gpu)
        with mode():
            got = found[name].call()
        torch.testing.assert_close(got, function(*inputs), rtol=1e-3, atol=1e-3)
    return found


def _in_jax(plain: Any, by_name: Any, inputs: Any) -> dict[str, Contender]:
    import jax

    arrays = [jax.dlpack.from_dlpack(each) for each in inputs]

    def compiled(function: Any) -> Contender:
        program = jax.jit(function).lower(*arrays).compile()
        return Contender(lambda: jax.tree.leaves(program(*arrays))[-1], False)

    found = {"jit by name": compiled(by_name)} if by_name else {}
    if plain:
        found["jit"] = compiled(plain)
        with plica.jax.enabled():
            found["jit+"] = compiled(plain)
    first, *others = (np.asarray(each.call()).ravel()[:4096] for each in found.values())
    for each in others:
        np.testing.assert_allclose(each, first, rtol=2e-3, atol=2e-2)
    return found


def _graph(
    graph: Any, shape: Any, dtype: torch.dtype, device: str, peers: list[str]
) -> dict[str, Contender]:
    in_torch, plain, by_name = graph
    torch.manual_seed(0)
    x = torch.empty(shape, dtype=dtype, device=device).uniform_(0.1, 20)
    found = _in_torch(in_torch, [x], device != "cpu")
    if "jax" in peers:
        import jax

        jax.config.update("jax_enable_x64", True)
        found |= _in_jax(plain and partial(plain, jax.scipy.special), by_name, [x])
    return found


def _negative_binomial(shape: tuple[int, int], device: str) -> dict[str, Contender]:
    import jax

    with torch.device(device):
        inputs = steps.single_cell(*shape)
    plain = partial(steps.nb, steps.jax_functions())
    fused = partial(plica.nb_log_prob, sum_over="all")
    both = (jax.value_and_grad(f, (1, 2)) for f in (lambda *x: plain(*x).sum(), fused))
    wanting = inputs[0], *(each.detach().requires_grad_() for each in inputs[1:])
    eager = Contender(steps.with_gradients(fused, wanting, 1), device != "cpu")
    return {"plica": eager} | _in_jax(*both, inputs)


# In PyTorch, in JAX's own functions, and by plica's name.
_ELEMENTWISE = {
    "lgamma": (lambda x: x.lgamma(), lambda f, x: f.gammaln(x), plica.lgamma),
    "digamma": (lambda x: x.digamma(), lambda f, x: f.digamma(x), plica.digamma),
    "trigamma": (lambda x: x.polygamma(1), lambda f, x: f.polygamma(1, x), plica.trigamma),
    "chain": (
        lambda x: (x * 2 + 1).lgamma() * x - 3,
        lambda f, x: f.gammaln(x * 2 + 1) * x - 3,
        None,
    ),
    "chain of digamma": (
        lambda x: (x * 2 + 1).digamma() * x - 3,
        lambda f, x: f.digamma(x * 2 + 1) * x - 3,
        None,
    ),
}
_WINDOWS = {
    "unfold": (
        (64, 56, 56),
        (lambda x: functional.unfold(x, 3, 1, 1), None, lambda x: plica.unfold(x, 3, 1, 1)),
    ),
    "fold": (
        (64 * 9, 56 * 56),
        (lambda x: functional.fold(x, 56, 3, 1, 1), None, lambda x: plica.fold(x, 56, 3, 1, 1)),
    ),
    "fold strided": (
        (128 * 49, 20 * 20),
        (
            lambda x: functional.fold(x, 60, 7, 1, 3, 3),
            None,
            lambda x: plica.fold(x, 60, 7, 1, 3, 3),
        ),
    ),
    "unfold_backward": (
        (2000, 400),
        (
            lambda x: torch.ops.aten.unfold_backward(x, [len(x), 320240], 1, 400, 160),
            None,
            lambda x: plica.unfold_backward(x, [len(x), 320240], 1, 400, 160),
        ),
    ),
}


def rows(device: str, peers: list[str]) -> dict[str, Callable[[], dict[str, Contender]]]:
    gpu = device != "cpu"
    powers = (4, 16, 20, 23, 26) if gpu else (4, 10, 14, 21)
    found = {
        f"{name} f{8 * dtype.itemsize} 2^{power}": partial(
            _graph, graph, 2**power, dtype, device, peers
        )
        for name, graph in _ELEMENTWISE.items()
        for dtype in (torch.float32, torch.float64)
        for power in powers
    }
    for name, (shape, graph) in _WINDOWS.items():
        for batch in (1, 128 if gpu else 8):
            row = partial(_graph, graph, (batch, *shape), torch.float32, device, peers)
            found[f"{name}, batch {batch}"] = row
    if "jax" in peers:
        found["nb"] = partial(_negative_binomial, (2048, 16384) if gpu else (512, 4096), device)
    return found
