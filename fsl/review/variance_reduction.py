"""The query strategy of a Gaussian process: the labels that most settle the close calls."""

import numpy as np

from fsl.encoders.features import Features
from fsl.heads.kinds.gaussian_process import NOISE, GaussianProcessHead

POOL = 1_000  # Only the closest calls are weighed, since the cost is quadratic in their number.
# A call is close if its margin is small beside this share of the typical margin's square. On
# development scenes of xBD, 0.2 was a little worse, and weighing all samples alike much worse.
CLOSENESS = 1.0


def most_informative(
    head: GaussianProcessHead, labelled: Features, nodes: Features, offered: np.ndarray, count: int
) -> list[int]:
    """Rows of `nodes`, best first: each takes most variance from the close calls that remain."""
    if not count or not offered.any():
        return []
    second, first = np.sort(head.logits(nodes))[:, -2:].T
    squares = np.square(first - second)
    closeness = np.exp(-squares / (CLOSENESS * squares.mean() + 1e-12))
    rows = np.flatnonzero(offered)
    rows = rows[np.argsort(-closeness[rows], kind="stable")[: max(POOL, count)]]
    covariance = head.posterior_covariance(labelled, nodes[rows]).astype(np.float32)
    weights, chosen = closeness[rows].astype(np.float32), list[int]()
    for _ in range(min(count, len(rows))):
        variances = covariance.diagonal() + NOISE
        gains = weights * (weights @ np.square(covariance)) / variances
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
    return rows[chosen].tolist()
