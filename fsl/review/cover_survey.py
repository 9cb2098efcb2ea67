"""Frames whose ground a person and a model divide into classes, from a few clicks."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import cast

import numpy as np

from fsl.core.errors import InputError, UnreadableError
from fsl.core.files import StrPath, real_path
from fsl.heads.choice import head_class
from fsl.heads.head import Head
from fsl.model.cover import NO_DATA, Cover, Scored, covers, touch
from fsl.reports.masks import writing_masks
from fsl.review.base import BaseSurvey
from fsl.review.patch_index import Frame, PatchIndex
from fsl.sources.cut import POINTS
from fsl.sources.points import picture_size
from fsl.sources.reading import identify
from fsl.sources.sample import ID_PATTERN, Sample
from fsl.sources.source import Picture, source_of

Whole = StrPath | Sample  # A photo or a raster is its path. A clip's frame is a sample, or its id.
Point = tuple[Whole, int, int]  # Then x and y, in pixels from the top left of the upright picture.


class CoverSurvey(BaseSurvey[Point]):
    """Takes labels for points, and maps what covers every frame.

    `BaseSurvey` describes the options.
    """

    labelled_as, index_class = POINTS, PatchIndex
    index: PatchIndex
    _fitted: tuple[object, list[str], Head | None] = None, [], None

    @property
    def classes(self) -> list[str]:
        """Those that have a label, in order of name. A mask holds places in this list."""
        return self.head()[0]

    def mask(self, picture: Whole) -> np.ndarray:
        """The class of each pixel, as uint8 [height, width]. It is 255 where a raster has none."""
        if not (head := self.head()[1]):
            raise InputError("A mask needs labels for two classes. Label a point of another.")
        frames = sorted(self._frames(picture), key=lambda frame: frame.window[1::-1])
        size = picture_size(frames[0].sample, frames[0].window)
        mask = np.full(size[::-1], NO_DATA, np.uint8)
        for scored, cover in covers(self._scored(frames, head)):
            if not cover:
                raise UnreadableError(f"{scored.result.sample.describe()}: {scored.result.error}")
            left, top, right, bottom = cover.window
            mask[top:bottom, left:right] = cover.mask()
        return mask

    def save_masks(self, folder: StrPath) -> None:
        """A PNG for each photo and a GeoTIFF for each raster, as `fsl predict --masks` writes."""
        model = self.classifier()
        for _ in writing_masks(self.engine.rows(model), Path(folder), self.paths, model.classes):
            pass

    def cover(self, frame: Frame, head: Head) -> Cover | None:
        """Of one frame. It is None where that can no longer be read."""
        others = self.index.frames(frame.picture.id)
        near = [one for one in others if touch(frame.sample, one.sample)]
        own, *neighbours = self._scored([frame, *near], head)
        return own.cover(neighbours)[1]

    def head(self) -> tuple[list[str], Head | None]:
        """The classes and their head, which is fitted again only when the labels have changed."""
        record = self.record
        state = record.labels, record.renamed, self.index.complete or len(self.index.scanned)
        if (fitted := self._fitted)[0] != state:
            examples = self.engine.examples()
            classes, head = list(examples.counts()), None
            if len(classes) > 1:
                head = head_class(self.engine.head).fit(examples.features, examples.numbered()[1])
            fitted = self._fitted = state, classes, head
        return fitted[1:]

    def find(self, item: Point | str) -> Sample:
        if isinstance(item, str) and ID_PATTERN.fullmatch(item):
            return self._by_id(item)
        try:
            picture, across, down = cast(Point, item)
            x, y = math.floor(across), math.floor(down)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{item!r} is no point. Give one as (path, x, y).") from error
        frames = self._frames(picture)
        if found := self.index.find(frames[0].picture.at(x, y).id):
            return found
        width, height = picture_size(frames[0].sample, frames[0].window)
        raise InputError(
            f"{frames[0].picture.describe()} shows nothing at x = {x}, y = {y}. "
            f"It is {width} pixels wide and {height} high."
        )

    def item(self, sample: Sample) -> Point:
        assert sample.point
        frame = Sample(sample.path, sample.time, id=sample.picture_id)
        return sample.path if sample.time is None else frame, *sample.point

    def _frames(self, picture: Whole) -> list[Frame]:
        if isinstance(picture, Sample) or ID_PATTERN.fullmatch(str(picture)):
            key = str(picture)
        elif source_of(whole := Sample(real_path(picture))).kind == "frame":
            raise InputError(
                f"{picture} is a clip. Name one of its frames, by its id in `samples`."
            )
        else:
            key = found.picture_id if (found := identify([whole.at(0, 0)])[0]) else ""
        if not (frames := self.index.frames(key)):
            raise InputError(f"{picture} is not among this survey's readable photos and rasters.")
        return frames

    def _scored(self, frames: Sequence[Frame], head: Head) -> Iterator[Scored]:
        results = self.index.process(Picture(frame.sample) for frame in frames)
        return (Scored.of(result, head) for result in results)
