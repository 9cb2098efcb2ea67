import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.methods.base import FeatureSpace, Lesson, Method, State
from fsl.settings import MethodSettings

HIDDEN = 128


class RelationNet(Method):
    """A learned comparison, regressed onto 0 and 1. Sung et al. 2018, Learning to Compare.

    The relation module is a perceptron on vectors, so that it suits every encoder. It sees the
    product and the difference of query and prototype.
    """

    learned = True

    def __init__(self, settings: MethodSettings, space: FeatureSpace) -> None:
        super().__init__(settings, space)
        self.relate = nn.Sequential(
            nn.Linear(2 * self.dimensions, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 1)
        )

    def embed(self, tokens: Tensor) -> Tensor:
        return super().embed(tokens) * math.sqrt(self.dimensions)

    def compare(self, state: State, queries: Tensor) -> Tensor:
        query, prototype = queries[:, :, None], state["prototypes"][:, None]
        return self.relate(torch.cat([query * prototype, (query - prototype).abs()], -1))[..., 0]

    def losses(self, lesson: Lesson) -> dict[str, Tensor]:
        relations = self.lesson_logits(lesson).sigmoid()
        return {"loss": functional.mse_loss(relations, lesson.targets)}
