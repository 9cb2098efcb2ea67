import torch
from torch import Tensor

from fsl.methods.base import FeatureSpace, Lesson, Method, Residual, State, class_shares, unit
from fsl.settings import MethodSettings

MARGIN = 0.5


class Triplet(Method):
    """An embedding learned from triplets. Hoffer and Ailon 2015, with FaceNet's margin loss.

    A query takes the class whose photos are nearest on average.
    """

    learned = True

    def __init__(self, settings: MethodSettings, space: FeatureSpace) -> None:
        super().__init__(settings, space)
        self.project = Residual(self.dimensions)

    def embed(self, tokens: Tensor) -> Tensor:
        return unit(self.project(super().embed(tokens)))

    def compare(self, state: State, queries: Tensor) -> Tensor:
        return 2 * queries @ state["prototypes"].mT - 2  # Minus the mean squared distance.

    def losses(self, lesson: Lesson) -> dict[str, Tensor]:
        """Every query is an anchor, with each pair of a positive and a negative support photo."""
        distances = 2 - 2 * self.embed(lesson.queries) @ self.embed(lesson.support).T
        violations = torch.relu(distances[:, :, None] - distances[:, None] + MARGIN)
        positive = lesson.targets @ class_shares(lesson.labels)
        negative = 1 - lesson.targets[:, lesson.labels]
        weights = positive[:, :, None] * negative[:, None]
        return {"loss": (weights * violations).sum() / weights.sum()}
