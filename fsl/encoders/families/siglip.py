from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional

from fsl.encoders.backbone import Backbone, FeatureMap
from fsl.encoders.blocks import Block
from fsl.networks.siglip import OUTLIER_LAYERS, PATCH_SIZE, image_tower
from fsl.settings import EncoderSettings

__all__ = ["Siglip"]


class Siglip(Backbone):
    """SigLIP's image tower. Its vector is the embedding that matches words."""

    examples = (EncoderSettings(name="siglip", size=64, grid=2, precision="float32"),)
    outlier_layers = OUTLIER_LAYERS
    patch_size = PATCH_SIZE

    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        self.side = round(self.settings.side / PATCH_SIZE) * PATCH_SIZE
        self.network = image_tower(self.side, pretrained)
        self.channels = self.network.config.hidden_size
        return (0.5,) * 3, (0.5,) * 3

    @property
    def blocks(self) -> list[Block]:
        return [Block(self.channels)]

    def extract(self, inputs: Tensor) -> FeatureMap:
        if self.side != self.settings.side:
            inputs = functional.interpolate(inputs, self.side, mode="bilinear")
        outputs = self.network(pixel_values=inputs)
        return FeatureMap(outputs.pooler_output[:, None], outputs.last_hidden_state)

    def vectors(self, features: FeatureMap) -> Tensor:
        return functional.normalize(features.summary[:, 0].float())
