import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.encoders.backbone import Backbone, FeatureMap, resample
from fsl.encoders.blocks import Block
from fsl.encoders.families.siglip import Siglip
from fsl.encoders.families.timm_models import TimmModel
from fsl.settings import EncoderSettings

__all__ = ["Best"]


class Best(Backbone):
    """DINOv2-S joined with SigLIP, channel beside channel. They err on different photos."""

    examples = (EncoderSettings(name="best", size=112, grid=2),)
    outlier_layers = Siglip.outlier_layers

    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        default = self.settings.model_copy(update={"name": EncoderSettings().name})
        dino, siglip = (kind(default, pretrained=pretrained) for kind in (TimmModel, Siglip))
        self.network = nn.ModuleDict({"dino": dino, "siglip": siglip})
        self.channels, self.patch_size = dino.channels + siglip.channels, dino.patch_size
        return (0,) * 3, (1 / 255,) * 3  # Each network standardises the pixels in its own way.

    @property
    def blocks(self) -> list[Block]:
        return self.network.dino.blocks + self.network.siglip.blocks

    def extract(self, inputs: Tensor) -> FeatureMap:
        dino, siglip = (
            one.feature_map(inputs.permute(0, 2, 3, 1)) for one in self.network.values()
        )
        cells = resample(siglip.cells, math.isqrt(int(dino.cells.shape[1])))
        return FeatureMap(
            _join(dino.summary, siglip.summary), _join(dino.cells, cells), dino.middle
        )

    def vectors(self, features: FeatureMap) -> Tensor:
        dino, siglip = self.network.values()
        summaries, cells = (
            part.split([dino.channels, siglip.channels], 2) for part in features[:2]
        )
        first, second = map(FeatureMap, summaries, cells, (features.middle, None), strict=True)
        return torch.cat([dino.vectors(first), siglip.vectors(second)], 1)


def _join(first: Tensor, second: Tensor) -> Tensor:
    """The second is scaled to the first's length, so that both count alike."""
    return torch.cat([first, functional.normalize(second, dim=2) * first.norm(2, 2, True)], 2)
