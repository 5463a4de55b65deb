"""Finds the strokes that digits are made of, by variational inference with gamma latents.

A pixel's ink is Poisson, at a rate that sums each stroke's ink times the image's share of it.
The same script runs in plain PyTorch and with the drop-in, and then calls plica by name.
"""

import contextlib
import statistics
import time

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.distributions import Gamma, Poisson, kl_divergence

import plica
import plica.torch
import training

STROKES = 24


class Model(nn.Module):
    def __init__(self, counts: Tensor) -> None:
        super().__init__()
        images, pixels = counts.shape
        # The logarithms of each factor's concentration and mean.
        self.shares = nn.Parameter(torch.randn(2, images, STROKES, device=counts.device) / 2)
        self.strokes = nn.Parameter(torch.randn(2, STROKES, pixels, device=counts.device) / 2)
        self.prior = Gamma(counts.new_tensor(0.3), counts.new_tensor(0.6))

    def forward(self, counts: Tensor) -> Tensor:
        """The negative evidence lower bound, for each pixel."""
        shares, strokes = (
            Gamma((size + 2).exp(), (size + 3 - mean).exp(), validate_args=False)
            for size, mean in (self.shares, self.strokes)
        )
        divergence = sum(kl_divergence(each, self.prior).sum() for each in (shares, strokes))
        return (divergence - self.log_likelihood(counts, shares, strokes)) / counts.numel()

    def log_likelihood(self, counts: Tensor, shares: Gamma, strokes: Gamma) -> Tensor:
        return Poisson(shares.rsample() @ strokes.rsample(), False).log_prob(counts).sum()


class ByName(Model):
    def log_likelihood(self, counts: Tensor, shares: Gamma, strokes: Gamma) -> Tensor:
        own, ink = (plica.gamma_sample(each.concentration, each.rate) for each in (shares, strokes))
        return plica.poisson_log_prob(counts, own @ ink, sum_over="all")


def fit(model: Model, counts: Tensor, steps: int) -> tuple[float, float]:
    """The last loss, and a step's milliseconds."""
    optimizer, times = torch.optim.Adam(model.parameters(), 0.1), []
    for _ in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = model(counts)
        loss.backward()
        optimizer.step()
        value = loss.item()
        times.append(time.perf_counter() - start)
    return value, 1e3 * statistics.median(times)


def main() -> None:
    options = training.options(__doc__)
    counts = torch.tensor(load_digits().data, dtype=torch.float32, device=options.device)
    losses = []
    for name, kind, is_on in (
        ("PyTorch", Model, False),
        ("drop-in", Model, True),
        ("by name", ByName, True),
    ):
        torch.manual_seed(0)
        with plica.torch.enabled(distributions=True) if is_on else contextlib.nullcontext():
            loss, step = fit(kind(counts), counts, 10 * options.steps)
        losses.append(loss)
        print(f"{name}: {step:.2f} ms a step; the bound is {-loss:.3f} nats a pixel")
    assert max(losses) < 1.03 * min(losses)


if __name__ == "__main__":
    main()
