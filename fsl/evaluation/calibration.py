"""Making probabilities mean what they say, and checking that they do."""

import numpy as np


def fit_sharpness(logits: np.ndarray, labels: np.ndarray, prior: float, doubt: float) -> float:
    """The factor on held-out logits that best explains their labels.

    Few labels say little, so the factor has a log-normal prior: median `prior`, width `doubt`.
    """
    offsets = np.linspace(-4, 4, 81) * doubt
    gaps = logits - logits.max(1, keepdims=True)
    truth = gaps[np.arange(len(labels)), labels].sum()
    costs = [
        np.log(np.exp(factor * gaps).sum(1)).sum() - factor * truth + (offset / doubt) ** 2 / 2
        for offset, factor in zip(offsets, prior * np.exp(offsets), strict=True)
    ]
    return float(prior * np.exp(offsets[np.argmin(costs)]))


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 15) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    places = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, confidence - correct)).sum() / len(confidence))
