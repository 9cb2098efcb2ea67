"""Per-class figures over a whole set of photos."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, confusion_matrix, precision_recall_fscore_support

from fsl.core.intervals import macro_f1_interval, wilson_interval

Labels = Sequence[str] | np.ndarray


def confusion(truth: Labels, predicted: Labels) -> dict[str, list]:
    """The `classes`, and the `counts` with a row for each true class."""
    classes = np.union1d(truth, predicted)
    with warnings.catch_warnings(action="ignore"):  # It warns where there is only one class.
        counts = confusion_matrix(truth, predicted, labels=classes)
    return {"classes": classes.tolist(), "counts": counts.tolist()}


def summarise(truth: Labels, predicted: Labels) -> dict[str, Any]:
    """In per cent, over the classes that truly occur, with the main figures' 95% intervals."""
    classes = np.unique(truth)
    precision, recall, f1, photos = precision_recall_fscore_support(
        truth, predicted, labels=classes, average=None, zero_division=0
    )
    accuracy, counts = accuracy_score(truth, predicted), confusion(truth, predicted)["counts"]
    overall = _per_cent(
        accuracy=accuracy,
        mean_recall=recall.mean(),
        macro_f1=f1.mean(),
        weighted_f1=np.average(f1, weights=photos),
    )
    overall |= _bounds("accuracy", accuracy, wilson_interval(accuracy, len(truth)))
    overall |= _bounds("macro_f1", f1.mean(), macro_f1_interval(np.array(counts)))
    overall |= _per_cent(commonest_share=photos.max() / len(truth))
    by_class = {
        name: _per_cent(recall=recall[row], precision=precision[row], f1=f1[row])
        | {"photos": int(photos[row])}
        | _bounds("recall", recall[row], wilson_interval(recall[row], photos[row]))
        for row, name in enumerate(classes.tolist())
    }
    return {"photos": len(truth), **overall, "classes": by_class}


def _bounds(name: str, figure: float, interval: tuple[float, float]) -> dict[str, float]:
    low, high = min(interval[0], figure), max(interval[1], figure)
    return _per_cent(**{f"{name}_low": low, f"{name}_high": high})


def _per_cent(**shares: float) -> dict[str, float]:
    return {name: round(100 * float(share), 2) for name, share in shares.items()}
