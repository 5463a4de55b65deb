"""Trains a small scVI-like model on simulated counts of genes in cells, and times a step.

It runs three ways: with PyTorch's likelihood, with plica's, and with none, which is the limit.
"""

import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor, nn

import plica
import training

GENES, LATENT, HIDDEN = 2000, 10, 128

# From the counts, the logarithm of their mean, and theta: the summed log probability.
Likelihood = Callable[[Tensor, Tensor, Tensor], Tensor]


def stock(counts: Tensor, log_mu: Tensor, theta: Tensor) -> Tensor:
    distribution = torch.distributions.NegativeBinomial(
        theta, logits=log_mu - theta.log(), validate_args=False
    )
    return distribution.log_prob(counts).sum()


def fused(counts: Tensor, log_mu: Tensor, theta: Tensor) -> Tensor:
    return plica.nb_log_prob(counts, log_mu=log_mu, theta=theta, sum_over="all")


def none(counts: Tensor, log_mu: Tensor, theta: Tensor) -> Tensor:
    """The least that still sends a gradient to the whole model."""
    return log_mu.sum() + theta.sum()


class Model(nn.Module):
    def __init__(self, likelihood: Likelihood) -> None:
        super().__init__()
        self.likelihood = likelihood
        self.encode = nn.Sequential(
            nn.Linear(GENES, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 2 * LATENT)
        )
        self.decode = nn.Sequential(nn.Linear(LATENT, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, GENES))
        self.log_theta = nn.Parameter(torch.zeros(GENES))

    def forward(self, counts: Tensor) -> Tensor:
        mean, log_variance = self.encode(counts.log1p()).chunk(2, dim=1)
        latent = mean + (log_variance / 2).exp() * torch.randn_like(mean)
        log_mu = self.decode(latent).log_softmax(1) + counts.sum(1, keepdim=True).log()
        divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
        return (divergence - self.likelihood(counts, log_mu, self.log_theta.exp())) / len(counts)


def simulated(cells: int) -> Tensor:
    """Eight kinds of cell. About nine counts in ten are 0."""
    kinds = torch.randn(GENES) * 1.4 - 3 + torch.randn(8, GENES) / 2
    noise = torch.distributions.Gamma(2.0, 2.0).sample((cells, GENES))
    return torch.poisson(kinds[torch.randint(8, (cells,))].exp() * noise)


def train(likelihood: Likelihood, batches: tuple[Tensor, ...], steps: int) -> tuple[float, float]:
    """The median time of a step in milliseconds, and the last loss."""
    torch.manual_seed(0)
    model = Model(likelihood).to(batches[0].device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    times = []
    for step in range(steps):
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = model(batches[step % len(batches)])
        loss.backward()
        optimizer.step()
        last = loss.item()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times), last


def main() -> None:
    options = training.options(__doc__)
    torch.manual_seed(0)
    size = 128 if options.device == "cpu" else 8192
    batches = simulated(4 * size).to(options.device).split(size)
    print(
        f"batches of {size} cells and {GENES} genes; {(batches[0] == 0).float().mean():.0%} zeros"
    )
    losses = []
    for name, likelihood in {"stock": stock, "fused": fused, "no likelihood": none}.items():
        milliseconds, loss = train(likelihood, batches, options.steps)
        print(
            f"{name:13}: {milliseconds:6.2f} ms a step"
            + f", loss {loss:.2f}" * (likelihood is not none)
        )
        losses.append(loss)
    assert abs(losses[1] / losses[0] - 1) < 1e-3


if __name__ == "__main__":
    main()
