"""An encoder for buildings, and for tiles with their ground before the event."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from fsl.encoders import build_backbone
from fsl.encoders.backbone import Backbone, FeatureMap
from fsl.encoders.blocks import Block
from fsl.settings import EncoderSettings

# Both were chosen on development scenes of xBD. Weights of 0.3 and 0.5 were alike, and better than
# keeping both pictures' features. Cubing the cells' shares, which favours the roof over its edge,
# gained a little over the plain shares.
BEFORE_WEIGHT, SHARE_POWER = 0.4, 3


class Layered(Backbone):
    """Runs another backbone on pixels that hold several layers.

    Their channels are the picture's three, then the mask's one and the three from before the event,
    where the settings name those. Under a mask, a vector holds the cells' mean at several depths.
    The ground before is taken off it, and a last block holds the size of the change.
    """

    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        plain = EncoderSettings(**self.settings.model_dump(exclude={"sees"}))
        self.network = inner = build_backbone(plain, pretrained=pretrained)
        self.channels, self.patch_size = inner.channels, inner.patch_size
        self.outlier_layers = inner.outlier_layers  # type: ignore[misc]
        self._blocks = inner.blocks
        if "mask" in self.settings.layers:
            with torch.no_grad():
                layers = inner.eval().depths(torch.zeros(1, 3, plain.side, plain.side))
            self._blocks = [Block(int(cells.shape[2])) for cells in layers[::-1]]
        return (0,), (1 / 255,)  # The inner one standardises the pixels.

    @property
    def blocks(self) -> list[Block]:
        return self._blocks + [Block(self._blocks[0].width)] * ("before" in self.settings.layers)

    def extract(self, inputs: Tensor) -> FeatureMap:
        return self.network.feature_map(inputs[:, :3].permute(0, 2, 3, 1))

    def outputs(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """All views go through the network as one batch, which is faster than each alone."""
        layers, views = self.settings.layers, [pixels]
        # On development scenes, a mirrored view gained half a point, and one from before no more.
        if "mask" in layers:
            views.append(pixels.transpose(1, 2))
        if "before" in layers:
            views.append(torch.cat([pixels[..., -3:], pixels[..., 3:]], 3))
        batch = torch.cat(views)
        outputs = self._look(batch[..., :3], batch[..., 3] if "mask" in layers else None)
        tokens, vectors = (output.unflatten(0, (len(views), -1)) for output in outputs)
        if "before" not in layers:
            return tokens[0], vectors.mean(0)
        tokens, after, before = tokens[0], vectors[:-1].mean(0), vectors[-1]
        changes = (after - before).abs().split([block.width for block in self._blocks], 1)
        alike = [change for change in changes if change.shape == changes[0].shape]
        return tokens, torch.cat([after - BEFORE_WEIGHT * before, torch.stack(alike).mean(0)], 1)

    def _look(self, pixels: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
        """The tokens and vectors of plain pictures."""
        if mask is None:
            return self.network.outputs(pixels)
        layers = self.network.depths(self.network.standardised(pixels))[::-1]
        means = [_under(mask, cells) for cells in layers]
        vectors = torch.cat([functional.normalize(mean) for mean in means], 1)
        return self.tokens(FeatureMap(means[0][:, None], layers[0])), vectors


def _under(mask: Tensor, cells: Tensor) -> Tensor:
    """The mean of [N, h * h, C], with each cell weighted by how much of it is under [N, H, W]."""
    side = math.isqrt(int(cells.shape[1]))
    # A matrix product would be rounded to int8, so the mask is enlarged to whole cells and pooled.
    cell = -(-int(mask.shape[1]) // side)
    enlarged = functional.interpolate(mask[:, None].float() / 255, cell * side)
    weights = (functional.avg_pool2d(enlarged, cell).flatten(1) + 1e-3) ** SHARE_POWER
    return ((weights / weights.sum(1, keepdim=True))[..., None] * cells.float()).sum(1)
