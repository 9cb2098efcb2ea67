"""Methods that take a few gradient steps on each episode's prototypes."""

from collections.abc import Callable

import torch
from torch import Tensor

from fsl.methods.base import Method, State, class_means, cosines, squared_distances


class PrototypeFinetuning(Method):
    """Chen et al. 2019, A Closer Look at Few-shot Classification (Baseline++)."""

    episodic = False

    def fit(self, support: Tensor, labels: Tensor) -> State:
        def objective(prototypes: Tensor) -> Tensor:
            return _cross_entropy(cosines(support, prototypes), labels)

        return {"prototypes": _descend(class_means(support, labels), objective, 200, 1e-4)}

    def compare(self, state: State, queries: Tensor) -> Tensor:
        return cosines(queries, state["prototypes"])


class _Transductive(Method):
    episodic = False
    steps: int
    learning_rate: float

    def logits(self, photos: Tensor, prototypes: Tensor) -> Tensor:
        raise NotImplementedError

    def query_loss(self, probabilities: Tensor) -> Tensor:
        raise NotImplementedError

    def fit(self, support: Tensor, labels: Tensor) -> State:
        return super().fit(support, labels) | {"support": support, "labels": labels}

    def compare(self, state: State, queries: Tensor) -> Tensor:
        photos, labels = torch.cat([state["support"], queries], 1), state["labels"]

        def objective(prototypes: Tensor) -> Tensor:
            logits = self.logits(photos, prototypes)
            known, unknown = logits[:, : len(labels)], logits[:, len(labels) :]
            return _cross_entropy(known, labels) + self.query_loss(unknown.mT.softmax(1))

        tuned = _descend(state["prototypes"], objective, self.steps, self.learning_rate)
        return self.logits(queries, tuned)


class TransductiveFinetuning(_Transductive):
    """Dhillon et al. 2020, A Baseline for Few-Shot Image Classification, on prototypes alone."""

    steps, learning_rate = 25, 5e-5

    def logits(self, photos: Tensor, prototypes: Tensor) -> Tensor:
        return -squared_distances(photos, prototypes).clamp_min(1e-6).sqrt()

    def query_loss(self, probabilities: Tensor) -> Tensor:
        return _entropy(probabilities).mean(-1)


class Tim(_Transductive):
    """Boudiaf et al. 2020, Transductive Information Maximization For Few-Shot Learning."""

    steps, learning_rate = 50, 1e-4

    def logits(self, photos: Tensor, prototypes: Tensor) -> Tensor:
        return 10 * cosines(photos, prototypes)

    def query_loss(self, probabilities: Tensor) -> Tensor:
        return 0.1 * _entropy(probabilities).mean(-1) - _entropy(probabilities.mean(-1))


def _entropy(probabilities: Tensor) -> Tensor:
    """Over the classes of [E, W, ...]."""
    return -(probabilities * (probabilities + 1e-12).log()).sum(1)


def _cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Each episode's own mean, [E], so that episodes do not affect each other."""
    return -logits.mT.log_softmax(1)[:, labels, torch.arange(len(labels))].mean(-1)


def _descend(
    prototypes: Tensor, objective: Callable[[Tensor], Tensor], steps: int, learning_rate: float
) -> Tensor:
    with torch.enable_grad():
        prototypes = prototypes.detach().clone().requires_grad_()
        optimizer = torch.optim.Adam([prototypes], learning_rate, fused=True)
        for _ in range(steps):
            (prototypes.grad,) = torch.autograd.grad(objective(prototypes).sum(), prototypes)
            optimizer.step()
    return prototypes.detach()
