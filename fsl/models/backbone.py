"""Any encoder network behind one interface: pixels in, tokens out."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fsl.models.hub import timm_model
from fsl.models.resnet12 import resnet12
from fsl.settings import EncoderSettings


class Backbone(nn.Module):
    """Maps pixels from 0 to 255, [N, H, W, 3], to tokens, [N, 1 + grid * grid, C].

    The first token sums up the picture: a transformer's class token, or else each channel's
    maximum. The others are the final feature map, averaged down to a grid.
    """

    mean: Tensor
    std: Tensor
    network: Any

    def __init__(self, settings: EncoderSettings, *, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        if settings.frozen:
            self.network = timm_model(settings.name, settings.side, pretrained)
            config = self.network.pretrained_cfg
            mean, std = config["mean"], config["std"]
            self.channels: int = self.network.num_features
        else:
            self.network = resnet12(settings.widths, settings.attention, settings.side)
            mean, std, self.channels = (0.5,) * 3, (0.25,) * 3, settings.widths[-1]
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("std", 255 * torch.tensor(std))
        self.to(memory_format=torch.channels_last)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.tokens(*self.feature_map(pixels))

    def feature_map(self, pixels: Tensor) -> tuple[Tensor | None, Tensor]:
        """The class token, [N, 1, C], where there is one, and the map's cells, [N, h * h, C]."""
        inputs = ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        features = getattr(self.network, "forward_features", self.network)(inputs)
        if features.ndim == 3:
            prefix = getattr(self.network, "num_prefix_tokens", 0)
            return features[:, :1] if prefix else None, features[:, prefix:]
        if features.shape[1] == self.channels:
            features = features.permute(0, 2, 3, 1)
        return None, features.flatten(1, 2)

    def tokens(self, summary: Tensor | None, cells: Tensor) -> Tensor:
        pooling = _pooling(math.isqrt(int(cells.shape[1])), self.settings.grid).to(cells)
        summary = cells.max(1, keepdim=True).values if summary is None else summary
        return torch.cat([summary, pooling @ cells], 1).float()

    def rescaled_side(self, ratio: float) -> int:
        """The input size nearest to `ratio` times the usual one; whole patches for a ViT."""
        patch = getattr(getattr(self.network, "patch_embed", None), "patch_size", (1,))[0]
        return round(self.settings.side * ratio / patch) * patch


def _pooling(side: int, grid: int) -> Tensor:
    """Averages `side` x `side` cells into a grid by area, so that the map's mean is kept."""
    overlap = np.eye(grid).repeat(side, 1) @ np.eye(side).repeat(grid, 0) / side
    return torch.from_numpy(np.kron(overlap, overlap)).float()
