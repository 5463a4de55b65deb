"""Trains a plain PyTorch model twice, with plica's drop-in off and on, and compares the two."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

import plica.torch

OPERATORS = {f"aten::{name}" for name in ("lgamma", "digamma", "polygamma", "im2col", "col2im")}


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


def _share(step: Callable[[], float], device: str) -> float:
    with torch.profiler.profile(acc_events=True) as profile:
        for _ in range(3):
            step()
    on_host = [each for each in profile.key_averages() if each.device_type.name == "CPU"]
    clock = "cpu" if device == "cpu" else "device"
    ours = sum(getattr(each, f"{clock}_time_total") for each in on_host if each.key in OPERATORS)
    return float(ours / sum(getattr(each, f"self_{clock}_time_total") for each in on_host))


def _train(make_model: Callable[[], nn.Module], batch: Tensor, steps: int) -> Run:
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


def compare(make_model: Callable[[], nn.Module], batch: Tensor, steps: int) -> None:
    """The model maps the batch to its loss."""
    runs = {}
    for name, mode in (("off", contextlib.nullcontext), ("on", plica.torch.enabled)):
        with mode():
            runs[name] = run = _train(make_model, batch, steps)
        curve = " ".join(f"{loss:.5g}" for loss in run.losses[:: max(1, steps // 6)])
        print(
            f"drop-in {name:3}: {run.step_time:6.2f} ms a step, "
            f"{run.share:.0%} in plica's operators; loss {curve}"
        )
    off, on = (torch.tensor(run.losses) for run in runs.values())
    print(f"the loss curves differ by at most {((on - off) / off).abs().max():.1e} of the loss")
    torch.testing.assert_close(on, off, rtol=1e-2, atol=0)
