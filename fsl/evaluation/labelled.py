"""Scoring a fitted model on labelled photos."""

from itertools import tee
from typing import Any

import numpy as np

from fsl.core.errors import InputError
from fsl.evaluation.confusion import confusion, summarise
from fsl.features.encode import Encode
from fsl.features.stream import process_labelled
from fsl.heads.calibration import calibration_error
from fsl.heads.checks import Moments
from fsl.labels.labelled import Labelled, read_labelled
from fsl.labels.spelling import respelled
from fsl.model.classifier import Classifier
from fsl.model.options import check_layers
from fsl.sources.cut import Cut
from fsl.sources.source import Sampling


def evaluate(
    model: Classifier, labelled: Labelled, sampling: Sampling | None = None
) -> dict[str, Any]:
    """Figures in per cent for the model's own answers, even where it was given a label."""
    model.check_sorts("scored on labels")
    given = respelled(read_labelled(labelled), model.classes)
    if unknown := sorted({one.label for one in given} - set(model.classes)):
        raise InputError(
            f"The model has no class {unknown[0]!r}; its classes are {', '.join(model.classes)}. "
            "Rename the label, or add the class with `fsl fit --from`."
        )
    sampling, cut = sampling or Sampling(), Cut.of(one.sample for one in given)
    check_layers(model.encoder.settings, sampling, cut)
    sampling = model.cut.repeated(sampling)
    job, screen = Encode(model.encoder), model.screen()
    first, second = tee(process_labelled(given, job, "Scoring photos", sampling, screen))
    scored, unreadable, seen, call = [], 0, 0, Moments()
    rows = model.score((result for _, result in second), call)
    for (one, result), row in zip(first, rows, strict=True):
        if row.label:
            scored.append((one.label, row.label, row.confidence))
            seen += model.has_learned_from(result)
        else:
            unreadable += 1
    if not scored:
        raise InputError(
            f"None of the photos can be read, such as {row.sample.describe()}: {row.note}."
        )
    truth, predicted, confidence = map(np.array, zip(*scored, strict=True))
    return summarise(truth, predicted) | {
        "calibration_error": round(calibration_error(confidence, truth == predicted), 4),
        "confusion": confusion(truth, predicted),
        "unreadable": unreadable,
        "seen_in_training": seen,
        "cautions": model.cautions(call),
    }
