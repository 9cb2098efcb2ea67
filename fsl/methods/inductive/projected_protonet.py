import torch
from torch import Tensor, nn

from fsl.methods.base import FeatureSpace, Method, Residual, State, normalize, squared_distances
from fsl.settings import MethodSettings

__all__ = ["ProjectedProtoNet"]


class ProjectedProtoNet(Method):
    """ProtoNet with a learned projection and scale, as its rivals on a frozen encoder have."""

    title = "ProtoNet with a projection"
    learned = True

    def __init__(self, settings: MethodSettings, space: FeatureSpace) -> None:
        super().__init__(settings, space)
        self.project = Residual(self.dimensions)
        self.log_scale = nn.Parameter(torch.tensor(10.0).log())

    def embed(self, tokens: Tensor) -> Tensor:
        return normalize(self.project(super().embed(tokens)))

    def compare(self, state: State, queries: Tensor) -> Tensor:
        return -self.log_scale.exp() * squared_distances(queries, state["prototypes"])
