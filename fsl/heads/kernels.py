"""What the heads that are Gaussian-process regressions on the labels have in common."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from fsl.core.vectors import sample_rows
from fsl.encoders.features import Features
from fsl.heads.calibration import fit_inverse_temperature
from fsl.heads.head import Head

MOST_LABELS = 4_000  # The cost is cubic in their number. Of more, a fixed random choice is used.
BIAS_VARIANCE = 0.3  # On xBD's development scenes, 1.5 was no better.
PRIOR_WIDTH = 0.4  # There, confidence was then within a point of accuracy.


class KernelHead(Head):
    noise: ClassVar[float]  # The variance of a label about its sample's true score.
    balance: ClassVar[float] = 0  # At 1, every class weighs the same. At 0, every label does.
    inverse_temperature: ClassVar[float]  # This is what calibration usually finds.

    @abstractmethod
    def covariance(self, first: Features, second: Features) -> np.ndarray:
        """Between the scores of N and of M samples, before any label is known: [N, M]."""

    def posterior_covariance(self, labelled: Features, others: Features) -> np.ndarray:
        """Between the scores of other samples, once the labelled ones are known."""
        labelled = labelled[sample_rows(len(labelled), MOST_LABELS)]
        across = self.covariance(others, labelled)
        return self.covariance(others, others) - across @ self._precision(labelled) @ across.T

    def solve(
        self, labelled: Features, labels: np.ndarray, *, calibrate: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weight of each label in each class's logit, [L, classes], and the biases."""
        targets, precision = np.eye(labels.max() + 1)[labels], self._precision(labelled)
        weights = precision @ (targets - 1 / targets.shape[1])
        offsets, scale = -self.balance * targets.mean(0), self.inverse_temperature
        if calibrate:  # Each label's leave-one-out prediction has a closed form.
            held_out = targets - weights / precision.diagonal()[:, None] + offsets
            shared = np.bincount(labels)[labels] > 1
            scale = fit_inverse_temperature(held_out[shared], labels[shared], scale, PRIOR_WIDTH)
        return scale * weights, scale * (BIAS_VARIANCE * weights.sum(0) + offsets)

    def _precision(self, labelled: Features) -> np.ndarray:
        noise = self.noise * np.eye(len(labelled))
        return np.linalg.inv(self.covariance(labelled, labelled) + noise)


def rbf_kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The exponential of minus the squared distances, [N, M]."""
    ours, theirs = (np.einsum("nd,nd->n", points, points) for points in (first, second))
    return np.exp(2 * (first @ second.T) - ours[:, None] - theirs)


def thinned(labelled: Features, labels: np.ndarray) -> tuple[Features, np.ndarray]:
    """To about `MOST_LABELS`, with one of every class."""
    firsts = np.unique(labels, return_index=True)[1]
    rows = np.union1d(sample_rows(len(labels), MOST_LABELS), firsts)
    return labelled[rows], labels[rows]
