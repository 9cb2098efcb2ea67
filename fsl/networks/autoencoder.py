"""An autoencoder whose latent is a grid of Gaussians, since one vector cannot hold a picture."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.networks.attention import Attention
from fsl.networks.devices import as_planes
from fsl.networks.gaussians import Gaussian, bounded_variance

CELL = 4  # A cell of the grid stands for a square of this many pixels a side.
CHANNELS = CELL**2  # So the latent holds a third as many numbers as the picture.
LEARNING_RATE = 0.006  # It was the best of 0.001, 0.003 and 0.006 on CIFAR-100's validation part.
FIRST_LOG_VARIANCE = -8.0  # Starting with little noise, it learns in a few hundred steps.
LATENT_SCALE = 8.0  # For the same end, the means start so many times a layer's usual output.


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(width, width, 3, padding=1), nn.SiLU(), nn.Conv2d(width, width, 1)
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.body(maps)


class Autoencoder(nn.Module):
    """For pictures with values from 0 to 1, [N, side, side, 3].

    A part of the latent may be shared with a classifier whose Gaussians have `dimensions`. Their
    first few then take the place of one of the grid's channels.
    """

    def __init__(self, side: int, width: int, attention: bool, dimensions: int = 0) -> None:
        super().__init__()
        self.side, self.shared = side, min(dimensions, (side // CELL) ** 2)
        channels = CHANNELS - bool(self.shared)
        self.encoder = nn.Sequential(
            nn.Conv2d(3, width, 2 * CELL, CELL, padding=CELL // 2),
            _Residual(width),
            nn.Conv2d(width, 2 * channels, 1),
        )
        self.from_grid = nn.Conv2d(channels, width, 3, padding=1)
        self.from_shared = nn.Linear(self.shared, width) if self.shared else None
        self.decoder = nn.Sequential(
            _Residual(width),
            Attention(width, gain=0.0) if attention else nn.Identity(),
            _Residual(width),
            nn.Conv2d(width, 3 * CELL**2, 3, padding=1),
            nn.PixelShuffle(CELL),
        )
        if self.from_shared:
            nn.init.zeros_(self.from_shared.weight)

    def posterior(self, pictures: Tensor) -> Gaussian:
        """[N, channels, side / CELL, side / CELL]."""
        mean, raw = self.encoder(4 * as_planes(pictures) - 2).chunk(2, 1)
        return Gaussian(LATENT_SCALE * mean, bounded_variance(raw + FIRST_LOG_VARIANCE))

    def decode(self, grid: Tensor, vectors: Tensor | None = None) -> Tensor:
        """From a sample of the grid and, where a part is shared, of the classifier's Gaussians."""
        maps = self.from_grid(grid / LATENT_SCALE)
        if self.from_shared and vectors is not None:
            maps = maps + self.from_shared(vectors[:, : self.shared] / self.shared)[..., None, None]
        planes = self.decoder(maps)
        if planes.shape[-1] != self.side:
            planes = functional.interpolate(planes, self.side, mode="bilinear")
        return (planes.permute(0, 2, 3, 1) + 2) / 4

    def forward(self, pictures: Tensor, vectors: Tensor | None = None) -> Tensor:
        return self.decode(self.posterior(pictures).sample(), vectors)

    @torch.no_grad()
    def reconstruct(self, pixels: np.ndarray, vectors: Tensor | None = None) -> np.ndarray:
        """uint8 to uint8, through a sample of the latent."""
        pictures = torch.tensor(pixels, device=self.from_grid.weight.device) / 255
        return (255 * self(pictures, vectors).clamp(0, 1)).round().byte().cpu().numpy()


def l1(pictures: np.ndarray, others: np.ndarray) -> float:
    """The mean absolute difference of uint8 pixels, on a scale from 0 to 1."""
    return float(np.abs(pictures.astype(np.float32) - others).mean() / 255)
