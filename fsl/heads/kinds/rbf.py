"""The head for cover maps: Gaussian-process regression with a radial basis function kernel.

A class of ground looks many ways, as water does when it is muddy, dark or glinting. On FloodNet's
development frames, this kernel gave 1.5 points more mIoU than a linear one or logistic regression.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph
from fsl.heads.kernels import BIAS_VARIANCE, KernelHead, rbf_kernel, thinned

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["RbfHead"]

SHARPNESS = 0.6  # Over the labelled vectors' total variance. Half and twice this were alike.


@dataclass(frozen=True)
class RbfHead(KernelHead):
    mean: np.ndarray  # [D]
    scale: np.ndarray  # It turns a vector, less the mean, into a point.
    points: np.ndarray  # [L, D], of the labelled samples
    weights: np.ndarray  # [L, classes], calibrated
    biases: np.ndarray  # [classes]
    title = "RBF kernel"
    noise = 0.3  # 0.2 and 0.5 were alike.
    inverse_temperature = 5.0

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        labelled, labels = thinned(labelled, labels)
        vectors, none = labelled.vectors.astype(np.float32), np.empty(0)
        scale = np.sqrt([SHARPNESS / max(vectors.var(0).sum(), 1e-8)], dtype=np.float32)
        prior = cls(mean := vectors.mean(0), scale, (vectors - mean) * scale, none, none)
        weights, biases = prior.solve(labelled, labels, calibrate=calibrate)
        return replace(prior, weights=weights.astype(np.float32), biases=biases.astype(np.float32))

    def logits(self, features: Features) -> np.ndarray:
        return rbf_kernel(self._points(features), self.points) @ self.weights + self.biases

    def torch_logits(self, inputs: Tensor) -> Tensor:
        tensor = inputs.new_tensor
        ours, theirs = (inputs - tensor(self.mean)) * tensor(self.scale), tensor(self.points)
        squares = (ours * ours).sum(1, keepdim=True) + (theirs * theirs).sum(1)
        return (2 * ours @ theirs.T - squares).exp() @ tensor(self.weights) + tensor(self.biases)

    def covariance(self, first: Features, second: Features) -> np.ndarray:
        return rbf_kernel(self._points(first), self._points(second)) + BIAS_VARIANCE

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {name: getattr(self, name) for name in _STORED}

    @classmethod
    def unpack(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        return cls(*(arrays[name] for name in _STORED))

    def _points(self, features: Features) -> np.ndarray:
        return (features.vectors - self.mean) * self.scale


_STORED = ("mean", "scale", "points", "weights", "biases")
