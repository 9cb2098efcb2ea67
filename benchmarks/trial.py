"""A set of photos whose true labels stand in for a person."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.semi_supervised import LabelSpreading

from benchmarks import photos
from fsl.core.vectors import normalize, softmax
from fsl.encoders.features import Features
from fsl.heads.calibration import calibration_error
from fsl.heads.kinds.linear import LinearHead
from fsl.labels.label import LabelledSample
from fsl.model.examples import Examples
from fsl.review.learner import Learner
from fsl.settings import EncoderSettings

DRAWS = range(10)
AT_A_TIME = 5
DISASTERS = ["collapsed_building", "fire", "flooded_areas", "traffic_incident"]


@dataclass
class Trial:
    features: Features
    labels: np.ndarray

    @classmethod
    def of(
        cls, labelled: list[LabelledSample], encoder: EncoderSettings | str | None = None
    ) -> Self:
        features = photos.features(labelled, encoder).without_tokens()
        return cls(features, np.array([one.label for one in labelled]))

    @cached_property
    def learner(self) -> Learner:
        return Learner(self.features)

    def subset(self, rows: np.ndarray) -> Trial:
        return Trial(self.features[rows], self.labels[rows])

    def drawn(self, draw: int) -> Trial:
        """Nine tenths of the photos: from no labels, the same photos would give the same picks."""
        order = np.random.default_rng(draw).permutation(len(self.labels))
        return self.subset(order[len(order) // 10 :])

    def examples(self, known: np.ndarray) -> Examples:
        return Examples(self.features[known], self.labels[known], known, known)

    def probabilities(self, known: np.ndarray, how: str = "survey") -> np.ndarray:
        numbers = np.unique(self.labels[known], return_inverse=True)[1]
        if how == "logistic":  # It takes the last block, which for `best` is SigLIP's.
            vectors = self.features.vectors[:, -self.features.blocks[-1].width :]
            points = normalize(vectors - vectors.mean(0))
            return LogisticRegression(alpha=0.1).fit(points[known], numbers).predict_proba(points)
        if how == "spreading":
            given = np.full(len(self.labels), -1)
            given[known] = numbers
            # These were the best of nine settings on development photos.
            peer = LabelSpreading("knn", n_neighbors=20, alpha=0.8, max_iter=100)
            return peer.fit(self.learner.graph.points, given).label_distributions_
        graph = self.learner.graph if how == "survey" else None
        return softmax(LinearHead.fit(self.features[known], numbers, graph).logits(self.features))

    def scores(self, known: np.ndarray, how: str = "survey") -> np.ndarray:
        """Macro F1 and calibration error on the photos that have no label."""
        probabilities, truth = (
            np.delete(self.probabilities(known, how), known, 0),
            np.delete(self.labels, known),
        )
        predicted = np.unique(self.labels[known])[probabilities.argmax(1)]
        f1 = 100 * f1_score(truth, predicted, average="macro")
        return np.array([f1, calibration_error(probabilities.max(1), predicted == truth)])

    def mean_scores(self, shots: int, how: str = "survey") -> np.ndarray:
        return np.mean([self.scores(photos.few(self.labels, shots, d), how) for d in DRAWS], 0)

    def review(self, known: np.ndarray, budget: int) -> Iterator[np.ndarray]:
        """The labelled rows after each round of suggestions."""
        for _ in range(budget // AT_A_TIME):
            update = self.learner.update(self.examples(known), known.tolist(), [], AT_A_TIME)
            yield (known := np.append(known, update.suggestions))
