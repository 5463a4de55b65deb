"""Checks a case's result, and times it."""

import ctypes
import math
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np
import torch
from scipy import special
from torch import Tensor
from torch.utils._pytree import tree_leaves

import plica.torch
from bench.cases import LGAMMA, Case
from bench.peers import Call

RUNS = 7
ATTEMPTS = 10
RUN_SECONDS = 2e-3  # a run repeats a quick call for about this long
ASYNC_RUN_SECONDS = 2e-2  # for JAX, whose start and finish the host's clock sees too
SLOW_SECONDS = 0.05  # a call slower than this gets three runs

# A last-level cache can take ten calls to settle on new arrays. With fewer, a contender would gain
# from the one before it, which has the same input.
WARM_UP_CALLS = 16
WARM_UP_SECONDS = 0.02  # a slow call gets only enough of them to fill this


def keep_freed_pages() -> None:
    """Page faults on a fresh output would otherwise cost more than most kernels, for all alike."""
    if sys.platform == "linux":
        m_trim_threshold, m_mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(m_trim_threshold, -1)
        ctypes.CDLL(None).mallopt(m_mmap_max, 0)


@contextmanager
def drop_in() -> Iterator[None]:
    """It keeps the other contenders' compiled graphs, which a switch would drop.

    The peers' idle threads are hidden. Beside them it would stay registered, and slow PyTorch down.
    """
    with (
        mock.patch.object(torch.compiler, "reset"),
        mock.patch.object(sys, "_current_frames", return_value=[None]),
        plica.torch.enabled(),
    ):
        yield


def _on_host(call: Call, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        result = call()
        if hasattr(result, "block_until_ready") and _ == repeats - 1:
            result.block_until_ready()
        del result
    return time.perf_counter() - start


def _on_gpu(call: Call, repeats: int) -> float:
    start, end = (
        torch.Event(torch.accelerator.current_accelerator(), enable_timing=True) for _ in range(2)
    )
    call()  # keeps the GPU busy while the first timed call is issued
    start.record()
    for _ in range(repeats):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end)) / 1e3


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


@dataclass
class Contender:
    call: Call
    events: bool  # JAX has streams of its own, so it is timed from the host
    mode: Callable[[], AbstractContextManager[None]] = nullcontext

    def time(self, repeats: int, warm_ups: int = 0) -> float:
        """The time of one call. A run in which the heap grew is done again."""
        with self.mode():
            for _ in range(ATTEMPTS):
                before = _page_faults()
                if not self.events:
                    _on_host(self.call, warm_ups)
                elapsed = (_on_gpu if self.events else _on_host)(self.call, repeats)
                if _page_faults() - before < 100:
                    break
        return elapsed / repeats


def median_seconds(contenders: Mapping[str, Contender]) -> dict[str, float]:
    """The contenders take turns, so that a busy moment of the machine meets them all."""
    once = {name: min(each.time(1), each.time(1)) for name, each in contenders.items()}
    is_async = {name: name.startswith(("jax", "jit")) for name in contenders}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for run in range(RUNS):
        for name, each in contenders.items():
            if once[name] < SLOW_SECONDS:
                seconds = ASYNC_RUN_SECONDS if is_async[name] else RUN_SECONDS
                repeats = max(2, min(2000, round(seconds / once[name])))
                warm_ups = min(WARM_UP_CALLS, math.ceil(WARM_UP_SECONDS / once[name]))
                times[name].append(each.time(repeats, warm_ups))
            elif run < 3:
                times[name].append(each.time(1))
    return {name: statistics.median(each) for name, each in times.items()}


def _check_gamma(order: int, x: Tensor, got: Tensor) -> None:
    """Against SciPy in float64, on a sample: PyTorch's own values are too far off."""
    step = max(1, x.numel() // 4096) | 1
    at, values = (each.flatten()[::step].cpu().double().numpy() for each in (x, got))
    with np.errstate(all="ignore"):
        expected = special.gammaln(at) if order == LGAMMA else special.polygamma(order, at)
    info = torch.finfo(got.dtype)
    # Left out are the poles and, where SciPy cancels, negative x at high orders.
    compared = (abs(expected) < info.max / 2) & (abs(expected) > 1e-280) & ((at > 0) | (order < 2))
    slack = np.where(at < 0, 1e-9, max(info.tiny, 1e-15 * (order < 1)))[compared]
    error = abs(values[compared] - expected[compared])
    assert (error <= max(4 * info.eps, 1e-9) * abs(expected[compared]) + slack).all()


def check(case: Case, x: Any) -> Any:
    if case.direct:
        # The plain formulas cancel, so they are the reference only in float64.
        wide = tuple(each.detach().double().requires_grad_(each.requires_grad) for each in x)
        got = case.direct(x)
        torch.testing.assert_close(got, case.call(wide), rtol=1e-4, atol=1e-3, check_dtype=False)
        return got
    before = x.clone()
    with drop_in():
        got = case.call(x)
    if case.family == "gamma":
        _check_gamma(case.arguments[0], x, got)
    elif case.operator in ("fold", "unfold_backward"):
        expected = case.call(before.float() if x.itemsize == 2 else before).to(x.dtype)
        torch.testing.assert_close(got, expected, rtol=2 * torch.finfo(x.dtype).eps, atol=1e-4)
    else:
        assert torch.equal(got, case.call(before))
    return got


def measure(
    case: Case, device: str, peers: Mapping[str, Callable[[Case, Tensor], Call | None]]
) -> dict[str, Any]:
    torch.manual_seed(0)
    x = case.make_input(device)
    result = check(case, x)
    moved = case.least_bytes(x, result)
    elements = max(each.numel() for each in tree_leaves((x, result)))
    del result
    gpu = device != "cpu"
    source = torch.randint(2**31, (max(moved // 8, 1),), dtype=torch.int32, device=device)
    contenders = {
        "copy": Contender(source.clone, gpu),
        "plica": Contender(lambda: case.call(x), gpu, drop_in),
        "torch": Contender(lambda: case.call(x), gpu),
    }
    if direct := case.direct:
        contenders["plica"] = Contender(lambda: direct(x), gpu)
    for name, peer in peers.items():
        try:
            if call := peer(case, x):
                call()
                contenders[name] = Contender(call, gpu and name != "jax")
        except Exception as error:  # a peer's fault is no reason to lose the other figures
            print(f"{name} fails on {case.name}: {error!r:.100}")
    times = median_seconds(contenders)
    return {
        "family": case.family,
        "name": case.name,
        "elements": elements,
        "bytes": moved,
        "seconds": times,
    }
