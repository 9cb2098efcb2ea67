"""A small convolutional network that sums up a picture at each of its stages."""

import torch
from torch import Tensor, nn

from fsl.networks.hub import timm_model

NAME = "mobilenetv4_conv_small.e2400_r224_in1k"


class Stages(nn.Module):
    """Maps uint8 pixels, [N, side, side, 3], to its `texture`, its `content` and its `embedding`.

    These are the mean and deviation of its middle stages, the mean of its last, and what its own
    classifier sees.
    """

    OUTPUTS = ("texture", "content", "embedding")

    def __init__(self, side: int) -> None:
        super().__init__()
        self.network = network = timm_model(NAME, side, pretrained=True)
        self.mean, self.std = (
            255 * torch.tensor(network.pretrained_cfg[k]) for k in ("mean", "std")
        )

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        network, texture = self.network, []
        maps = ((pixels.float() - self.mean) / self.std).permute(0, 3, 1, 2)
        maps = network.bn1(network.conv_stem(maps))
        for number, stage in enumerate(network.blocks):
            maps = stage(maps)
            if 0 < number < len(network.blocks) - 1:
                mean = maps.mean((2, 3))
                texture += [mean, (maps.square().mean((2, 3)) - mean.square()).clamp_min(0).sqrt()]
        return torch.cat(texture, 1), maps.mean((2, 3)), network.forward_head(maps, pre_logits=True)
