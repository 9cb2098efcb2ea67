"""Choosing between a method and the linear head, and fitting the winner to all it may learn."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from fsl.core.errors import InputError
from fsl.core.progress import track
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.evaluation.comparison import CONFIDENCE
from fsl.evaluation.evidence import group_of
from fsl.evaluation.paired import Paired
from fsl.features.graph import SurveyGraph
from fsl.heads import HEADS, default_head
from fsl.heads.choice import head_class, head_name, title_of
from fsl.heads.head import Head
from fsl.labels.label import LabelledSample
from fsl.model.classifier import Classifier
from fsl.model.examples import Examples
from fsl.model.fitting import assemble
from fsl.settings import MethodSettings

FOLDS = 10  # Each fold's model then has nine tenths of the labels, and is nearly the final one.

Fit = Callable[[Features, np.ndarray], Head]


@dataclass(frozen=True)
class Selection:
    model: Classifier
    scores: dict[str, float]  # These are the candidates' macro F1 on validation, by title.
    held_out: dict[str, str] = field(default_factory=dict)  # Cross-validated answers, by id.


def select_on_validation(
    trained: Classifier,
    training: list[LabelledSample],
    validation: list[LabelledSample],
    survey: SurveyGraph | None,
    beside_linear: bool,
) -> Selection:
    """`trained` has learned from the training photos. The winner learns the others as well."""
    encoder, name = trained.encoder, head_name(trained.head)
    examples = Examples.encode([*training, *validation], encoder)
    classes, labels = examples.numbered()
    groups = _groups(examples, validation)
    held, heads = groups != "", {name: trained.head}
    for other in set(_candidates(name, encoder, beside_linear)) & set(HEADS):
        heads[other] = HEADS[other].fit(examples.features[~held], labels[~held], survey)
    answers = [
        np.array(classes)[h.logits(examples.features[held]).argmax(1)] for h in heads.values()
    ]
    scores = Paired.of(examples.labels[held], np.array([answers[0], answers[-1]]), groups[held])
    if not _method_wins(scores, clearly=survey is not None):
        name = list(heads)[-1]
    if name in HEADS:
        head = HEADS[name].fit(examples.features, labels, survey)
    else:
        head = trained.head.refitted(examples.features, labels)  # type: ignore[attr-defined]
    model = Classifier.of(assemble(encoder, examples, head, survey))
    return Selection(model, _by_title(list(heads), scores))


def select_by_cross_validation(
    encoder: Encoder,
    photos: list[LabelledSample],
    spare: list[LabelledSample],
    survey: SurveyGraph | None,
    settings: MethodSettings,
    beside_linear: bool,
) -> Selection:
    """The winner learns every label. Spare photos overlap several groups, so no fold has them."""
    examples = Examples.encode([*photos, *spare], encoder)
    groups, names = _groups(examples, photos), _candidates(settings.name, encoder, beside_linear)
    fits = [_fit(name, settings, survey) for name in names]
    folds = grouped_folds(examples.labels, groups)
    answers = np.array([cross_validate(fit, examples, folds) for fit in fits])[[0, -1]]
    answered = answers[0] != ""
    if len(set(examples.labels[answered])) < 2:
        raise InputError(
            "No model can be validated: two classes each need photos of two different places, and "
            "overlapping frames count as one. Label more, or use `fsl fit` and `fsl register`."
        )

    def scores(rows: np.ndarray) -> Paired:
        return Paired.of(examples.labels[rows], answers[:, rows], groups[rows])

    # Each fold is answered by the winner on the other folds, so that no photo has a say in its own.
    held_out = answers[1].copy()
    for fold in np.unique(folds[answered]):
        if (others := answered & (folds != fold)).any() and _method_wins(scores(others), True):
            held_out[folds == fold] = answers[0, folds == fold]
    winner = fits[0 if _method_wins(overall := scores(answered), True) else -1]
    head = winner(examples.features, examples.numbered()[1], calibrate=True)
    return Selection(
        Classifier.of(assemble(encoder, examples, head, survey)),
        _by_title(names, overall),
        dict(zip(examples.ids[answered].tolist(), held_out[answered].tolist(), strict=True)),
    )


def grouped_folds(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each photo's fold, or -1 for one without a group."""
    folds, rows = np.full(len(labels), -1), np.flatnonzero(groups != "")
    largest = int(np.unique(labels[rows], return_counts=True)[1].max(initial=0))
    if (count := min(FOLDS, len(set(groups[rows])), largest)) > 1:
        with warnings.catch_warnings(action="ignore"):  # It warns of classes smaller than `count`.
            splits = StratifiedGroupKFold(count).split(rows, labels[rows], groups[rows])
            for fold, (_, held) in enumerate(splits):
                folds[rows[held]] = fold
    return folds


def cross_validate(fit: Fit, examples: Examples, folds: np.ndarray) -> np.ndarray:
    """Each photo's class by a model of the other folds. It is empty where those lack its class."""
    answers, numbers = np.zeros_like(examples.labels), np.unique(folds[folds >= 0])
    for fold in track(numbers, "Cross-validating", len(numbers)):
        known = (folds >= 0) & (folds != fold)
        classes, labels = np.unique(examples.labels[known], return_inverse=True)
        held = (folds == fold) & np.isin(examples.labels, classes)
        if len(classes) > 1 and held.any():
            head = fit(examples.features[known], labels)
            answers[held] = classes[head.logits(examples.features[held]).argmax(1)]
    return answers


def cross_validate_model(model: Classifier) -> np.ndarray:
    """For a finished model's own examples. Where the model itself errs, its own answer stands."""
    examples, name = model.examples, head_name(model.head)
    if model.head.needs_tokens and examples.features.tokens is None:
        return np.zeros_like(examples.labels)
    survey = None
    if model.head.used_survey:
        survey = SurveyGraph.of(Features(model.novelty.survey_vectors, examples.features.blocks))
    fit = _fit(name, MethodSettings(name=name), survey)
    answers = cross_validate(fit, examples, grouped_folds(examples.labels, examples.ids))
    own = np.array(model.classes)[model.probabilities(examples.features).argmax(1)]
    return np.where(own == examples.labels, answers, own)


def _method_wins(scores: Paired, clearly: bool) -> bool:
    """With few labels, or beside a survey's thousands of photos, a narrow lead is mostly luck."""
    return bool((scores.draws > 0).mean() >= CONFIDENCE) if clearly else scores.difference >= 0


def _candidates(name: str, encoder: Encoder, beside_linear: bool) -> list[str]:
    return list(dict.fromkeys([name, *[default_head(encoder.settings)] * beside_linear]))


def _fit(name: str, settings: MethodSettings, survey: SurveyGraph | None) -> Callable[..., Head]:
    """Calibrating a method would train it again for every fold, and change none of its answers."""
    options: dict = {} if name in HEADS else {"settings": settings, "calibrate": False}
    return partial(head_class(name).fit, survey=survey, **options)


def _groups(examples: Examples, photos: list[LabelledSample]) -> np.ndarray:
    """The group of each example that is among the photos, and otherwise nothing."""
    groups = {one.sample.id: group_of(one) for one in photos}
    return np.array([groups.get(key, "") for key in examples.ids.tolist()])


def _by_title(names: list[str], scores: Paired) -> dict[str, float]:
    return dict(zip(map(title_of, names), scores.macro_f1.round(2).tolist(), strict=False))
