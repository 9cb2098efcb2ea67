"""Smoothing samples over the graph of their nearest neighbours, which needs no labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from fsl.core.neighbours import nearest
from fsl.core.vectors import chunks, normalize, sample_rows
from fsl.encoders.features import Features
from fsl.features.space import DIMENSIONS, Space

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_NODES = 12_000  # A larger survey is sampled, so that a refit takes under a second.
SMALLEST_SURVEY = 30  # Fewer photos than this have no neighbourhoods to learn from.
# These were chosen on development photos: see docs/results.md.
NEIGHBOURS = 10  # 5 and 20 were no better.
HOPS = 4  # Of 2 to 8, more helped with one label a class, but blurred rare classes.
LOOK_ALIKE = 0.7  # Points with a higher cosine than this count as frames of one scene.
OWN_WEIGHT = 1.0  # With half the weight for a sample's own point, more damage was invented.


def big_enough(photos: int, classes: int) -> bool:
    """Whether a survey has enough photos to learn from."""
    return photos >= max(SMALLEST_SURVEY, 4 * classes)


@dataclass(frozen=True)
class SurveyGraph:
    """All that is learned from a survey without labels."""

    space: Space
    rows: np.ndarray  # They say which of the survey's samples these P are.
    features: Features
    neighbours: int
    diffused: list[np.ndarray]  # The points, [P, d], after 0 to HOPS rounds of averaging.

    @classmethod
    def of(cls, features: Features, classes: int = 0) -> Self:
        rows = sample_rows(len(features), MOST_NODES)
        nodes = features.without_tokens()[rows]
        space = Space.whitening(nodes, max(DIMENSIONS, 2 * classes))
        # In a small survey, ten neighbours would reach into other classes.
        count = int(np.clip(len(rows) // (4 * max(classes, 5)), 1, NEIGHBOURS))
        return cls(space, rows, nodes, count, diffuse(space(nodes.vectors), count, HOPS))

    @property
    def points(self) -> np.ndarray:
        return self.diffused[0]

    @cached_property
    def smoothed(self) -> np.ndarray:
        return self.smooth(HOPS)

    def smooth(self, hops: int) -> np.ndarray:
        return _blend(self.diffused[hops], self.points, OWN_WEIGHT)

    def place(self, vectors: np.ndarray, hops: int = HOPS) -> np.ndarray:
        """Smoothed points for any samples, whether or not they are in the survey."""
        points, diffused = self.space(vectors), self.diffused[hops - 1]
        return place(points, self.points, diffused, self.neighbours, OWN_WEIGHT)


def diffuse(points: np.ndarray, neighbours: int, hops: int) -> list[np.ndarray]:
    """The points after each number of steps of a random walk on the undirected graph."""
    graph = _edges(*nearest(points, neighbours), len(points))
    graph, steps = graph + graph.T, [points]
    for _ in range(hops):
        steps.append(graph @ steps[-1] / graph.sum(1)[:, None])
    return steps


def place(
    points: np.ndarray,
    landmarks: np.ndarray,
    diffused: np.ndarray,
    neighbours: int,
    own_weight: float,
) -> np.ndarray:
    """Draw each point, alone, towards the diffused points of its nearest landmarks."""
    placed = np.empty_like(points)
    for rows in chunks(len(points), 512):
        cosines = points[rows] @ landmarks.T
        near = np.argpartition(cosines, -neighbours, axis=1)[:, -neighbours:]
        weights = _affinity(np.take_along_axis(cosines, near, axis=1))
        placed[rows] = _blend((weights[:, None] @ diffused[near])[:, 0], points[rows], own_weight)
    return placed


def place_many(
    points: np.ndarray,
    landmarks: np.ndarray,
    diffused: np.ndarray,
    neighbours: int,
    own_weight: float,
) -> np.ndarray:
    """As `place`, but far faster on a large survey, where it misses a few of the neighbours."""
    graph = _edges(*nearest(landmarks, neighbours, points), len(landmarks))
    return _blend(graph @ diffused, points, own_weight)


def _edges(near: np.ndarray, cosines: np.ndarray, nodes: int) -> csr_array:
    from scipy.sparse import csr_array

    starts = np.arange(0, near.size + 1, near.shape[1])
    return csr_array((_affinity(cosines).ravel(), near.ravel(), starts), (len(near), nodes))


def _affinity(cosines: np.ndarray) -> np.ndarray:
    """The cube of the cosine, as in Iscen et al. 2019."""
    return np.maximum(cosines, 1e-2) ** 3


def _blend(neighbourhood: np.ndarray, points: np.ndarray, own_weight: float) -> np.ndarray:
    return normalize(normalize(neighbourhood) + own_weight * points)
