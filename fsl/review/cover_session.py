"""A review of cover. What the page calls a photo is a point, which is shown in its frame."""

from collections import Counter
from typing import Any

import numpy as np

from fsl.core.errors import InputError
from fsl.core.vectors import softmax
from fsl.labels.record import Record
from fsl.reports.colours import cover_colours
from fsl.reports.page_data import overlay_png
from fsl.reports.pages import data_url
from fsl.review.cover_survey import CoverSurvey
from fsl.review.patch_index import Frame
from fsl.review.session import Session
from fsl.sources.points import is_mirrored
from fsl.sources.sample import Sample


class CoverSession(Session):
    survey: CoverSurvey

    def state(self) -> dict[str, Any]:
        state = super().state()
        colours = list(cover_colours([one["name"] for one in state["classes"]]).items())
        return state | {"cover": True, "colours": colours, "placed": 0, "offer_checks": False}

    def describe(self, sample: Sample) -> dict[str, Any]:
        """A frame's `window` has its top and bottom swapped where it is shown mirrored."""
        if not (frame := self.survey.index.frame(sample.id)):
            return super().describe(sample)
        left, top, right, bottom = frame.window
        window = (left, bottom, right, top) if is_mirrored(frame.sample) else frame.window
        return super().describe(sample) | {
            "name": frame.sample.name,
            "frame": frame.sample.id,
            "window": window,
        }

    def overlay(self, point: Sample) -> dict[str, Any]:
        """Its frame's cover by the labels as they are now, and the labels in that frame."""
        frame, (classes, head) = self._frame(point), self.survey.head()
        cover = head and self.survey.cover(frame, head)
        return {
            "classes": classes,
            "shares": cover and cover.shares,
            "mask": cover and data_url(overlay_png(cover, frame.sample), "png"),
            "labels": {
                key: one.label
                for key, one in self.survey.record.labels.items()
                if self.survey.index.frame(key) == frame
            },
        }

    def pictured(self, sample: Sample) -> Sample:
        return self._frame(sample).sample

    def _frame(self, point: Sample) -> Frame:
        if not (frame := self.survey.index.frame(point.id)):
            raise InputError(f"{point.describe()} is not in this survey.")
        return frame

    def _guess(self, sample: Sample) -> tuple[str, float] | tuple[None, None]:
        index, (classes, head) = self.survey.index, self.survey.head()
        if sample.id in index.rows:
            features = index.features(index.rows[sample.id] + 1)[-1:]
        elif found := index.look_up([sample]):
            features = found[sample.id].features
        else:
            return None, None
        if not head:
            return None, None
        (probabilities,) = softmax(head.logits(features))
        return classes[probabilities.argmax()], float(probabilities.max())

    def _members(self, record: Record, name: str) -> list[Sample]:
        """A point in each frame that seems to hold the class, those with most of it first."""
        points = super()._members(record, name)
        frames = [self._frame(point).sample.id for point in points]
        surest = dict(zip(frames, points, strict=True))
        return [surest[frame] for frame, _ in Counter(frames).most_common()]

    def _counts(self, record: Record) -> tuple[list[int], list[int]]:
        """The model's figure is the class's share of the survey, in per cent."""
        found = (one.label for key, one in record.labels.items() if self.survey.index.find(key))
        labelled, guessed = Counter(found), np.array(super()._counts(record)[1])
        shares = (100 * guessed / max(int(guessed.sum()), 1)).round().astype(int)
        return [labelled[name] for name in record.classes], shares.tolist()
