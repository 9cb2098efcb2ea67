"""MixUp and CutMix, for pictures and for cached feature maps alike."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fsl.settings import AugmentSettings


@dataclass(frozen=True)
class Mix:
    """Blends each of N photos with a partner. `mask`, [N, g, g], is the partner's share."""

    partners: Tensor
    mask: Tensor

    @classmethod
    def draw(
        cls, count: int, grid: int, settings: AugmentSettings, rng: np.random.Generator
    ) -> Self:
        mask = np.zeros((count, grid, grid), np.float32)
        for cells, chance in zip(mask, rng.random(count), strict=True):
            if chance < settings.mixup:
                cells[:] = rng.uniform(0, 0.5)
            elif chance < settings.mixup + settings.cutmix:
                side = round(grid * math.sqrt(rng.uniform(0, 0.5)))
                top, left = rng.integers(grid - side + 1, size=2)
                cells[top : top + side, left : left + side] = 1
        return cls(torch.from_numpy(rng.permutation(count)), torch.from_numpy(mask))

    def pictures(self, pixels: Tensor) -> Tensor:
        """[N, side, side, 3]."""
        mask = functional.interpolate(self.mask[:, None], pixels.shape[1], mode="nearest")
        return self._blend(pixels, mask[:, 0, :, :, None])

    def tokens(self, tokens: Tensor) -> Tensor:
        """[N, 1 + g * g, C]. The summary token is blended by area."""
        cells = self.mask.flatten(1)
        return self._blend(tokens, torch.cat([cells.mean(1, keepdim=True), cells], 1)[..., None])

    def targets(self, labels: Tensor, classes: int) -> Tensor:
        """[N] to soft labels, [N, classes]."""
        return self._blend(functional.one_hot(labels, classes), self.mask.mean((1, 2))[:, None])

    def _blend(self, values: Tensor, share: Tensor) -> Tensor:
        values = values.float()
        return torch.lerp(values, values[self.partners.to(values.device)], share.to(values.device))
