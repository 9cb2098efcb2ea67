"""Per-class figures over a whole set of photos."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    counts: np.ndarray  # [true class, predicted class]

    @classmethod
    def of(cls, truth: Sequence[str] | np.ndarray, predicted: Sequence[str] | np.ndarray) -> Self:
        classes, numbers = np.unique(np.append(truth, predicted), return_inverse=True)
        counts = np.zeros((len(classes),) * 2, int)
        np.add.at(counts, tuple(numbers.reshape(2, -1)), 1)
        return cls(classes.tolist(), counts)

    def summary(self) -> dict[str, Any]:
        """In per cent, over the classes that truly occur."""
        photos, guesses, right = self.counts.sum(1), self.counts.sum(0), self.counts.diagonal()
        present = np.flatnonzero(photos)
        recall = 100 * right[present] / photos[present]
        precision = 100 * right[present] / np.maximum(guesses[present], 1)
        f1 = 200 * right[present] / (photos + guesses)[present]
        overall = {
            "accuracy": 100 * right.sum() / photos.sum(),
            "mean_recall": recall.mean(),
            "macro_f1": f1.mean(),
            "weighted_f1": np.average(f1, weights=photos[present]),
        }
        classes = {
            self.classes[row]: _rounded(recall=recall[at], precision=precision[at], f1=f1[at])
            | {"photos": int(photos[row])}
            for at, row in enumerate(present)
        }
        return {"photos": int(photos.sum()), **_rounded(**overall), "classes": classes}


def _rounded(**figures: float) -> dict[str, float]:
    return {name: round(float(figure), 2) for name, figure in figures.items()}
