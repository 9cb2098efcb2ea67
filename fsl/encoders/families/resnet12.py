from collections.abc import Sequence

from torch import Tensor

from fsl.encoders.backbone import Backbone, FeatureMap
from fsl.networks.resnet12 import resnet12
from fsl.settings import EncoderSettings

__all__ = ["ResNet12"]


class ResNet12(Backbone):
    """The papers' encoder, which the pipeline trains from scratch."""

    examples = tuple(
        EncoderSettings(name="resnet12", widths=(8, 8, 16, 16), scratch_size=32, grid=2, mirrored=m)
        for m in (False, True)
    )

    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        settings = self.settings
        self.network = resnet12(settings.widths, settings.attention, settings.side)
        self.channels = settings.widths[-1]
        return (0.5,) * 3, (0.25,) * 3

    def extract(self, inputs: Tensor) -> FeatureMap:
        maps = self.network(inputs)
        if self.settings.mirrored and not self.training:  # Training mirrors photos at random.
            maps = (maps + self.network(inputs.flip(3)).flip(3)) / 2
        return FeatureMap.of_cells(maps.permute(0, 2, 3, 1).flatten(1, 2))
