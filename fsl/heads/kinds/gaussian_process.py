"""The head for buildings: Gaussian-process regression on their looks and their positions.

Damage comes in streets and districts, so a label says something of its neighbours too, as in
kriging. Far from every label, only the looks count.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.core.vectors import on_the_globe
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph
from fsl.features.space import Space
from fsl.heads.kernels import BIAS_VARIANCE, KernelHead, thinned
from fsl.heads.kinds.linear import LinearHead
from fsl.heads.logistic import apply

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["GaussianProcessHead"]

# These were chosen on development scenes of xBD: see docs/results.md. Variances are relative to
# that of the looks.
RANGE_METRES = 500  # From 200 to 1,500 m were within a point.
PLACE_VARIANCE = 0.4  # 0.3 and 0.6 were alike, and 0 lost over two points.


@dataclass(frozen=True)
class GaussianProcessHead(KernelHead):
    space: Space
    coefficients: np.ndarray  # [d + 1, classes], calibrated
    positions: np.ndarray  # [L, 2], of the labelled samples
    place_coefficients: np.ndarray  # [L, classes], calibrated
    title = "Gaussian process"
    needs_positions = True
    noise = 1.5  # 0.7 and 3 were alike.
    balance = 0.5  # At 0 damage was missed, and at 1 the suggested labels ran away with it.
    inverse_temperature = 5.0

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        labelled, labels = thinned(labelled, labels)
        space, none = Space(labelled.blocks, labelled.vectors.mean(0)), np.empty(0)
        weights, biases = cls(space, none, none, none).solve(labelled, labels, calibrate=calibrate)
        coefficients = np.vstack([space(labelled.vectors).T @ weights, biases])
        return cls(space, coefficients, labelled.places, weights)

    def logits(self, features: Features) -> np.ndarray:
        nearby = _nearness(features.places, self.positions) @ self.place_coefficients
        return apply(self.coefficients, self.space(features.vectors)) + nearby

    def torch_logits(self, inputs: Tensor) -> Tensor:
        """By the looks alone, since pixels have no position."""
        return LinearHead(self.space, self.coefficients).torch_logits(inputs)

    def covariance(self, first: Features, second: Features) -> np.ndarray:
        looks = self.space(first.vectors) @ self.space(second.vectors).T
        return looks + _nearness(first.places, second.places) + BIAS_VARIANCE

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        return {}, self.space.pack() | {
            "coefficients": self.coefficients,
            "positions": self.positions,
            "place_coefficients": self.place_coefficients,
        }

    @classmethod
    def unpack(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        own = (arrays[name] for name in ("coefficients", "positions", "place_coefficients"))
        return cls(Space.unpack(arrays), *own)


def _nearness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The exponential covariance of [N, 2] and [M, 2] positions. It is 0 where one is unknown."""
    ours, theirs = on_the_globe(first), on_the_globe(second)
    squares = sum(np.subtract.outer(ours[:, axis], theirs[:, axis]) ** 2 for axis in range(3))
    return np.nan_to_num(PLACE_VARIANCE * np.exp(-np.sqrt(np.asarray(squares)) / RANGE_METRES))
