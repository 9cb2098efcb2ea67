"""The score behind `unknown`: 0 for a typical photo, and above 1 for one unlike every class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fsl.heads.space import Landscape, Space, sample_rows, smooth
from fsl.neighbours import unit

LANDMARKS = 3_000
CROWD_SHARE = 0.06
CROWD_WEIGHT = 0.5
FLAGGED = 0.03  # The share of the photos at hand that lie above the threshold.
# Without a survey, a few labels understate how varied a class is. This many are half trusted.
DOUBT_PHOTOS = 50


@dataclass(frozen=True)
class Novelty:
    """Distance from every class's prototype.

    That alone mostly finds the odd scenes of a wide class such as `normal`. So, given a survey,
    a photo also counts as more novel the more look-alikes it has there: a crowd of photos that no
    label resembles is a missing class. A photo far from all that were seen is novel in any case.
    """

    space: Space
    prototypes: np.ndarray  # [classes, d]
    landmarks: np.ndarray  # The survey's points, [P, d]; P is 0 without a survey.
    smoothed: np.ndarray
    scale: np.ndarray  # The typical score, the threshold, and the isolation threshold.

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray, survey: Landscape | None) -> Self:
        members = np.eye(labels.max() + 1, dtype=np.float32)[labels].T
        if survey is None:
            return cls._from_labels(vectors, labels, members)
        rows = sample_rows(len(survey.points), LANDMARKS)
        points, smoothed = survey.points[rows], survey.smoothed[rows]
        prototypes = unit(members @ smooth(survey.space(vectors), points, smoothed))
        model = cls(survey.space, prototypes, points, smoothed, np.zeros(3))
        scores = model._distance(survey.points[sample_rows(len(survey.points), 2 * LANDMARKS)])
        others = points @ points.T - 2 * np.eye(len(points), dtype=np.float32)
        isolated = np.quantile(1 - others.max(1), 0.995)
        return replace(model, scale=np.append(np.quantile(scores, [0.5, 1 - FLAGGED]), isolated))

    @classmethod
    def _from_labels(cls, vectors: np.ndarray, labels: np.ndarray, members: np.ndarray) -> Self:
        space = Space(((members @ vectors) / members.sum(1, keepdims=True)).mean(0))
        points = space(vectors)
        sums = members @ points
        cosines = points @ unit(sums).T
        cosines[np.arange(len(labels)), labels] = (unit(sums[labels] - points) * points).sum(1)
        typical, rare = np.quantile(-cosines.max(1), [0.5, 1 - FLAGGED])
        doubt = DOUBT_PHOTOS / (DOUBT_PHOTOS + len(labels))
        # Centred prototypes surround the origin, so the best cosine is seldom much below 0.
        threshold = min(rare, 0) * (1 - doubt) - 0.02 * doubt
        nothing = np.empty((0, points.shape[1]), np.float32)
        scale = np.array([min(typical, threshold - 0.1), threshold, 1])
        return cls(space, unit(sums), nothing, nothing, scale)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        points = self.space(vectors.astype(np.float64))
        typical, threshold, isolated = self.scale
        scores = (self._distance(points) - typical) / max(threshold - typical, 1e-6)
        if len(self.landmarks):
            isolation = (1 - (points @ self.landmarks.T).max(1)) / max(isolated, 1e-6)
            scores = np.where(isolation > 1, np.maximum(scores, isolation), scores)
        return scores

    def _distance(self, points: np.ndarray) -> np.ndarray:
        if not len(self.landmarks):
            return -(points @ self.prototypes.T).max(1)
        placed = smooth(points, self.landmarks, self.smoothed)
        rank = -1 - int(CROWD_SHARE * len(self.landmarks))
        crowd = np.partition(placed @ self.smoothed.T, rank, axis=1)[:, rank]
        return CROWD_WEIGHT * crowd - (placed @ self.prototypes.T).max(1)
