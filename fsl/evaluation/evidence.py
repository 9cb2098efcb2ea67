"""Models' answers for the photos that neither trained nor chose them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fsl.core.errors import InputError
from fsl.core.progress import track
from fsl.encoders.features import Features
from fsl.evaluation.comparison import Verdict, with_photos_needed
from fsl.evaluation.paired import Paired
from fsl.features.encode import Encode
from fsl.features.stream import Result, Screen, process
from fsl.labels.label import LabelledSample
from fsl.labels.origins import FORMER_ID, GROUP, ORIGIN, SUGGESTED
from fsl.model.classifier import Classifier
from fsl.settings import EvaluateSettings
from fsl.sources.source import Picture

PHOTOS_PER_CLASS = 500  # At this many, a class's recall is known to about two points.
EPISODES = EvaluateSettings(episodes=500)


@dataclass(frozen=True)
class Contender:
    """`held_out` has, by id, the answers of cross-validation for photos that the model learned."""

    model: Classifier
    held_out: Mapping[str, str] = field(default_factory=dict)

    def usable(self, photos: list[LabelledSample]) -> list[LabelledSample]:
        """Those with a held-out answer, or in a group of which the model learned nothing."""
        known = self.model.trained_on
        spent = {group_of(one) for one in photos if known & {*one.sample.keys, one.note(FORMER_ID)}}
        return [o for o in photos if o.sample.id in self.held_out or group_of(o) not in spent]

    def answers(self, photos: list[LabelledSample]) -> np.ndarray:
        """It is empty for a copy of a learned photo, and for one that the model cannot take."""
        new = [one for one in photos if one.sample.id not in self.held_out]
        results = _encode(self.model, new, self.model.screen())
        given = {
            one.sample.id: row.label
            if row.label and not self.model.has_learned_from(result)
            else ""
            for one, result, row in zip(new, results, self.model.score(results), strict=True)
        }
        given |= self.held_out
        return np.array([given[one.sample.id] for one in photos], str)


@dataclass(frozen=True)
class Evidence:
    truth: np.ndarray  # [N]
    answers: np.ndarray  # [2, N]; without a champion, both are the challenger's
    groups: np.ndarray  # [N]
    suggested: np.ndarray  # [N]; a review chose these photos for being hard
    repeats: float = 1

    @classmethod
    def gather(cls, contenders: list[Contender], photos: list[LabelledSample], novel: bool) -> Self:
        """For novel classes, each model is refitted on the same episodes."""
        usable = set.intersection(*(set(one.usable(photos)) for one in contenders))
        photos = _capped([one for one in photos if one in usable])
        truth = np.array([one.label for one in photos], str)
        groups = np.array([group_of(one) for one in photos], str)
        suggested = np.array([one.note(ORIGIN) == SUGGESTED for one in photos], bool)
        if novel and photos:
            found = [_on_episodes(one.model, photos, truth) for one in contenders]
            rows, answers = found[0][0], np.array([found[0][1], found[-1][1]])
            return cls(truth[rows], answers, groups[rows], suggested[rows], len(rows) / len(truth))
        answers = np.array([one.answers(photos) for one in contenders])[[0, -1]]
        return cls(truth, answers, groups, suggested)[(answers != "").all(0)]

    def __getitem__(self, rows: np.ndarray) -> Self:
        arrays = self.truth[rows], self.answers[:, rows], self.groups[rows], self.suggested[rows]
        return type(self)(*arrays, self.repeats)

    def paired(self) -> Paired:
        return Paired.of(self.truth, self.answers, self.groups, self.repeats)

    def weighed(self, weigh: Callable[[Paired], Verdict]) -> tuple[Verdict, Paired]:
        """Suggested photos are used only where the others lack a class, or settle nothing."""
        fair, suggested = self[~self.suggested], round(self.suggested.sum() / self.repeats)
        if suggested and set(fair.truth) == set(self.truth):
            verdict = weigh(scores := fair.paired())
            if verdict.outcome != "held":
                return verdict, scores
        verdict = with_photos_needed(weigh, scores := self.paired())
        remark = f"; {suggested:,} of the photos were suggested by a review, as hard ones"
        return replace(verdict, reason=verdict.reason + remark * bool(suggested)), scores


def group_of(photo: LabelledSample) -> str:
    return photo.note(GROUP) or photo.sample.group


def _capped(photos: list[LabelledSample]) -> list[LabelledSample]:
    """Every class is thinned alike, since F1 depends on their shares."""
    smallest = min(Counter(one.label for one in photos).values(), default=0)
    return photos[:: max(1, smallest // PHOTOS_PER_CLASS)]


def _encode(
    model: Classifier, photos: list[LabelledSample], screen: Screen | None = None
) -> list[Result]:
    pictures = (Picture(one.sample) for one in track(photos, "Judging", len(photos)))
    return list(process(pictures, Encode(model.encoder), screen=screen))


def _on_episodes(
    model: Classifier, photos: list[LabelledSample], labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's row and its answer, in episodes that depend on the photos alone."""
    import torch

    from fsl.model.trained import Fitted
    from fsl.training.accuracy import draw_episodes, predict

    if not all(records := [one.record for one in _encode(model, photos)]):
        raise InputError("A test photo changed after the split. Run again.")
    features = Features.stack(records, model.encoder.blocks)
    method = Fitted.within(model).network.method.cpu().requires_grad_(False)
    inputs = torch.tensor(features.vectors if method.takes_vectors else features.tokens)
    pool = torch.cat([method.embed(batch.float()) for batch in inputs.split(1024)])
    rows, answers = [np.empty(0, int)], [labels[:0]]
    for episodes in draw_episodes(labels, EPISODES).values():
        classes = episodes.classes(labels)
        rows.append(episodes.query.ravel())
        answers.append(
            np.take_along_axis(classes, predict(method, pool, pool, episodes), 1).ravel()
        )
    return np.concatenate(rows), np.concatenate(answers)
