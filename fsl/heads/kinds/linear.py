"""The head of `fsl fit`: a linear classifier that can also learn from an unlabelled survey.

`docs/methods.md` describes its steps.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.core.vectors import softmax
from fsl.encoders.features import Features
from fsl.features.graph import HOPS, MOST_NODES, SurveyGraph
from fsl.features.space import Space
from fsl.heads.block_weights import block_weights
from fsl.heads.calibration import (
    ENOUGH_HELD_OUT,
    FOLDS,
    fit_inverse_temperature,
    stratified_folds,
)
from fsl.heads.head import Head
from fsl.heads.logistic import apply, regress
from fsl.heads.pseudo_labels import fit_mixture, share_bounds

if TYPE_CHECKING:
    from torch import Tensor

__all__ = ["LinearHead"]

NODES_IN_A_FOLD = 3_000  # Cross-validation thins the survey to this many, for speed.
# The rest were chosen on development photos: see docs/results.md.
PHOTOS_PER_HOP = 20  # At 30 photos a class, four hops lost 1.6 points against one.
EQUAL_WEIGHT = 10  # So many labels a class weigh as much as the survey. 20 was worse on CIFAR.
VARIANCE_FLOOR = 0.035  # It falls above five labels a class. At 0.02, more damage was invented.
PENALTY = 0.12  # It is divided by the photos a class: CIFAR wanted 2e-3 or more, and AIDER 2e-4.
ONE_LABEL_PENALTY = 7e-4  # With nothing to hold out, this sets the confidence before its scaling.
SHARE_PRIOR = 2  # At 1, a class of several kinds often shrank to one, and 4 cost on Harvey.
ONE_LABEL_SHARE_PRIOR = 10  # At 2, calibration errors were a fifth larger. 25 cost accuracy.
SMALL_CLASS_BONUS = 4.0
STANDARD_ERRORS = 2  # With a test of one, false alarms on clear flights rose by half.
INVERSE_TEMPERATURE, PRIOR_WIDTH = 1.5, 0.25  # This is what calibration usually finds.


@dataclass(frozen=True)
class LinearHead(Head):
    space: Space
    coefficients: np.ndarray  # [d + 1, classes], calibrated
    title = "Linear head"
    learns_from_survey = True

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        """The survey is set aside if held-out labels are clearly better predicted without it.

        That happens where look-alikes do not share a class, as when a small detail decides it.
        """
        fitter = (
            _SemiSupervised(labelled, labels, survey) if survey else _Supervised(labelled, labels)
        )
        # Pseudo-labels cannot be validated, so their confidence is scaled down.
        inverse_temperature = 1.0 if survey else INVERSE_TEMPERATURE
        if calibrate and (folds := stratified_folds(labels)):
            truth, logits = np.concatenate([labels[held] for held in folds]), fitter.held_out(folds)
            if survey:
                plain = _Supervised(labelled, labels)
                plain_logits = plain.held_out(folds)
                gains = _brier_scores(logits, truth) - _brier_scores(plain_logits, truth)
                if gains.mean() > STANDARD_ERRORS * gains.std() / len(gains) ** 0.5 + 1e-3:
                    fitter, logits = plain, plain_logits
            inverse_temperature = _calibrate(logits, truth)
        coefficients = fitter.fit(np.arange(len(labels)))
        if calibrate and survey and not folds:
            inverse_temperature = _calibrate_by_bootstrap(coefficients, survey)
        return cls(fitter.space, inverse_temperature * coefficients)

    @property
    def used_survey(self) -> bool:
        return bool(self.space.projections)

    def logits(self, features: Features) -> np.ndarray:
        return apply(self.coefficients, self.space(features.vectors))

    def torch_logits(self, inputs: Tensor) -> Tensor:
        import torch

        space, tensor = self.space, inputs.new_tensor
        parts = (inputs - tensor(space.mean)).split([block.width for block in space.blocks], 1)
        points = []
        for number, (part, weight) in enumerate(zip(parts, space.weights.tolist(), strict=True)):
            projected = part @ tensor(space.projections[number]) if space.projections else part
            points.append(torch.nn.functional.normalize(projected) * weight**0.5)
        return torch.cat(points, 1) @ tensor(self.coefficients[:-1]) + tensor(self.coefficients[-1])

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        return {}, self.space.pack() | {"coefficients": self.coefficients}

    @classmethod
    def unpack(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        return cls(Space.unpack(arrays), arrays["coefficients"])


class _Supervised:
    def __init__(self, labelled: Features, labels: np.ndarray, space: Space | None = None) -> None:
        self.targets = np.eye(labels.max() + 1, dtype=np.float32)[labels]
        balanced_mean = (self.targets / self.targets.sum(0)).mean(1) @ labelled.vectors
        self.space = space or Space(labelled.blocks, balanced_mean)
        self.points = self.space(labelled.vectors)

    def fit(self, rows: np.ndarray, nodes: int = MOST_NODES) -> np.ndarray:
        """Coefficients from some of the labels, and from at most so many of a survey's nodes."""
        weights = block_weights(self.space, self.points[rows], self.targets[rows])
        scale = np.sqrt(weights / self.space.weights, dtype=np.float32).repeat(self.space.widths)
        coefficients = self._regress(rows, scale, nodes)
        coefficients[:-1] *= scale[:, None]
        return coefficients

    def held_out(self, folds: list[np.ndarray]) -> np.ndarray:
        return np.vstack([apply(self.fit(~k, NODES_IN_A_FOLD), self.points[k]) for k in folds])

    def _regress(self, rows: np.ndarray, scale: np.ndarray, nodes: int) -> np.ndarray:
        targets = self.targets[rows]
        sizes = targets.sum(0)
        evenness = _typical_size(targets) / sizes.mean()  # It is 1 where all classes are of a size.
        penalty = 0.1 / max(len(targets) * evenness**0.5, 20)
        coefficients = regress(self.points[rows] * scale, targets / sizes, penalty, steps=30)
        # Equal weight is not enough: five photos span less of a class than hundreds do of another.
        coefficients[-1] += SMALL_CLASS_BONUS * (1 - evenness) / np.sqrt(sizes)
        return coefficients


class _SemiSupervised(_Supervised):
    def __init__(self, labelled: Features, labels: np.ndarray, survey: SurveyGraph) -> None:
        super().__init__(labelled, labels, survey.space)
        classes = self.targets.shape[1]
        photos_per_class = len(survey.points) / classes
        hops = int(np.clip(photos_per_class // PHOTOS_PER_HOP, 1, HOPS))
        self.survey, self.smoothed = survey.points, survey.smooth(hops)
        self.placed = survey.place(labelled.vectors, hops)
        # The cap, which binds in small surveys of many classes, keeps logits from vanishing.
        self.penalty = min(PENALTY / photos_per_class, 0.04 / classes)
        self.share_prior = SHARE_PRIOR
        if len(labels) == classes:
            self.share_prior = ONE_LABEL_SHARE_PRIOR
            self.penalty = ONE_LABEL_PENALTY * min(1, 16 / classes)

    def _regress(self, rows: np.ndarray, scale: np.ndarray, nodes: int) -> np.ndarray:
        points, targets = self.points[rows] * scale, self.targets[rows]
        some = slice(None, None, -(-len(self.survey) // nodes))
        survey, weight = self.survey[some] * scale, _typical_size(targets) / EQUAL_WEIGHT
        pseudo_labels = fit_mixture(
            self.placed[rows] * scale,
            targets * (weight * len(survey) / len(points)),
            self.smoothed[some] * scale,
            share_bounds(points, targets, survey),
            VARIANCE_FLOOR * min(1, 5 / _typical_size(targets)),
            self.share_prior,
        )
        # The last fit sees points that are not smoothed, so that each photo can be scored alone.
        both = np.vstack([weight * _tempered(targets), _tempered(pseudo_labels)])
        return regress(np.vstack([points, survey]), both, self.penalty, steps=15)


def _calibrate(logits: np.ndarray, truth: np.ndarray) -> float:
    return fit_inverse_temperature(logits, truth, INVERSE_TEMPERATURE, PRIOR_WIDTH)


def _calibrate_by_bootstrap(coefficients: np.ndarray, survey: SurveyGraph) -> float:
    """With one label a class, none can be held out, so the head's own answers stand in for truth.

    It is fitted again from another photo of each class. Where classes are clusters, the refits
    agree with it. Where they do not agree, its answers were the luck of the labels.
    """
    found, guesses = np.unique(apply(coefficients, survey.points).argmax(1), return_inverse=True)
    if len(found) < 2:
        return 1.0
    rng, classes, logits = np.random.default_rng(0), np.arange(len(found)), []
    scored = rng.integers(len(guesses), size=(FOLDS, ENOUGH_HELD_OUT // FOLDS))
    for rows in scored:
        others = np.array([rng.choice(np.flatnonzero(guesses == one)) for one in classes])
        refit = _SemiSupervised(survey.features[others], classes, survey)
        logits.append(apply(refit.fit(classes, NODES_IN_A_FOLD), survey.points[rows]))
    return fit_inverse_temperature(np.vstack(logits), guesses[scored.ravel()], 1.0, PRIOR_WIDTH)


def _brier_scores(logits: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Without the head's class prior, which fits the survey and not the labels."""
    centred = logits - np.average(logits, 0, 1 / np.bincount(truth)[truth])
    probabilities = softmax(_calibrate(centred, truth) * centred)
    return np.square(probabilities - np.eye(logits.shape[1])[truth]).sum(1)


def _typical_size(targets: np.ndarray) -> float:
    """The harmonic mean of the classes' sizes."""
    return float(1 / (1 / targets.sum(0)).mean())


def _tempered(targets: np.ndarray) -> np.ndarray:
    """A class weighs as the root of its size, which is between equal classes and equal photos."""
    weighted = targets / np.sqrt(targets.sum(0) + 1)
    return weighted / weighted.sum()
