"""Guessing a survey's labels, without finding a class in it that is not there."""

import numpy as np

from fsl.core.vectors import softmax

# These were chosen on development photos: see docs/results.md.
RISK = 0.05  # A class's share may exceed its bound this often. At 0.02, more damage was invented.
ROUNDS = 10  # With five labels a class, 15 changed little.
INVERSE_TEMPERATURE = 1.5  # At 1, more damage was invented, and 2.5 gained nothing.


def share_bounds(points: np.ndarray, targets: np.ndarray, survey: np.ndarray) -> np.ndarray:
    """An upper confidence bound on each class's share of the survey.

    Each label is ranked among the survey's points, by similarity to the other labels of its class.
    If the class has the share s, these conformal p-values are at least uniform on (0, s), so their
    median is at least s times a Beta variable. An absent class's labels outrank nearly all points.
    """
    from scipy.special import betaincinv

    classmates = targets @ (targets.T @ points) - points
    outranked_by = (survey @ classmates.T >= (classmates * points).sum(1)).sum(0)
    p_values = (outranked_by + 1) / (len(survey) + 1)
    medians = np.array([np.median(p_values[own > 0]) for own in targets.T])
    middle = (targets.sum(0) + 1) / 2
    bounds = medians / betaincinv(middle, middle, RISK)
    # Bounds that cannot hold the survey show that the labels are no fair sample of their classes.
    return bounds if bounds.sum() >= 1 else np.ones_like(bounds)


def fit_mixture(
    points: np.ndarray,
    targets: np.ndarray,
    survey: np.ndarray,
    bounds: np.ndarray,
    variance_floor: float,
    share_prior: float,
) -> np.ndarray:
    """The survey's class probabilities, by semi-supervised EM for Gaussians of one covariance.

    Each row of `targets` sums to that label's weight, where each of the survey's points has 1.
    The prior on even shares weighs `share_prior` times the labels.
    """
    sizes, sums = targets.sum(0), targets.T @ points
    scatter = (points.T * targets.sum(1)) @ points
    whole_scatter = scatter + survey.T @ survey
    ridge = variance_floor * np.eye(len(scatter), dtype=np.float32)
    counts, totals, shares = sizes, sums, np.full(len(sizes), 1 / len(sizes))
    for _ in range(ROUNDS):
        means = totals / counts[:, None]
        slopes = np.linalg.solve((scatter - totals.T @ means) / counts.sum() + ridge, means.T)
        log_priors = np.log(np.minimum(shares, bounds), dtype=np.float32)
        logits = survey @ slopes + log_priors - (means.T * slopes).sum(0) / 2
        probabilities = softmax(INVERSE_TEMPERATURE * logits)
        counts, totals = sizes + probabilities.sum(0), sums + probabilities.T @ survey
        scatter = whole_scatter
        shares = probabilities.sum(0) + share_prior * sizes.mean()
        shares /= shares.sum()
    return probabilities
