import math
from collections.abc import Sequence

import torch
from timm.layers import to_2tuple
from timm.models import VisionTransformer
from torch import Tensor

from fsl.core.errors import InputError
from fsl.encoders.backbone import Backbone, FeatureMap
from fsl.encoders.blocks import Block
from fsl.networks.hub import timm_model
from fsl.settings import EncoderSettings

__all__ = ["TimmModel"]

# Damage shows in texture, which a transformer's last layer has mostly forgotten. On development
# photos, a third of the way up was better than a quarter, a half or two thirds.
MIDDLE_DEPTH = 1 / 3
MIDDLE_WEIGHT = 1 / 3  # In the neighbour graph, 0.1 and 1 were both a little worse.
# On development scenes of xBD, three of these depths lost half a point, and more gained nothing.
BUILDING_DEPTHS = (1 / 6, 1 / 3, 1 / 2, 2 / 3, 1)
# CrossViT ends in two maps of different widths, and EfficientViM in states that have no place.
WITHOUT_ONE_MAP = ("crossvit", "efficientvim")


class TimmModel(Backbone):
    """A pretrained transformer or convolutional network, by its name in timm."""

    examples = (
        EncoderSettings(size=56, grid=2, precision="float32"),
        EncoderSettings(name="resnet18.a1_in1k", size=64, grid=2),
    )

    def build(self, pretrained: bool) -> tuple[Sequence[float], Sequence[float]]:
        if (name := self.settings.name).startswith(WITHOUT_ONE_MAP):
            raise InputError(f"encoder.name: {name} has no single feature map. Choose another.")
        self.network = timm_model(name, self.settings.side, pretrained)
        self.channels = self.network.num_features
        embedding = getattr(self.network, "patch_embed", None)
        self.patch_size = to_2tuple(getattr(embedding, "patch_size", 1))[0]
        self.has_class_token = any("cls_token" in key for key, _ in self.network.named_parameters())
        self._try_once()
        return self.network.pretrained_cfg["mean"], self.network.pretrained_cfg["std"]

    def _try_once(self) -> None:
        """Many models take only some sizes, and say so only when they are run."""
        name, side = self.settings.name, self.settings.side
        try:
            with torch.no_grad():
                self.eval().extract(torch.zeros(1, 3, side, side))
        except (AssertionError, RuntimeError, ValueError) as error:
            own = self.network.pretrained_cfg["input_size"][-1]
            raise InputError(
                f"encoder.name: {name} does not run at {side} px. "
                f"Try its own size, {own}, or another model."
            ) from error
        self.train()

    @property
    def uses_middle_layer(self) -> bool:
        return self.settings.middle_layer and type(self.network) is VisionTransformer

    @property
    def blocks(self) -> list[Block]:
        return super().blocks + [Block(self.channels, MIDDLE_WEIGHT)] * self.uses_middle_layer

    def depths(self, inputs: Tensor) -> list[Tensor]:
        if not self.uses_middle_layer:
            return super().depths(inputs)
        return self._layers_at(inputs, BUILDING_DEPTHS)[1]

    def _layers_at(self, inputs: Tensor, depths: Sequence[float]) -> tuple[Tensor, list[Tensor]]:
        """A transformer's last tokens, and its cells at these shares of its depth."""
        indexes = sorted({max(round(depth * len(self.network.blocks)) - 1, 0) for depth in depths})
        return self.network.forward_intermediates(inputs, indexes, norm=True, output_fmt="NLC")

    def extract(self, inputs: Tensor) -> FeatureMap:
        if self.uses_middle_layer:
            features, (middle,) = self._layers_at(inputs, [MIDDLE_DEPTH])
        else:
            features, middle = self.network.forward_features(inputs), None
        if isinstance(features, list):  # CoaT gives several scales, with the deepest last.
            features = features[-1]
        if features.ndim == 4:
            if features.shape[1] == self.channels:
                features = features.permute(0, 2, 3, 1)
            return FeatureMap.of_cells(features.flatten(1, 2))
        # CoaT and VOLO do not declare their class token, but it is all that a square leaves over.
        tokens = int(features.shape[1])
        side = math.isqrt(tokens - getattr(self.network, "num_prefix_tokens", 0))
        cells = features[:, tokens - side * side :]
        if side * side < tokens and self.has_class_token:  # Registers alone sum up nothing.
            return FeatureMap(features[:, :1], cells, middle)
        return FeatureMap.of_cells(cells, middle)
