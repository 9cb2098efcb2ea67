"""An encoder for buildings, and for tiles with their ground before the event."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fsl.encoders import build_backbone
from fsl.encoders.backbone import Backbone, FeatureMap, overlaps
from fsl.encoders.blocks import Block
from fsl.settings import EncoderSettings


class Layered(Backbone):
    """Runs another backbone on pixels that hold several layers.

    Their channels are the picture's three, then the mask's one and the three from before the event,
    where the settings name those. A vector holds the mean of the cells under the mask at several
    depths, and beside that how it has changed since before.
    """

    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        plain = EncoderSettings(**self.settings.model_dump(exclude={"sees"}))
        self.network = inner = build_backbone(plain, pretrained=pretrained)
        self.channels, self.patch_size = inner.channels, inner.patch_size
        self.float_layers = inner.float_layers  # type: ignore[misc]
        with torch.no_grad():
            example = torch.zeros(1, plain.side, plain.side, self.settings.channels)
            self.width = self.eval().outputs(example)[1].shape[1]
        return (0,), (1 / 255,)  # The inner one standardises the pixels.

    @property
    def blocks(self) -> list[Block]:
        return [Block(self.width)]

    def extract(self, inputs: Tensor) -> FeatureMap:
        return self.network.feature_map(inputs[:, :3].permute(0, 2, 3, 1))

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        layers = self.settings.layers
        mask = pixels[..., 3] if "mask" in layers else torch.ones_like(pixels[..., 0])
        after = self.network.depths(self.network.standardised(pixels[..., :3]))
        means = [_under(mask, cells) for cells in after]
        parts = [functional.normalize(mean) for mean in means]
        if "before" in layers:
            before = self.network.depths(self.network.standardised(pixels[..., -3:]))
            earlier = (functional.normalize(_under(mask, cells)) for cells in before)
            parts += [now - then for now, then in zip(parts, earlier, strict=True)]
        return self.tokens(FeatureMap(means[-1][:, None], after[-1])), torch.cat(parts, 1)


def _under(mask: Tensor, cells: Tensor) -> Tensor:
    """The mean of [N, h * h, C], with each cell weighted by how much of it is under [N, H, W]."""
    side = math.isqrt(int(cells.shape[1]))
    rows = torch.from_numpy(overlaps(int(mask.shape[1]), side)).float().to(cells.device)
    weights = (rows @ mask.float() @ rows.T).flatten(1) + 1e-3
    return (weights[..., None] * cells.float()).sum(1) / weights.sum(1, keepdim=True)
