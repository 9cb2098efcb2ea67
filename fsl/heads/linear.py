"""The head of `fsl fit`: a linear classifier that can also learn from an unlabelled survey."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fsl.evaluation.calibration import fit_sharpness
from fsl.heads.logistic import apply, regress, softmax
from fsl.heads.space import Landscape, Space, describe

ROUNDS = 4
TRUSTED_SHARE = 0.6  # Of each predicted class, the surest photos that teach the next round.
ROUND_PENALTY, FINAL_PENALTY = 2e-3, 7e-4
SMALL_CLASS_BONUS = 8.0
FOLDS = 5
ENOUGH_HELD_OUT = 100
SHARPNESS = 1.5  # The factor on logits that calibration usually finds.


@dataclass(frozen=True)
class LinearHead:
    space: Space
    coefficients: np.ndarray  # [d + 1, classes], calibrated

    @classmethod
    def fit(cls, vectors: np.ndarray, labels: np.ndarray, survey: Landscape | None = None) -> Self:
        """From labelled vectors, [N, D], whose labels run from 0 with none missing.

        A survey misleads where look-alikes do not share a class, as when a small detail decides
        it. So it is set aside if held-out labels are clearly better predicted without it.
        """
        fitter = _Fitter(vectors, labels, survey)
        sharpness = 1.0 if survey else SHARPNESS  # Self-training that nothing checks claims less.
        if folds := _folds(labels):
            truth = np.concatenate([labels[held] for held in folds])
            logits = fitter.held_out(folds)
            if survey:
                plain = _Fitter(vectors, labels, None)
                plain_logits = plain.held_out(folds)
                gains = _errors(logits, truth) - _errors(plain_logits, truth)
                if gains.mean() > gains.std() / len(gains) ** 0.5 + 1e-3:
                    fitter, logits = plain, plain_logits
            sharpness = fit_sharpness(logits, truth, SHARPNESS, doubt=0.25)
        return cls(fitter.space, sharpness * fitter.learn(np.arange(len(labels))))

    def logits(self, tokens: np.ndarray) -> np.ndarray:
        return self.score(describe(tokens).astype(np.float64))

    def score(self, vectors: np.ndarray) -> np.ndarray:
        return apply(self.coefficients, self.space(vectors))


class _Fitter:
    def __init__(self, vectors: np.ndarray, labels: np.ndarray, survey: Landscape | None) -> None:
        self.labels, self.survey, self.classes = labels, survey, int(labels.max()) + 1
        balanced_mean = (1 / np.bincount(labels)[labels] / self.classes) @ vectors
        self.space = survey.space if survey else Space(balanced_mean.astype(np.float32))
        self.points = self.space(vectors)
        self.placed = survey.place(vectors) if survey else self.points

    def learn(self, rows: np.ndarray) -> np.ndarray:
        points, labels = self.points[rows], self.labels[rows]
        if not self.survey:
            return _supervised(points, labels, self.classes)
        guesses = _self_train(self.placed[rows], labels, self.survey.smoothed, self.classes)
        # The last fit sees plain points, so that each photo can later be scored alone.
        return _with_guesses(points, labels, self.survey.points, guesses, FINAL_PENALTY)

    def held_out(self, folds: list[np.ndarray]) -> np.ndarray:
        return np.vstack([apply(self.learn(~held), self.points[held]) for held in folds])


def _errors(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each photo's Brier score."""
    return np.square(softmax(SHARPNESS * logits) - np.eye(logits.shape[1])[truth]).sum(1)


def _supervised(points: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    sizes = np.bincount(labels)
    evenness = classes**2 / (1 / sizes).sum() / len(labels)  # 1 where all classes are of a size.
    penalty = 0.1 / max(len(labels) * evenness**0.5, 20)
    coefficients = regress(points, labels, 1 / sizes[labels], classes, penalty, steps=30)
    # Equal weight is not enough: five photos span less of a class than hundreds do of another.
    coefficients[-1] += SMALL_CLASS_BONUS * (1 - evenness) / np.sqrt(sizes)
    return coefficients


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
        learned = _with_guesses(points, labels, survey[trusted], guesses[trusted], ROUND_PENALTY)
        chances = softmax(apply(learned, survey))
    return chances.argmax(1)


def _with_guesses(
    points: np.ndarray,
    labels: np.ndarray,
    guessed_points: np.ndarray,
    guesses: np.ndarray,
    penalty: float,
) -> np.ndarray:
    """A guessed class weighs as the root of its size: between equal classes and equal photos."""
    classes = int(labels.max()) + 1
    known, guessed = (np.bincount(some)[some] ** -0.5 for some in (labels, guesses))
    return regress(
        np.vstack([points, guessed_points]),
        np.append(labels, guesses),
        np.append(0.5 * known / known.sum(), guessed / guessed.sum()),
        classes,
        penalty * min(1, 16 / classes),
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
