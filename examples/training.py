"""Trains a plain PyTorch model twice, with plica's drop-in off and on, and compares the two."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

import plica.torch

OPERATORS = {f"aten::{name}" for name in ("lgamma", "digamma", "polygamma", "im2col", "col2im")}
OPERATORS |= {"plica::nb_log_prob", "plica::_nb_log_prob_gradients"}
Maker = Callable[[], nn.Module]


@dataclass
class Run:
    losses: list[float]
    step_time: float  # the median, in milliseconds
    share: float  # of the time of all operators in a step, that of the ones that plica has


def options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--steps", type=int, default=60)
    return parser.parse_args()


def _is_nested(event: Any) -> bool:
    parent = event.cpu_parent
    return parent is not None and (parent.name in OPERATORS or _is_nested(parent))


def _share(step: Callable[[], float], device: str) -> float:
    with torch.profiler.profile(acc_events=True) as profile:
        for _ in range(3):
            step()
    on_host = [each for each in profile.key_averages() if each.device_type.name == "CPU"]
    clock = "cpu" if device == "cpu" else "device"
    # One of plica's own operators is recorded twice, above and below autograd.
    calls = (
        each
        for each in profile.events()
        if each.name in OPERATORS and each.device_type.name == "CPU"
    )
    ours = sum(getattr(each, f"{clock}_time_total") for each in calls if not _is_nested(each))
    return float(ours / sum(getattr(each, f"self_{clock}_time_total") for each in on_host))


def _train(make_model: Maker, batch: Tensor, steps: int) -> Run:
    torch.manual_seed(0)
    model = make_model().to(batch.device)
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)

    def step() -> float:
        optimizer.zero_grad()
        loss = model(batch)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    losses, times = [], []
    for _ in range(steps):
        start = time.perf_counter()
        losses.append(step())
        times.append(time.perf_counter() - start)
    return Run(losses, 1e3 * statistics.median(times), _share(step, batch.device.type))


def compare(make_model: Maker, batch: Tensor, steps: int, fused: Maker | None = None) -> None:
    """A model maps the batch to its loss. `fused` is the same model, calling plica by name."""
    variants = {
        "drop-in off": (make_model, contextlib.nullcontext),
        "drop-in on": (make_model, plica.torch.enabled),
    }
    if fused:
        variants["fused"] = fused, contextlib.nullcontext
    curves = []
    for name, (make, mode) in variants.items():
        with mode():
            run = _train(make, batch, steps)
        curves.append(torch.tensor(run.losses))
        curve = " ".join(f"{loss:.5g}" for loss in run.losses[:: max(1, steps // 6)])
        print(
            f"{name:11}: {run.step_time:6.2f} ms a step, "
            f"{run.share:.0%} in plica's operators; loss {curve}"
        )
    apart = (torch.stack(curves) / curves[0] - 1).abs().max()
    print(f"the loss curves differ by at most {apart:.1e} of the loss")
    assert apart < 1e-4
