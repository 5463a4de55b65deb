"""An autoencoder with a negative binomial likelihood, on counts of ink.

It trains in plain PyTorch with the drop-in off and on, and then with plica's fused likelihood.
"""

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

import plica
import training


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(64, 32), nn.Tanh(), nn.Linear(32, 8))
        self.decode = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 2 * 64))

    def forward(self, counts: Tensor) -> Tensor:
        log_mean, log_theta = self.decode(self.encode(counts.log1p())).chunk(2, dim=1)
        return -self.log_prob(counts, log_mean, log_theta).mean()

    def log_prob(self, counts: Tensor, log_mean: Tensor, log_theta: Tensor) -> Tensor:
        likelihood = torch.distributions.NegativeBinomial(
            log_theta.exp(), logits=log_mean - log_theta, validate_args=False
        )
        return likelihood.log_prob(counts)


class FusedAutoencoder(Autoencoder):
    def log_prob(self, counts: Tensor, log_mean: Tensor, log_theta: Tensor) -> Tensor:
        return plica.nb_log_prob(counts, log_mean.exp(), log_theta.exp())


def main() -> None:
    options = training.options(__doc__)
    images = torch.tensor(load_digits().images, dtype=torch.float32, device=options.device)
    # Shifted copies add data, and many more of them fill a GPU.
    shifts = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    counts = torch.cat([images.roll(shift, (1, 2)) for shift in shifts]).flatten(1)
    training.compare(
        Autoencoder, counts.repeat(32 if counts.is_cuda else 1, 1), options.steps, FusedAutoencoder
    )


if __name__ == "__main__":
    main()
