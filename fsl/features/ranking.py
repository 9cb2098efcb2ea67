"""Ranking a survey with no labels, by example photos or by a score that a few of them have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fsl.core.neighbours import centroids
from fsl.core.vectors import chunks, normalize, sample_rows
from fsl.encoders.features import Features
from fsl.features.graph import MOST_NODES, diffuse, place, place_many
from fsl.features.space import Space

# These were chosen on AIDER's development photos.
NEIGHBOURS, HOPS = 15, 8  # More of either helped common classes a little, and blurred rare ones.
PHOTOS_PER_NEIGHBOUR = 20  # With 100 photos, one neighbour for every 40 lost five points.
OWN_WEIGHT = 0.25
ANCHORS = 128  # 64 served as well, but have less room for variety.
RIDGE_PENALTY = 1.0  # From 0.5 to 3, it made no difference.
FEEDBACK = 10  # This is fewer photos than a rare class is likely to have.


@dataclass(frozen=True)
class Ranking:
    """Every score is [N], and higher for a better match."""

    space: Space
    landmarks: np.ndarray  # [P, d]
    diffused: np.ndarray  # [P, d]
    points: np.ndarray  # [N, d]
    smoothed: np.ndarray  # [N, d]

    @classmethod
    def of(cls, features: Features) -> Self:
        rows = sample_rows(len(features), MOST_NODES)
        space = Space.whitening(features[rows].semantic)
        batches = (features[some].semantic.vectors for some in chunks(len(features), 4096))
        points = np.vstack([space(batch) for batch in batches])
        landmarks, neighbours = points[rows], _neighbours(len(rows))
        diffused = diffuse(landmarks, neighbours, min(HOPS, neighbours - 1))[-1]
        smoothed = place_many(points, landmarks, diffused, neighbours, OWN_WEIGHT)
        return cls(space, landmarks, diffused, points, smoothed)

    def like(self, examples: Features) -> np.ndarray:
        """The cosine to the mean of the examples, which need not be in the survey."""
        points, neighbours = self.space(examples.semantic.vectors), _neighbours(len(self.landmarks))
        placed = place(points, self.landmarks, self.diffused, neighbours, OWN_WEIGHT)
        return self.smoothed @ normalize(placed.mean(0))

    def anchors(self) -> np.ndarray:
        """Rows that stand for the whole survey: the photos nearest to its k-means centres."""
        if len(self.points) <= 2 * ANCHORS:
            return np.arange(len(self.points))
        return np.unique((centroids(self.landmarks, ANCHORS) @ self.points.T).argmax(1))

    def spread(self, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """A score for every photo, from scores that are `known` for some `rows`.

        Ridge regression predicts the others. Then the best few serve as examples, which is
        pseudo-relevance feedback.
        """
        scores = np.empty(len(self.points))
        scores[rows] = known
        if len(rows) < len(self.points):
            points = self.smoothed[rows]
            gram = points.T @ points + RIDGE_PENALTY * np.eye(points.shape[1])
            scores = self.smoothed @ np.linalg.solve(gram, points.T @ (known - known.mean()))
        best = np.argsort(-scores, kind="stable")[: min(FEEDBACK, _neighbours(len(scores)))]
        feedback = self.smoothed @ self.smoothed[best].mean(0)
        # Among few examples one wrong photo counts for much, so their say is less.
        return _standardise(scores) + len(best) / FEEDBACK * _standardise(feedback)


def _neighbours(photos: int) -> int:
    return int(np.clip(photos // PHOTOS_PER_NEIGHBOUR, 1, NEIGHBOURS))


def _standardise(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / max(scores.std(), 1e-12)
