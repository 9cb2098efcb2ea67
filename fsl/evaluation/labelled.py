"""Scoring a fitted model on labelled photos."""

from pathlib import Path
from typing import Any

import numpy as np

from fsl.classifier import Classifier
from fsl.data.labels import Labelled, read_labelled
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.errors import InputError
from fsl.evaluation.calibration import calibration_error
from fsl.evaluation.confusion import Confusion
from fsl.progress import track


def evaluate(model: Classifier, labelled: Labelled) -> dict[str, Any]:
    """Figures in per cent, with counts of unreadable photos and of those the model has seen."""
    examples = read_labelled(labelled)
    if unknown := sorted({example.label for example in examples} - set(model.classes)):
        raise InputError(
            f"The model has no class {unknown[0]!r}; its classes are {', '.join(model.classes)}. "
            "Rename the label, or add the class with `fsl fit --from`."
        )
    seen: list[Path] = []

    def noted(picture: Picture) -> Picture:
        if picture.digest in model.trained_on:
            seen.append(picture.path)
        return picture

    pictures = process((Picture(example.path) for example in examples), Encode(model.encoder))
    rows = track(model.judge(map(noted, pictures)), "Scoring photos", len(examples))
    scored = [
        (example.label, row.label, row.confidence)
        for example, row in zip(examples, rows, strict=True)
        if row.label
    ]
    if not scored:
        raise InputError(f"None of the photos can be read, such as {examples[0].path}.")
    truth, predicted, confidence = map(np.array, zip(*scored, strict=True))
    confusion = Confusion.of(truth, predicted)
    return confusion.summary() | {
        "calibration_error": round(calibration_error(confidence, truth == predicted), 4),
        "confusion": {"classes": confusion.classes, "counts": confusion.counts.tolist()},
        "unreadable": len(examples) - len(scored),
        "seen_in_training": len(seen),
    }
