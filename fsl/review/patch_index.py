"""A cover survey's frames, and the points in them that may be suggested."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fsl.core.errors import UnreadableError
from fsl.encoders.features import Features
from fsl.features.graph import MOST_NODES
from fsl.features.patches import (
    EncodePatches,
    box_of,
    patch_vectors,
    point_features,
    process_frames,
    process_points,
    window_of,
)
from fsl.features.stream import Result
from fsl.review.index import Encoded, SurveyIndex
from fsl.sources.points import frame_of, holds, read_ground, whole_picture
from fsl.sources.sample import ID_PATTERN, Sample, Window
from fsl.sources.source import Picture

MOST_FROM_A_FRAME = 256  # A quarter of its patches leaves none far from a candidate.


class Frame(NamedTuple):
    sample: Sample
    window: Window  # It lies here in its picture.
    picture: Sample


class PatchIndex(SurveyIndex):
    """Its `samples` are the middles of a fair draw of patches, so memory hardly grows with frames.

    Any other point is looked up in its frame's record, which the cache has.
    """

    job_class = EncodePatches
    job: EncodePatches

    @cached_property
    def _frames(self) -> dict[str, list[Frame]]:
        """By the id of their picture."""
        return defaultdict(list)

    def process(self, pictures: Iterable[Picture]) -> Iterator[Result]:
        return process_frames(pictures, self.job)

    def frames(self, picture_id: str) -> list[Frame]:
        return self._frames.get(picture_id, [])[:]

    def frame(self, point_id: str) -> Frame | None:
        """The frame that holds a point, if it is among those encoded so far."""
        if not (match := ID_PATTERN.fullmatch(point_id)) or not match[2]:
            return None
        x, y = int(match[2]), int(match[3])
        return next((one for one in self.frames(match[1]) if holds(one.window, x, y)), None)

    def find(self, sample_id: str) -> Sample | None:
        frame = self.frame(sample_id)
        return frame.picture.at(*map(int, sample_id.split("-")[1:])) if frame else None

    def features(self, count: int) -> Features:
        return Features.plain(self._vectors.first(count))

    def look_up(self, samples: Iterable[Sample]) -> dict[str, Encoded]:
        points = [self.find(sample.id) or sample for sample in samples if sample.id]
        new = [point for point in points if point not in self._others]
        self._others |= process_points(new, self.job, self._frame_sample)
        results = (result for result in map(self._others.__getitem__, points) if not result.error)
        return {
            one.sample.id: Encoded(one.sample, point_features([one.record]), one.record["hash"])
            for one in results
        }

    def _frame_sample(self, point: Sample) -> Sample:
        return frame.sample if (frame := self.frame(point.id)) else frame_of(point)

    def _take(self, result: Result) -> None:
        frame = Frame(result.sample, window_of(result), whole_picture(result.sample))
        if any(one.window == frame.window for one in self.frames(frame.picture.id)):
            return  # It is a copy.
        self._frames[frame.picture.id].append(frame)
        record, box = result.record, np.reshape(box_of(result), (2, 2))
        grid = len(record["spread"])
        cells = np.argwhere(np.ones((grid, grid)))
        middles = (box[0] + (cells[:, ::-1] + 0.5) / grid * (box[1] - box[0])).astype(int)
        inside = ((frame.window[:2] <= middles) & (middles < frame.window[2:])).all(1)
        with suppress(UnreadableError):  # Its row will say why.
            if ground := read_ground(frame.sample, frame.window):
                xs, ys = (middles[inside] - frame.window[:2]).T
                inside[inside] = ground[1][ys, xs]
        # A clip's frames cannot be counted beforehand, so later ones give fewer.
        quota = np.clip(MOST_NODES // max(self._expected, len(self.scanned)), 1, MOST_FROM_A_FRAME)
        rng = np.random.default_rng(int(result.sample.id[1:], 16))
        vectors = patch_vectors(record)
        for row in rng.permutation(np.flatnonzero(inside))[:quota]:
            if (point := frame.picture.at(*middles[row].tolist())).id not in self.rows:
                self._add(point, {"vector": vectors[tuple(cells[row])], "hash": record["hash"]})
