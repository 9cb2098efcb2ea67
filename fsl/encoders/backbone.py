"""The interface of an encoder's network: pixels in, tokens and a vector out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.encoders.blocks import Block
from fsl.networks.devices import as_planes
from fsl.settings import EncoderSettings


class FeatureMap(NamedTuple):
    summary: Tensor  # [N, 1, C]: a transformer's class token, or else each channel's maximum.
    cells: Tensor  # [N, h * h, C], of the last layer
    middle: Tensor | None = None  # [N, h * h, C], of a middle layer

    @classmethod
    def of_cells(cls, cells: Tensor, middle: Tensor | None = None) -> FeatureMap:
        return cls(cells.max(1, keepdim=True).values, cells, middle)


class Backbone(nn.Module, ABC):
    """Maps pixels from 0 to 255, [N, H, W, 3], to tokens, [N, 1 + grid * grid, C].

    The first token sums up the picture, and the others are the final feature map, averaged down to
    a grid. The papers' methods work on those. Heads and search work on `vectors`.
    """

    examples: ClassVar[Sequence[EncoderSettings]]  # The contract tests try each of these.
    outlier_layers: ClassVar[str] = ""  # In int8, layers named like this scale each token alone.
    channels: int
    patch_size = 1  # The input's side must be a multiple of this.
    network: Any
    mean: Tensor
    std: Tensor

    def __init__(self, settings: EncoderSettings, *, pretrained: bool = False) -> None:
        super().__init__()
        self.settings = settings
        mean, std = self.build(pretrained)
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("std", 255 * torch.tensor(std))
        self.to(memory_format=torch.channels_last)

    @abstractmethod
    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        """Set `network` and `channels`, and return the mean and deviation of its inputs.

        Without `pretrained` this must work offline, since a stored model brings the weights.
        """

    @abstractmethod
    def extract(self, inputs: Tensor) -> FeatureMap:
        """From standardised pixels, [N, 3, H, W]."""

    @property
    def blocks(self) -> list[Block]:
        """How `vectors` is made up."""
        return [Block(2 * self.channels)]

    def forward(self, pixels: Tensor) -> Tensor:
        return self.tokens(self.feature_map(pixels))

    def feature_map(self, pixels: Tensor) -> FeatureMap:
        return self.extract(self.standardised(pixels))

    def standardised(self, pixels: Tensor) -> Tensor:
        return as_planes((pixels.float() - self.mean) / self.std)

    def depths(self, inputs: Tensor) -> list[Tensor]:
        """The cells, [N, h * h, C], of the layers that show damage, ending with the last one."""
        features = self.extract(inputs)
        return [cells for cells in (features.middle, features.cells) if cells is not None]

    def tokens(self, features: FeatureMap) -> Tensor:
        return torch.cat(
            [features.summary, resample(features.cells, self.settings.grid)], 1
        ).float()

    def vectors(self, features: FeatureMap) -> Tensor:
        """The summary and each layer's mean, each of unit length: [N, D]."""
        layers = [layer for layer in features if layer is not None]
        return torch.cat([functional.normalize(layer.float().mean(1)) for layer in layers], 1)

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Its tokens and its vectors."""
        features = self.feature_map(pixels)
        return self.tokens(features), self.vectors(features)


class BothOutputs(nn.Module):
    """Maps pixels to a backbone's tokens and its vectors."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.backbone.outputs(pixels)


def resample(cells: Tensor, grid: int) -> Tensor:
    """Average a square map's cells, [N, h * h, C], into a grid by area, which keeps their mean."""
    side = math.isqrt(int(cells.shape[1]))
    if side == grid:
        return cells
    overlap = np.eye(grid).repeat(side, 1) @ np.eye(side).repeat(grid, 0) / side
    return torch.from_numpy(np.kron(overlap, overlap)).float().to(cells) @ cells
