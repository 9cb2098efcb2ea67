"""The score behind `unknown`: about 0 for a typical photo, and above 1 for no known class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from fsl.core.tensor_file import Arrays, prefixed, under
from fsl.core.vectors import normalize, sample_rows, signatures
from fsl.encoders.features import Features
from fsl.heads.crowds import Crowds, leave_one_out, rescale

LANDMARKS = 2_500  # This bounds a model's size, and the work for each photo.
# This share of new photos of known classes is unfamiliar. It is the least that found 80% of crashes
# and rubble beside a `normal` class, on AIDER's development photos.
UNFAMILIAR_SHARE = 0.08
PROTOTYPE_WEIGHT = 0.5  # Beside the cosine to the nearest photo, a weight of 1 did slightly worse.
# These guard against few photos, or photos that are all frames of one clip. They are untuned.
ALWAYS_FAMILIAR, NEVER_ISOLATED = 1.0, 0.3
POOLED_PHOTOS = 10  # A class's threshold is shrunk towards the common one as by so many photos.
HALF_TRUSTED = 50  # A few photos understate how varied a class is. This many are half believed.


class NoveltyScore(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def seen(self) -> np.ndarray:
        """The vectors of some of the photos that the model was made from."""

    @property
    def survey_vectors(self) -> np.ndarray:
        """Those of them that are from a survey."""

    def __call__(self, features: Features, predicted: np.ndarray) -> np.ndarray: ...

    def pack(self) -> Arrays: ...


@dataclass(frozen=True)
class Novelty:
    """The largest of three kinds of evidence, each judged against leave-one-out scores.

    Unfamiliarity is distance from both the nearest photo seen and the nearest prototype, once
    centred between the classes. Its threshold is a quantile within the predicted class, as in
    Mondrian conformal prediction. Centring hides a photo that is far from everything, so isolation,
    the plain distance to the nearest photo seen, counts too. The third kind is `Crowds`,
    which takes the place of the first for photos of the model's own survey.
    """

    seen: np.ndarray  # [P, D], the labelled photos first
    labelled: int
    members: np.ndarray  # These are the signatures of all its photos, kept or not.
    centre: np.ndarray  # [D]
    prototypes: np.ndarray  # [classes, D]
    class_scales: np.ndarray  # [classes, 2]: the typical unfamiliarity, and its threshold
    isolation_scale: np.ndarray  # [2]
    crowds: Crowds | None
    kind = "conformal"

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: tuple[Features, np.ndarray] | None = None,
        *,
        find_crowds: bool = True,
    ) -> Self:
        """`survey` holds a survey's features, and the class that the head gives each."""
        seen, classes, crowds = labelled.vectors, labels, None
        members = signatures(seen)
        if survey:
            features, predicted = survey
            members = np.union1d(members, signatures(features.vectors))
            rows = sample_rows(len(features), LANDMARKS)
            crowds = Crowds.fit(labelled, labels, features[rows]) if find_crowds else None
            # A labelled photo that is also in the survey would be its own nearest neighbour.
            rows = rows[~np.isin(signatures(features.vectors[rows]), signatures(seen))]
            seen = np.vstack([seen, features.vectors[rows]])
            classes = np.append(labels, predicted[rows])
        kept = _landmarks(classes, len(labels))
        seen, classes = seen[kept], classes[kept]
        centre = np.mean([seen[classes == one].mean(0) for one in np.unique(classes)], axis=0)
        points, trust = normalize(seen - centre), len(seen) / (len(seen) + HALF_TRUSTED)
        prototypes, held_out = leave_one_out(points, classes)
        scales = _class_scales(
            -_nearest_other(points) - PROTOTYPE_WEIGHT * held_out, classes, trust
        )
        near, far = np.quantile(1 - _nearest_other(normalize(seen)), [0.5, 0.995]).tolist()
        far = max(far + (1 - trust) * min(far, 0.8 * (1 - far)), NEVER_ISOLATED)
        count = int((kept < len(labels)).sum())
        return cls(seen, count, members, centre, prototypes, scales, np.array([near, far]), crowds)

    @property
    def survey_vectors(self) -> np.ndarray:
        return self.seen[self.labelled :]

    def __call__(self, features: Features, predicted: np.ndarray) -> np.ndarray:
        """From float64 vectors, whose rounding is too small to depend on the batch."""
        vectors, (offsets, centred_lengths, lengths, marks) = features.vectors, self._seen_terms
        points = normalize(vectors - self.centre)
        # One product in float32 finds both nearest photos, whose cosines are then taken exactly.
        products = vectors.astype(np.float32) @ self.seen.T
        shifts = ((vectors - self.centre) @ self.centre).astype(np.float32)
        centred = products - offsets - shifts[:, None]
        most_familiar = self.seen[(centred / centred_lengths).argmax(1)]
        own = signatures(vectors)
        products[own[:, None] == marks] = -1  # No photo is its own neighbour.
        nearest = self.seen[(products / lengths).argmax(1)]
        familiarity = (points * normalize(most_familiar - self.centre)).sum(1)
        familiarity += PROTOTYPE_WEIGHT * (points @ self.prototypes.T).max(1)
        isolation = 1 - (normalize(vectors) * normalize(nearest)).sum(1)
        unfamiliarity = rescale(-familiarity, self.class_scales[predicted].T)
        is_member = [mark in self._members for mark in own.tolist()]
        scores = [
            np.where(is_member, np.minimum(unfamiliarity, 0), unfamiliarity),
            rescale(isolation, self.isolation_scale),
        ]
        return np.max([*scores, *([self.crowds(features)] if self.crowds else [])], axis=0)

    def pack(self) -> Arrays:
        return prefixed("crowds", self.crowds.pack() if self.crowds else {}) | {
            "seen": self.seen,
            "labelled": np.array(self.labelled),
            "members": self.members,
            "centre": self.centre,
            "prototypes": self.prototypes,
            "class_scales": self.class_scales,
            "isolation_scale": self.isolation_scale,
        }

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        crowds = under("crowds", arrays)
        return cls(
            arrays["seen"],
            int(arrays["labelled"]),
            arrays["members"],
            arrays["centre"],
            arrays["prototypes"],
            arrays["class_scales"],
            arrays["isolation_scale"],
            Crowds.unpack(crowds) if crowds else None,
        )

    @cached_property
    def _members(self) -> frozenset[int]:
        """NumPy's `isin` would sort them again for every batch."""
        return frozenset(self.members.tolist())

    @cached_property
    def _seen_terms(self) -> tuple[np.ndarray, ...]:
        offsets, squares = self.seen @ self.centre, np.einsum("pd,pd->p", self.seen, self.seen)
        centred_squares = squares - 2 * offsets + self.centre @ self.centre
        lengths = np.sqrt(np.clip([centred_squares, squares], 1e-8, None))
        return offsets, *lengths, signatures(self.seen)


def _landmarks(classes: np.ndarray, labelled: int) -> np.ndarray:
    """Rows to keep: one of every class, then labelled photos, then the survey's."""
    priority = np.random.default_rng(0).random(len(classes)) + (np.arange(len(classes)) >= labelled)
    priority[np.unique(classes, return_index=True)[1]] = -1
    return np.sort(np.argsort(priority)[:LANDMARKS])


def _class_scales(scores: np.ndarray, classes: np.ndarray, trust: float) -> np.ndarray:
    quantiles = [0.5, 1 - UNFAMILIAR_SHARE * trust]
    scales, pooled = [], np.quantile(scores, quantiles)
    for own in (scores[classes == one] for one in np.unique(classes)):
        weight = len(own) / (len(own) + POOLED_PHOTOS)
        typical, rare = weight * np.quantile(own, quantiles) + (1 - weight) * pooled
        rare = max(rare, -ALWAYS_FAMILIAR)
        scales.append([min(typical, rare - 0.1), rare])
    return np.array(scales)


def _nearest_other(points: np.ndarray) -> np.ndarray:
    cosines = points @ points.T
    np.fill_diagonal(cosines, -1)
    return cosines.max(1)
