"""Whether one model may replace another."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from fsl.classifier import Classifier
from fsl.data.manifest import Entry
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.errors import InputError
from fsl.evaluation.accuracy import draw_episodes, predict
from fsl.heads.trained import MethodHead
from fsl.progress import track
from fsl.settings import EvaluateSettings

CLEAR_LEAD = 10.0  # Points above chance that a first model needs.
EPISODES = EvaluateSettings(episodes=500)

Recalls = dict[str, float]


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str


def recalls(model: Classifier, photos: list[Entry], *, refit: bool) -> Recalls:
    """Per cent for each class. With `refit`, over episodes that depend on the photos alone."""
    pictures = process((Picture(Path(photo.path)) for photo in photos), Encode(model.encoder))
    records = [picture.record for picture in track(pictures, "Validating", len(photos))]
    if not all(records):
        raise InputError("A validation photo changed after the split. Run again.")
    tokens = np.stack([record["tokens"] for record in records])
    labels = np.array([photo.label for photo in photos])
    if refit:
        labels, right = _on_episodes(model, tokens, labels)
    else:
        right = np.array(model.classes)[model.probabilities(tokens).argmax(1)] == labels
    return {str(name): 100 * float(right[labels == name].mean()) for name in np.unique(labels)}


def against_chance(challenger: Recalls, photos: list[Entry], ways: int) -> Verdict:
    sizes = Counter(photo.label for photo in photos).values()
    chance, score = 100 / ways, fmean(challenger.values())
    error = math.sqrt(chance * (100 - chance) * sum(1 / size for size in sizes)) / len(sizes)
    needed = chance + max(CLEAR_LEAD, 1.96 * error)
    figures = f"mean recall {score:.1f}; beating chance clearly takes {needed:.1f}"
    return Verdict(score >= needed, figures)


def against_champion(challenger: Recalls, champion: Recalls, margin: float) -> Verdict:
    score, standing = fmean(challenger.values()), fmean(champion.values())
    figures = f"mean recall {score:.1f} against the champion's {standing:.1f}"
    if score < standing - 1e-9:
        return Verdict(False, figures)
    worst = min(challenger, key=lambda name: challenger[name] - champion[name])
    if champion[worst] - challenger[worst] > margin + 1e-9:
        fall = f"from {champion[worst]:.1f} to {challenger[worst]:.1f}"
        return Verdict(False, f"{figures}, but recall of {worst} falls {fall}")
    return Verdict(True, figures)


@torch.no_grad()
def _on_episodes(
    model: Classifier, tokens: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's class, and whether it was found."""
    assert isinstance(model.head, MethodHead)
    method = model.head.method
    pool = torch.cat([method.embed(batch.float()) for batch in torch.tensor(tokens).split(1024)])
    drawn = draw_episodes(labels, EPISODES).values()
    right = [predict(method, pool, pool, episodes) == episodes.query_labels for episodes in drawn]
    return np.hstack([labels[episodes.query] for episodes in drawn]), np.hstack(right)
