"""Any head as a torch module, for gradients and for export."""

import torch
from torch import Tensor, nn

from fsl.heads.linear import LinearHead
from fsl.heads.logistic import BIAS_INPUT
from fsl.heads.trained import MethodHead
from fsl.methods.base import describe, unit


class _Linear(nn.Module):
    def __init__(self, head: LinearHead) -> None:
        super().__init__()
        self.head = head

    def forward(self, tokens: Tensor) -> Tensor:
        space, coefficients = self.head.space, torch.tensor(self.head.coefficients).float()
        points = describe(tokens) - torch.tensor(space.mean)
        if space.projection is not None:
            points = points @ torch.tensor(space.projection)
        return unit(points) @ coefficients[:-1] + BIAS_INPUT * coefficients[-1]


def as_module(head: LinearHead | MethodHead) -> nn.Module:
    """Maps tokens, [N, T, C], to calibrated logits."""
    return _Linear(head) if isinstance(head, LinearHead) else head
