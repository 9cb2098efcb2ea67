"""Finding a class that is in the survey but not in the labels: a crowd that no label is near."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.core.vectors import normalize
from fsl.encoders.features import Features
from fsl.features.graph import HOPS, LOOK_ALIKE, diffuse, place
from fsl.features.space import Space

SMALLEST_SURVEY = 100  # Among fewer distinct photos, a crowd would be half a dozen. It is untuned.
# The rest were chosen by small grids on development photos: AIDER and CDD less a class, against
# AIDER, Harvey, xBD, CDD and CIFAR with none missing.
OWN_WEIGHT = 0.25
CROWD_SHARE = 0.07  # A missing class is found best when it is at least this share of the survey.
DENSITY_WEIGHT = 1.5
SPREAD_FLOOR = 0.25  # It is added in quadrature, since a few labels' own spread is too noisy.
# Where this share of the survey is beyond the first z-score, the threshold drops to the second.
CORE_SHARE, CORE_Z, FRINGE_Z = 0.04, 2.25, 1.1


@dataclass(frozen=True)
class Crowds:
    """Scores a photo by the survey's density around it, less its cosine to the nearest class.

    Distance from the classes alone mostly finds the odd scenes of a wide class such as `normal`.
    Only the main block is used, since in a middle layer photos also crowd by texture and camera.
    """

    space: Space
    landmarks: np.ndarray  # [P, d]
    diffused: np.ndarray  # [P, d]
    smoothed: np.ndarray  # [P, d]
    prototypes: np.ndarray  # [classes, d]
    scale: np.ndarray  # It holds the typical score and the threshold.

    @classmethod
    def fit(cls, labelled: Features, labels: np.ndarray, survey: Features) -> Self | None:
        """None where there are too few distinct photos, or no class has two labels."""
        survey, paired = survey.main, np.bincount(labels)[labels] > 1
        if len(survey) >= SMALLEST_SURVEY:
            survey = survey[_distinct(Space.whitening(survey)(survey.vectors))]
        if len(survey) < SMALLEST_SURVEY or not paired.any():
            return None
        space = Space.whitening(survey)
        landmarks, neighbours = space(survey.vectors), _neighbours(len(survey))
        diffused = diffuse(landmarks, neighbours, HOPS)[-1]
        smoothed, placed = (
            place(points, landmarks, diffused, neighbours, OWN_WEIGHT)
            for points in (landmarks, space(labelled.main.vectors))
        )
        prototypes, held_out = leave_one_out(placed, labels)
        crowds = cls(space, landmarks, diffused, smoothed, prototypes, np.zeros(2))
        known, scores = (crowds._density(placed) - held_out)[paired], crowds._score(smoothed)
        mean, spread = known.mean(), np.hypot(known.std(), SPREAD_FLOOR)
        is_missing = (scores > mean + CORE_Z * spread).mean() > CORE_SHARE
        threshold = mean + (FRINGE_Z if is_missing else CORE_Z) * spread
        typical = min(np.median(scores), threshold - spread)
        return replace(crowds, scale=np.array([typical, threshold]))

    def __call__(self, features: Features) -> np.ndarray:
        points, neighbours = self.space(features.main.vectors), _neighbours(len(self.landmarks))
        placed = place(points, self.landmarks, self.diffused, neighbours, OWN_WEIGHT)
        return rescale(self._score(placed), self.scale)

    def pack(self) -> Arrays:
        return self.space.pack() | {
            "landmarks": self.landmarks,
            "diffused": self.diffused,
            "smoothed": self.smoothed,
            "prototypes": self.prototypes,
            "scale": self.scale,
        }

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        names = ("landmarks", "diffused", "smoothed", "prototypes", "scale")
        # Scoring is in float64, so converting them once saves doing so for every batch.
        return cls(Space.unpack(arrays), *(arrays[name].astype(np.float64) for name in names))

    def _score(self, placed: np.ndarray) -> np.ndarray:
        return self._density(placed) - (placed @ self.prototypes.T).max(1)

    def _density(self, placed: np.ndarray) -> np.ndarray:
        """The cosine to the k-th nearest landmark. With many classes, each is a smaller crowd."""
        rank = -1 - int(CROWD_SHARE * min(1, 10 / len(self.prototypes)) * len(self.smoothed))
        return DENSITY_WEIGHT * np.partition(placed @ self.smoothed.T, rank, axis=1)[:, rank]


def leave_one_out(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes' unit means, and each point's best cosine to them when it is left out."""
    sums = np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ points
    cosines = points @ normalize(sums).T
    cosines[np.arange(len(labels)), labels] = (normalize(sums[labels] - points) * points).sum(1)
    return normalize(sums), cosines.max(1)


def rescale(scores: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """So that the typical score is 0, and the threshold 1."""
    typical, threshold = scale
    return (scores - typical) / np.maximum(threshold - typical, 1e-6)


def _distinct(points: np.ndarray) -> np.ndarray:
    """A mask that keeps one of each run of look-alikes, so that a clip's frames are no crowd."""
    later, kept = np.triu(points @ points.T > LOOK_ALIKE, 1), np.ones(len(points), bool)
    for row in np.flatnonzero(later.any(1)):
        if kept[row]:
            kept[later[row]] = False
    return kept


def _neighbours(landmarks: int) -> int:
    """In a small survey, more neighbours would smooth ordinary photos into false crowds."""
    return int(np.clip(landmarks // 80, 3, 10))
