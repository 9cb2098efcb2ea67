"""Two models' answers for the same photos, with the uncertainty of their difference."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from fsl.core.intervals import DRAWS

# Each model is credited with this many photos that only it gets right, so that agreement on a
# handful of photos does not pass for certainty.
PSEUDO_PHOTOS = 1.0


@dataclass(frozen=True)
class Paired:
    """Figures are in per cent, for each model. Draws are of the first less the second."""

    classes: list[str]
    # For each kind of group, model and class: the hits, the misses and the false alarms.
    kinds: np.ndarray  # [K, 2, 3, classes]
    counts: np.ndarray  # [K]

    @classmethod
    def of(
        cls, truth: np.ndarray, answers: np.ndarray, groups: np.ndarray, repeats: float = 1
    ) -> Self:
        """`answers` is [2, N]. In episodes, each photo is answered `repeats` times on average."""
        classes, labels = np.unique(truth, return_inverse=True)
        names, members = np.unique(groups, return_inverse=True)
        tables = np.zeros((len(names), 2, 3, len(classes)))
        for model, given in enumerate(answers):
            wrong = given != truth
            np.add.at(tables[:, model], (members, wrong.astype(int), labels), 1 / repeats)
            alarms = wrong & np.isin(given, classes)
            places = np.searchsorted(classes, given[alarms])
            np.add.at(tables[:, model, 2], (members[alarms], places), 1 / repeats)
        return cls(classes.tolist(), *np.unique(tables, axis=0, return_counts=True))

    def times(self, factor: float) -> Self:
        """What so many times the photos would show, if they were like these."""
        return replace(self, counts=factor * self.counts)

    @property
    def photos(self) -> np.ndarray:
        """[classes]."""
        return self._observed[0, :2].sum(0).round().astype(int)

    @property
    def recall(self) -> np.ndarray:
        """[2, classes]."""
        return _recall(self._observed)

    @property
    def f1(self) -> np.ndarray:
        """[2, classes]."""
        return _f1(self._observed)

    @property
    def recall_draws(self) -> np.ndarray:
        """[DRAWS, classes]."""
        return _recall(self._drawn[:, 0]) - _recall(self._drawn[:, 1])

    @cached_property
    def draws(self) -> np.ndarray:
        """[DRAWS], of macro F1."""
        return (_f1(self._drawn[:, 0]) - _f1(self._drawn[:, 1])).mean(1)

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

    @cached_property
    def _observed(self) -> np.ndarray:
        return np.tensordot(self.counts, self.kinds, 1)

    @cached_property
    def _drawn(self) -> np.ndarray:
        """A Bayesian bootstrap over groups, since photos of the same ground err together."""
        pseudo = _pseudo_photos(len(self.classes))
        counts = np.append(self.counts, [PSEUDO_PHOTOS / len(self.classes)] * len(pseudo))
        weights = np.random.default_rng(0).gamma(counts, size=(DRAWS, len(counts)))
        return np.tensordot(weights, np.concatenate([self.kinds, pseudo]), 1)


def _pseudo_photos(classes: int) -> np.ndarray:
    """For each model and class, a photo that the other model gives to the remaining classes."""
    own = np.eye(classes)
    right = np.stack([own, 0 * own, 0 * own], 1)
    wrong = np.stack([0 * own, own, (1 - own) / max(classes - 1, 1)], 1)
    return np.concatenate([np.stack([right, wrong], 1), np.stack([wrong, right], 1)])


def _recall(tables: np.ndarray) -> np.ndarray:
    hits, misses, _ = np.moveaxis(tables, -2, 0)
    return 100 * hits / (hits + misses)


def _f1(tables: np.ndarray) -> np.ndarray:
    hits, misses, alarms = np.moveaxis(tables, -2, 0)
    return 200 * hits / (2 * hits + misses + alarms)
