"""The query strategy of a Gaussian process: the labels that most settle the close calls."""

from typing import NamedTuple

import numpy as np

from fsl.encoders.features import Features
from fsl.heads.kernels import KernelHead
from fsl.heads.kinds.gaussian_process import GaussianProcessHead
from fsl.heads.kinds.rbf import RbfHead

POOL = 1_000  # Only the closest calls are weighed, since the cost is quadratic in their number.
UNSEEN = 20  # Every class is taken to hold so many more samples than it is predicted to.


class Weighing(NamedTuple):
    closeness: float  # A call is close if its squared margin is under this share of the mean one.
    rarity: float  # A sample weighs as its class's share to minus this power.
    own: float  # A candidate's gain is multiplied by its own weight to this power.


# On development scenes of xBD, a closeness of 0.2 was a little worse. On FloodNet's development
# frames, a rarity of 0 lost over two points of mIoU, and 0.5 misjudged common classes' shares.
WEIGHINGS = {GaussianProcessHead: Weighing(1, 0, 1), RbfHead: Weighing(0.2, 0.3, 0)}


def most_informative(
    head: KernelHead, labelled: Features, nodes: Features, offered: np.ndarray, count: int
) -> list[int]:
    """Rows of `nodes`, best first: each takes most variance from the close calls that remain."""
    if not count or not offered.any():
        return []
    weighing, logits = WEIGHINGS[type(head)], head.logits(nodes)
    second, first = np.sort(logits)[:, -2:].T
    squares, predicted = np.square(first - second), logits.argmax(1)
    closeness = np.exp(-squares / (weighing.closeness * squares.mean() + 1e-12))
    closeness *= (np.bincount(predicted)[predicted] + UNSEEN) ** -float(weighing.rarity)
    rows = np.flatnonzero(offered)
    rows = rows[np.argsort(-closeness[rows], kind="stable")[: max(POOL, count)]]
    covariance = head.posterior_covariance(labelled, nodes[rows]).astype(np.float32)
    weights, chosen = closeness[rows].astype(np.float32), list[int]()
    for _ in range(min(count, len(rows))):
        variances = covariance.diagonal() + head.noise
        gains = weights**weighing.own * (weights @ np.square(covariance)) / variances
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance -= np.outer(covariance[best], covariance[best] / variances[best])
    return rows[chosen].tolist()
