"""From a trained network to a model that sorts photos."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from fsl.classifier import Classifier
from fsl.data.part import Part
from fsl.encoding.encoder import Encoder
from fsl.evaluation.calibration import fit_sharpness
from fsl.examples import Examples
from fsl.heads.novelty import Novelty
from fsl.heads.space import describe
from fsl.heads.trained import MethodHead
from fsl.methods.base import State
from fsl.models.network import Network

NOVEL_SHOTS = 5
BASE_CLASS_PHOTOS = 100


@dataclass(frozen=True)
class Fitted:
    """A network's method, fitted to some of a part's photos."""

    network: Network
    classes: np.ndarray
    state: State

    @classmethod
    @torch.no_grad()
    def to(cls, network: Network, part: Part, rows: np.ndarray) -> Self:
        classes, labels = np.unique(part.labels[rows], return_inverse=True)
        support = network.eval().embed(part, rows, support=True)[None]
        state = network.method.fit(support, torch.from_numpy(labels).to(network.device))
        return cls(network, classes, state)

    @classmethod
    def within(cls, model: Classifier) -> Self:
        """What `build_model` made a model of."""
        assert isinstance(model.head, MethodHead)
        backbone = None if model.encoder.settings.frozen else model.encoder.backbone()
        network = Network(deepcopy(model.head.method), backbone).eval()
        state = {name: tensor.to(network.device) for name, tensor in model.head.state.items()}
        return cls(network, np.array(model.classes), state)

    @torch.no_grad()
    def logits(self, part: Part, rows: np.ndarray) -> np.ndarray:
        batches = np.array_split(rows, 1 + len(rows) // 64)
        queries = (self.network.embed(part, batch)[None] for batch in batches)
        scores = [self.network.method.score(self.state, batch)[0] for batch in queries]
        return torch.cat(scores).cpu().numpy()


def few_and_rest(labels: np.ndarray, few: int, spare: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The first `few` rows of each class, leaving it at least `spare`, and the other rows."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    first = np.concatenate([rows[: min(few, len(rows) - spare)] for rows in classes])
    return first, np.setdiff1d(np.arange(len(labels)), first)


def build_model(
    network: Network, encoder: Encoder, training: Part, validation: Part, digests: list[str]
) -> Classifier:
    """Fit to the training photos, and calibrate on the validation photos."""
    seen = set(validation.labels.tolist()) <= set(training.labels.tolist())
    rows, _ = few_and_rest(training.labels, len(training) if seen else BASE_CLASS_PHOTOS, spare=0)
    fitted = Fitted.to(network, training, rows)
    probe, queries = fitted, validation.spread(5000)
    if not seen:
        support, rest = few_and_rest(validation.labels, NOVEL_SHOTS)
        probe, queries = Fitted.to(network, validation, support), rest[:: 1 + len(rest) // 5000]
    logits = probe.logits(validation, queries).astype(np.float64)
    truth = np.searchsorted(probe.classes, validation.labels[queries])
    sharpness = fit_sharpness(logits, truth, 2 / max(logits.std(1).mean(), 1e-6), doubt=0.7)
    batches = np.array_split(rows, 1 + len(rows) // 1024)
    vectors = np.vstack([describe(network.tokens(training, b).cpu().numpy()) for b in batches])
    examples = Examples(vectors, np.array(training.labels[rows]), np.array(digests)[rows])
    classes, labels = examples.numbered()
    head = MethodHead(network.method, fitted.state, sharpness)
    novelty = Novelty.fit(vectors, labels, None)
    return Classifier(encoder, classes, head, novelty, examples, frozenset(digests))
