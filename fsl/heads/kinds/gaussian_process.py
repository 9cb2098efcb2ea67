"""The head for buildings: Gaussian-process regression on their looks and their positions.

Damage comes in streets and districts, so a label says something of its neighbours too, as in
kriging. Far from every label, only the looks count.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.core.vectors import on_the_globe, sample_rows
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph
from fsl.features.space import Space
from fsl.heads.calibration import fit_inverse_temperature
from fsl.heads.head import Head
from fsl.heads.kinds.linear import LinearHead
from fsl.heads.logistic import apply

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["GaussianProcessHead"]

MOST_LABELS = 4_000  # The cost is cubic in their number. Of more, a fixed random choice is used.
# The rest were chosen on development scenes of xBD: see docs/results.md. Variances are relative to
# that of the looks.
RANGE_METRES = 500  # From 200 to 1,500 m were within a point.
PLACE_VARIANCE = 0.4  # 0.3 and 0.6 were alike, and 0 lost over two points.
BIAS_VARIANCE = 0.3  # 1.5 was no better.
NOISE = 1.5  # 0.7 and 3 were alike.
# The boundary moves this far from the likeliest class towards classes of equal weight. At 0 damage
# was missed, and at 1 the suggested labels ran away with it.
BALANCE = 0.5
INVERSE_TEMPERATURE, PRIOR_WIDTH = 5.0, 0.4  # Confidence was then within a point of accuracy.


@dataclass(frozen=True)
class GaussianProcessHead(Head):
    space: Space
    coefficients: np.ndarray  # [d + 1, classes], calibrated
    positions: np.ndarray  # [L, 2], of the labelled samples
    place_coefficients: np.ndarray  # [L, classes], calibrated
    title = "Gaussian process"
    needs_positions = True

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        firsts = np.unique(labels, return_index=True)[1]
        rows = np.union1d(sample_rows(len(labels), MOST_LABELS), firsts)
        labelled, labels = labelled[rows], labels[rows]
        targets, space = (
            np.eye(len(firsts))[labels],
            Space(labelled.blocks, labelled.vectors.mean(0)),
        )
        precision = _precision(space, labelled)
        weights = precision @ (targets - 1 / len(firsts))
        offsets, scale = -BALANCE * targets.mean(0), INVERSE_TEMPERATURE
        if calibrate:  # Each label's leave-one-out prediction has a closed form.
            held_out = targets - weights / precision.diagonal()[:, None] + offsets
            shared = np.bincount(labels)[labels] > 1
            scale = fit_inverse_temperature(held_out[shared], labels[shared], scale, PRIOR_WIDTH)
        biases = BIAS_VARIANCE * weights.sum(0) + offsets
        coefficients = np.vstack([space(labelled.vectors).T @ weights, biases])
        return cls(space, scale * coefficients, labelled.places, scale * weights)

    def logits(self, features: Features) -> np.ndarray:
        nearby = _nearness(features.places, self.positions) @ self.place_coefficients
        return apply(self.coefficients, self.space(features.vectors)) + nearby

    def torch_logits(self, inputs: "Tensor") -> "Tensor":
        """By the looks alone, since pixels have no position."""
        return LinearHead(self.space, self.coefficients).torch_logits(inputs)

    def posterior_covariance(self, labelled: Features, others: Features) -> np.ndarray:
        """Between the scores of other samples, once the labelled ones are known."""
        labelled = labelled[sample_rows(len(labelled), MOST_LABELS)]
        across = _covariance(self.space, others, labelled)
        explained = across @ _precision(self.space, labelled) @ across.T
        return _covariance(self.space, others, others) - explained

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


def _precision(space: Space, labelled: Features) -> np.ndarray:
    return np.linalg.inv(_covariance(space, labelled, labelled) + NOISE * np.eye(len(labelled)))


def _covariance(space: Space, first: Features, second: Features) -> np.ndarray:
    looks = space(first.vectors) @ space(second.vectors).T
    return looks + _nearness(first.places, second.places) + BIAS_VARIANCE


def _nearness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The exponential covariance of [N, 2] and [M, 2] positions. It is 0 where one is unknown."""
    ours, theirs = on_the_globe(first), on_the_globe(second)
    squares = sum(np.subtract.outer(ours[:, axis], theirs[:, axis]) ** 2 for axis in range(3))
    return np.nan_to_num(PLACE_VARIANCE * np.exp(-np.sqrt(squares) / RANGE_METRES))
