"""An autoencoder with a negative binomial likelihood, in plain PyTorch, on counts of ink."""

import torch
from sklearn.datasets import load_digits
from torch import Tensor, nn

import training


class Autoencoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(64, 32), nn.Tanh(), nn.Linear(32, 8))
        self.decode = nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Linear(32, 2 * 64))

    def forward(self, counts: Tensor) -> Tensor:
        log_mean, log_theta = self.decode(self.encode(counts.log1p())).chunk(2, dim=1)
        likelihood = torch.distributions.NegativeBinomial(
            log_theta.exp(), logits=log_mean - log_theta, validate_args=False
        )
        return -likelihood.log_prob(counts).mean()


def main() -> None:
    options = training.options(__doc__)
    images = torch.tensor(load_digits().images, dtype=torch.float32, device=options.device)
    # Shifted copies add data, and many more of them fill a GPU.
    shifts = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1)]
    counts = torch.cat([images.roll(shift, (1, 2)) for shift in shifts]).flatten(1)
    training.compare(Autoencoder, counts.repeat(32 if counts.is_cuda else 1, 1), options.steps)


if __name__ == "__main__":
    main()
