"""Diagonal Gaussians and the distances between them.

Every distance is a mean over dimensions. With a sum, the Bhattacharyya coefficient underflows
and no gradient is left.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

LOG_VARIANCE_BOUND = 4.0  # It only guards against overflow and collapse, and was not tuned.


class Gaussian(NamedTuple):
    mean: Tensor  # [..., d]
    variance: Tensor

    def sample(self) -> Tensor:
        return self.mean + torch.randn_like(self.mean) * self.variance.sqrt()

    def unsqueeze(self, axis: int) -> Gaussian:
        return Gaussian(self.mean.unsqueeze(axis), self.variance.unsqueeze(axis))

    def log_density(self, points: Tensor) -> Tensor:
        spread = (points - self.mean).square() / self.variance
        return -0.5 * (spread + (2 * math.pi * self.variance).log()).mean(-1)


def bounded_variance(raw: Tensor) -> Tensor:
    return (LOG_VARIANCE_BOUND * (raw / LOG_VARIANCE_BOUND).tanh()).exp()


def bhattacharyya(p: Gaussian, q: Gaussian) -> Tensor:
    """D, so that the coefficient BC is exp(-D)."""
    both = p.variance + q.variance
    apart = ((p.mean - q.mean).square() / both).mean(-1) / 4
    own = (p.variance.log().mean(-1) + q.variance.log().mean(-1)) / 2
    return apart + (both.log().mean(-1) - own - math.log(2)) / 2


def hellinger(p: Gaussian, q: Gaussian) -> Tensor:
    """H = sqrt(1 - BC). The clamp keeps the root's gradient finite."""
    return (-torch.expm1(-bhattacharyya(p, q))).clamp_min(1e-8).sqrt()


def kullback_leibler(p: Gaussian, q: Gaussian) -> Tensor:
    ratio = p.variance / q.variance
    return 0.5 * (ratio + (p.mean - q.mean).square() / q.variance - 1 - ratio.log()).mean(-1)


def wasserstein(p: Gaussian, q: Gaussian) -> Tensor:
    """The squared 2-Wasserstein distance."""
    widths = p.variance.sqrt() - q.variance.sqrt()
    return ((p.mean - q.mean).square() + widths.square()).mean(-1)
