"""A student predicts a model's answers from a small encoder's sketches, and knows when it cannot.

It is kernel ridge regression on some of a survey's photos. Its leave-one-out answers, which have a
closed form, show how sure it must be to agree with its teacher.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.core.vectors import normalize
from fsl.encoders.blocks import split_columns
from fsl.encoders.small import WIDTHS
from fsl.heads.crowds import rescale
from fsl.heads.kernels import rbf_kernel
from fsl.heads.novelty import PROTOTYPE_WEIGHT

MOST_PHOTOS = 1_500  # This bounds a model's size, and the work for each photo.
FEWEST_PHOTOS = 200  # With fewer, the student would be sure of too little to save much.
FEWEST_IN_A_CLASS = 20  # Fewer cannot show that it would find nineteen in twenty of a rare class.
MOST_PASSED = 0.6  # Beyond this share, the saving is not worth any disagreement.
# The rest were chosen on AIDER's and Harvey's development photos: see docs/results.md.
SHARPNESS, PENALTY = 0.25, 0.04
SPREAD_FLOOR = 0.1  # It is a share of the mean deviation, and keeps rare channels from ruling.
LEAST_GAP = 1.5  # Between the two largest logits. It is wide enough for a row to be `ok`.
TOLERANCE = 0.03  # This is how far the macro F1 of its answers, against its teacher's, may fall.
UNFAMILIAR_SHARE = 0.12  # So many ordinary photos of each class are passed on as unfamiliar.
NOVEL = 0.6  # A photo whose novelty is predicted to be above this is passed on.


class Answers(NamedTuple):
    logits: np.ndarray  # [N, classes]
    novelty: np.ndarray  # [N]: what the teacher's score is predicted to be
    unfamiliarity: np.ndarray  # [N]: 0 for a typical sketch, and above 1 for one unlike those seen

    @property
    def gaps(self) -> np.ndarray:
        return np.diff(np.sort(self.logits)[:, -2:])[:, 0]

    def sure(self, least_gap: float | np.ndarray) -> np.ndarray:
        return (self.gaps > least_gap) & (self.novelty < NOVEL) & (self.unfamiliarity <= 1)


@dataclass(frozen=True)
class Student:
    sketches: np.ndarray  # float16 [M, d]
    classes: np.ndarray  # [M]: the teacher's for each
    weights: (
        np.ndarray
    )  # [M + 1, classes + 1], for the logits and the novelty; the last is the bias
    scales: np.ndarray  # [classes, 2]: the typical unfamiliarity, and its threshold
    least_gap: np.ndarray
    passed: np.ndarray  # This share of its own survey would have been passed on.

    @classmethod
    def fit(cls, sketches: np.ndarray, logits: np.ndarray, novelty: np.ndarray) -> Self | None:
        """From the teacher's answers. It is None where a student would be unsafe, or of no use."""
        classes = logits.argmax(1)
        sizes = np.bincount(classes, minlength=logits.shape[1])
        if len(sketches) < FEWEST_PHOTOS or sizes.min() < FEWEST_IN_A_CLASS:
            return None
        none = np.empty(0)
        blank = cls(sketches, classes, none, none, none, none)
        targets = np.column_stack([logits - logits.mean(1, keepdims=True), novelty])
        points, embeddings, _ = blank._seen
        precision = np.linalg.inv(rbf_kernel(points, points) + PENALTY * np.eye(len(points)))
        weights = precision @ (targets - targets.mean(0))
        held_out = targets - weights / precision.diagonal()[:, None]
        predicted, distances = held_out[:, :-1].argmax(1), blank._distances(embeddings, own=True)
        quantiles = [0.5, 1 - UNFAMILIAR_SHARE]
        scales = np.array(
            [np.quantile(distances[classes == k], quantiles) for k in range(len(sizes))]
        )
        answers = Answers(
            held_out[:, :-1], held_out[:, -1], rescale(distances, scales[predicted].T)
        )
        for gap in LEAST_GAP * 1.1 ** np.arange(30):
            if (passed := 1 - (sure := answers.sure(gap)).mean()) > MOST_PASSED:
                break
            if _macro_f1(classes, np.where(sure, predicted, classes)) >= 1 - TOLERANCE:
                weights = np.vstack([weights, targets.mean(0)])
                return cls(sketches, classes, weights, scales, np.array(gap), np.array(passed))
        return None

    def __call__(self, sketches: np.ndarray) -> Answers:
        """In float64, where the rounding that depends on a batch is too small to show."""
        points, embeddings = self._place(sketches)
        outputs = rbf_kernel(points, self._seen[0]) @ self.weights[:-1] + self.weights[-1]
        scales = self.scales[outputs[:, :-1].argmax(1)]
        return Answers(
            outputs[:, :-1], outputs[:, -1], rescale(self._distances(embeddings), scales.T)
        )

    def pack(self) -> Arrays:
        """Without its sketches."""
        return {name: getattr(self, name) for name in _STORED}

    @classmethod
    def unpack(cls, arrays: Arrays, sketches: np.ndarray) -> Self:
        return cls(sketches, *(arrays[name] for name in _STORED))

    def _distances(self, embeddings: np.ndarray, *, own: bool = False) -> np.ndarray:
        """From the nearest photo seen and the nearest class, as in the teacher's unfamiliarity."""
        _, seen, prototypes = self._seen
        cosines = embeddings @ seen.T
        if own:
            np.fill_diagonal(cosines, -1)
        return -cosines.max(1) - PROTOTYPE_WEIGHT * (embeddings @ prototypes.T).max(1)

    def _place(self, sketches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Points for the kernel, and unit embeddings that are centred between the classes."""
        (looks, embeddings), (mean, scale, centre) = _parts(sketches), self._frame
        return (looks - mean) * scale, normalize(embeddings - centre)

    @cached_property
    def _frame(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Texture and content are standardised, and then weigh alike."""
        looks, embeddings = _parts(self.sketches)
        scales = []
        for deviations in split_columns(looks.std(0), WIDTHS[:2]):
            scale = 1 / (deviations + SPREAD_FLOOR * deviations.mean() + 1e-9)
            scales.append(
                scale * np.sqrt(SHARPNESS / 2 / (np.square(scale * deviations).sum() + 1e-9))
            )
        return looks.mean(0), np.concatenate(scales), self._class_means(embeddings).mean(0)

    @cached_property
    def _seen(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        points, embeddings = self._place(self.sketches)
        return points, embeddings, normalize(self._class_means(embeddings))

    def _class_means(self, vectors: np.ndarray) -> np.ndarray:
        return np.array([vectors[self.classes == one].mean(0) for one in np.unique(self.classes)])


_STORED = ("classes", "weights", "scales", "least_gap", "passed")


def _parts(sketches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    looks, embeddings = np.split(sketches.astype(np.float64), [sum(WIDTHS[:2])], axis=1)
    return np.sign(looks) * np.sqrt(np.abs(looks)), normalize(embeddings)


def _macro_f1(truth: np.ndarray, predicted: np.ndarray) -> float:
    hits, *sizes = (
        np.bincount(one, minlength=truth.max() + 1)
        for one in (truth[truth == predicted], truth, predicted)
    )
    return float((2 * hits / sum(sizes)).mean())
