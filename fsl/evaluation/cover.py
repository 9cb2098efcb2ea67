"""Scoring a cover model against masks."""

from pathlib import Path
from typing import Any

import numpy as np

from fsl.core.errors import InputError
from fsl.heads.checks import Moments
from fsl.labels.mask_files import pair_masks, read_mask, read_values
from fsl.model.classifier import Classifier
from fsl.model.cover import NO_DATA
from fsl.sources.listing import Photos, list_files
from fsl.sources.points import picture_size, whole_picture
from fsl.sources.source import Sampling


def evaluate_cover(
    model: Classifier,
    photos: Photos,
    masks: Path,
    values: str | None = None,
    sampling: Sampling | None = None,
) -> dict[str, Any]:
    """Figures in per cent. `values` is as "1=water,2=road"; other values are left out."""
    places, paths = read_values(masks, values, model.classes), list_files(photos)
    pairs, call = pair_masks(paths, masks), Moments()
    clicked = {key.partition("-")[0] for key in model.trained_on}
    matrices, pixels, unreadable, seen = [], 0, 0, 0
    for row in model.stream(list(pairs), sampling, call=call):
        if not (cover := row.cover) or row.sample.time is not None:
            unreadable += 1
            continue
        size = picture_size(row.sample, cover.window)
        truth = read_mask(pairs[row.sample.path], size, cover.window, places, NO_DATA)
        matrices.append(confusion(truth, cover.mask(), len(model.classes)))
        pixels += truth.size
        seen += whole_picture(row.sample).id in clicked
    if not (scored := int(np.sum(matrices))):
        raise InputError(f"No pixel could be scored. Check the values in the masks of {masks}.")
    return summarise(np.array(matrices), model.classes) | {
        "left_out": round(100 * (1 - scored / pixels), 2),
        "unreadable": unreadable,
        "seen_in_training": seen,
        "cautions": model.cautions(call),
    }


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Pixels, with a row for each true class. Those with NO_DATA on either side are left out."""
    pairs = truth.astype(np.uint16) << 8 | predicted
    return (
        np.bincount(pairs.ravel(), minlength=1 << 16).reshape(256, 256)[:classes, :classes].copy()
    )


def summarise(matrices: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """From each frame's confusion matrix, [N, K, K], over the classes that truly occur."""
    total = matrices.sum(0)
    hits, truth, predicted = total.diagonal(), total.sum(1), total.sum(0)
    iou = hits / np.maximum(truth + predicted - hits, 1)
    frames = matrices[matrices.any((1, 2))]
    errors = np.abs(frames.sum(1) - frames.sum(2)) / frames.sum((1, 2))[:, None]
    figures = {"iou": iou, "share": truth / truth.sum(), "share_error": errors.mean(0)}
    figures["predicted_share"] = predicted / truth.sum()
    return {
        "frames": len(frames),
        "miou": round(100 * float(iou[truth > 0].mean()), 2),
        "accuracy": round(100 * float(hits.sum() / truth.sum()), 2),
        "classes": {
            name: {key: round(100 * float(values[place]), 2) for key, values in figures.items()}
            for place, name in enumerate(classes)
            if truth[place]
        },
        "confusion": {"classes": classes, "counts": total.tolist()},
    }
