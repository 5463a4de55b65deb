"""A denoiser on overlapping patches, in plain PyTorch, trained on crops of two photographs."""

import numpy as np
import torch
from sklearn.datasets import load_sample_images
from torch import Tensor, nn

import training

CROP, PATCH, STRIDE = 96, 7, 3


class PatchDenoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.unfold = nn.Unfold(PATCH, padding=PATCH // 2, stride=STRIDE)
        self.fold = nn.Fold(CROP, PATCH, padding=PATCH // 2, stride=STRIDE)
        self.encode = nn.Parameter(torch.randn(16, 3 * PATCH**2) / 12)
        self.decode = nn.Parameter(torch.randn(3 * PATCH**2, 16) / 40)

    def forward(self, clean: Tensor) -> Tensor:
        image = clean + 0.1 * torch.randn_like(clean)
        encode, decode = (each.expand(len(clean), -1, -1) for each in (self.encode, self.decode))
        for _ in range(2):
            image = self.fold(decode.bmm(encode.bmm(self.unfold(image)).tanh()))
        return nn.functional.mse_loss(image, clean)


def main() -> None:
    options = training.options(__doc__)
    photographs = (
        torch.tensor(np.stack(load_sample_images().images), device=options.device) / 255 - 0.5
    )
    apart = 16 if photographs.is_cuda else CROP
    crops = photographs.unfold(1, CROP, apart).unfold(2, CROP, apart).flatten(0, 2)
    training.compare(PatchDenoiser, crops.contiguous(), options.steps)


if __name__ == "__main__":
    main()
