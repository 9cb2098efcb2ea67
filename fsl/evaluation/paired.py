"""Two models' answers for the same photos, with the uncertainty of their difference."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fsl.core.intervals import DRAWS

# Each model is credited with this many photos that only it gets right, so that agreement on a
# handful of photos does not pass for certainty.
PSEUDO_PHOTOS = 1.0


@dataclass(frozen=True)
class Paired:
    """Per cent, for [first model, second model]. The draws are of the first less the second."""

    classes: list[str]
    photos: np.ndarray  # [classes]
    recall: np.ndarray  # [2, classes]
    f1: np.ndarray  # [2, classes]
    recall_draws: np.ndarray  # [DRAWS, classes]
    draws: np.ndarray  # [DRAWS], of macro F1

    @classmethod
    def of(
        cls, truth: np.ndarray, answers: np.ndarray, groups: np.ndarray, repeats: float = 1
    ) -> Self:
        """By a Bayesian bootstrap over groups, since photos of the same ground err together.

        `answers` is [2, N]. In episodes, each photo is answered `repeats` times on average.
        """
        classes, labels = np.unique(truth, return_inverse=True)
        names, members = np.unique(groups, return_inverse=True)
        # For each group, model and class: the hits, the misses and the false alarms.
        tables = np.zeros((len(names), 2, 3, len(classes)))
        for model, given in enumerate(answers):
            wrong = given != truth
            np.add.at(tables[:, model], (members, wrong.astype(int), labels), 1 / repeats)
            alarms = wrong & np.isin(given, classes)
            places = np.searchsorted(classes, given[alarms])
            np.add.at(tables[:, model, 2], (members[alarms], places), 1 / repeats)
        observed = tables.sum(0)
        kinds, counts = np.unique(tables, axis=0, return_counts=True)
        pseudo = _pseudo_photos(len(classes))
        counts = np.append(counts, [PSEUDO_PHOTOS / len(classes)] * len(pseudo))
        weights = np.random.default_rng(0).gamma(counts, size=(DRAWS, len(counts)))
        recall, f1 = _scores(np.tensordot(weights, np.concatenate([kinds, pseudo]), 1))
        return cls(
            classes.tolist(),
            observed[0, :2].sum(0).round().astype(int),
            *_scores(observed),
            recall[:, 0] - recall[:, 1],
            (f1[:, 0] - f1[:, 1]).mean(1),
        )

    @property
    def macro_f1(self) -> np.ndarray:
        return self.f1.mean(1)

    @property
    def difference(self) -> float:
        return float(self.macro_f1[0] - self.macro_f1[1])

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.quantile(self.draws, [0.025, 0.975]).tolist()
        return min(low, self.difference), max(high, self.difference)


def _pseudo_photos(classes: int) -> np.ndarray:
    """For each model and class, a photo that the other model gives to the remaining classes."""
    own = np.eye(classes)
    right = np.stack([own, 0 * own, 0 * own], 1)
    wrong = np.stack([0 * own, own, (1 - own) / max(classes - 1, 1)], 1)
    return np.concatenate([np.stack([right, wrong], 1), np.stack([wrong, right], 1)])


def _scores(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    hits, misses, alarms = np.moveaxis(tables, -2, 0)
    return 100 * hits / (hits + misses), 200 * hits / (2 * hits + misses + alarms)
