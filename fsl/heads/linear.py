"""The head of `fsl fit`: a linear classifier that can also learn from an unlabelled survey."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fsl.evaluation.calibration import fit_sharpness
from fsl.heads.logistic import apply, regress, softmax
from fsl.heads.space import Landscape, Space, describe

ROUNDS = 4
TRUSTED_SHARE = 0.6  # Of each predicted class, the surest photos that teach the next round.
PENALTY = 3e-3
FOLDS = 5
ENOUGH_HELD_OUT = 100


@dataclass(frozen=True)
class LinearHead:
    space: Space
    coefficients: np.ndarray  # [d + 1, classes], calibrated

    @classmethod
    def fit(
        cls,
        vectors: np.ndarray,
        labels: np.ndarray,
        survey: Landscape | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        """From labelled vectors, [N, D], whose labels run from 0 with none missing."""
        classes = int(labels.max()) + 1
        balance = 1 / np.bincount(labels)[labels]
        space = survey.space if survey else Space((balance @ vectors / classes).astype(np.float32))
        points = space(vectors)
        placed = survey.place(vectors) if survey else points

        def learn(rows: np.ndarray) -> np.ndarray:
            if not survey:
                return _supervised(points[rows], labels[rows], classes)
            guesses = _self_train(placed[rows], labels[rows], survey.smoothed, classes)
            # The last fit sees plain points, so that each photo can later be scored alone.
            return _with_guesses(points[rows], labels[rows], survey.points, guesses, classes)

        sharpness = 2.0 if survey else 1.5
        if calibrate and (folds := _folds(labels)):
            logits = np.vstack([apply(learn(~held), points[held]) for held in folds])
            truth = np.concatenate([labels[held] for held in folds])
            sharpness = fit_sharpness(logits, truth, sharpness, doubt=0.25)
        return cls(space, sharpness * learn(np.arange(len(labels))))

    def logits(self, tokens: np.ndarray) -> np.ndarray:
        return self.score(describe(tokens).astype(np.float64))

    def score(self, vectors: np.ndarray) -> np.ndarray:
        return apply(self.coefficients, self.space(vectors))


def _supervised(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    balance = 1 / np.bincount(labels)[labels]
    return regress(points, labels, balance, classes, 0.1 / max(len(labels), 20), steps=30)


def _self_train(
    points: np.ndarray, labels: np.ndarray, survey: np.ndarray, classes: int
) -> np.ndarray:
    """A label for each of the survey's points."""
    chances = softmax(apply(_supervised(points, labels, classes), survey))
    for _ in range(ROUNDS):
        guesses = chances.argmax(1)
        order = np.lexsort((-chances.max(1), guesses))
        sizes = np.bincount(guesses)[guesses[order]]
        trusted = order[_ranks(guesses[order]) < TRUSTED_SHARE * sizes]
        learned = _with_guesses(points, labels, survey[trusted], guesses[trusted], classes, 0.2)
        chances = softmax(apply(learned, survey))
    return chances.argmax(1)


def _with_guesses(
    points: np.ndarray,
    labels: np.ndarray,
    guessed_points: np.ndarray,
    guesses: np.ndarray,
    classes: int,
    labels_weight: float = 0.5,
) -> np.ndarray:
    """A guessed class weighs as the root of its size: between equal classes and equal photos."""
    known, guessed = (np.bincount(some)[some] ** -0.5 for some in (labels, guesses))
    return regress(
        np.vstack([points, guessed_points]),
        np.append(labels, guesses),
        np.append(labels_weight * known / known.sum(), guessed / guessed.sum()),
        classes,
        PENALTY * min(1, 16 / classes),
        steps=15,
    )


def _folds(labels: np.ndarray) -> list[np.ndarray]:
    """Masks of photos to hold out in turn. Every class keeps at least one."""
    order = np.argsort(labels, kind="stable")
    fold = np.empty(len(labels), int)
    fold[order] = np.arange(len(labels)) % FOLDS
    fold[np.bincount(labels)[labels] == 1] = -1
    needed = np.ceil(ENOUGH_HELD_OUT * FOLDS / len(labels))
    return [fold == number for number in np.unique(fold) if 0 <= number < needed]


def _ranks(ordered: np.ndarray) -> np.ndarray:
    """Each value's place among its equals."""
    return np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
