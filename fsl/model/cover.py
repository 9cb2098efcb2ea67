"""From a head's scores for a frame's patches to the class of each of its pixels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, product
from typing import Self

import numpy as np
from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.core.vectors import sample_rows, softmax
from fsl.encoders.features import Features
from fsl.features.encode import THUMBNAIL_SIDE
from fsl.features.patches import (
    SIDE,
    box_of,
    interpolation,
    patch_colours,
    patch_vectors,
    window_of,
)
from fsl.features.stream import Result
from fsl.heads.head import Head
from fsl.heads.novelty import NoveltyScore
from fsl.sources.photo import Photo
from fsl.sources.points import is_mirrored, read_ground, size_of
from fsl.sources.sample import Sample, Window

NO_DATA = 255  # In a mask, this stands where a raster has no data.
JUDGED_PATCHES = 48  # A frame's novelty is the median of so many, which cost as much as the rest.
# Scores are upsampled with a joint bilateral filter (Kopf et al. 2007). Its widths, in patches and
# in levels of Y, Cb and Cr, were chosen on FloodNet's development frames. Without the
# colours, mIoU was over four points lower.
PLACE_WIDTH, COLOUR_WIDTHS = 0.9, np.array([15, 4, 4], np.float32)


@dataclass(frozen=True)
class Cover:
    """What covers the ground of a frame."""

    places: np.ndarray  # uint8 [h, w] among the classes, or NO_DATA. A photo's is reduced.
    window: Window  # It lies here in its picture.
    shares: list[float]  # Of the pixels that have data, for each class.
    area: float | None  # Of those pixels in square metres, where the picture has a scale.

    def mask(self) -> np.ndarray:
        """With a place for each of the frame's own pixels."""
        return resized(self.places, size_of(self.window))


@dataclass
class CoverTotals:
    """Of many frames. They count by their areas if all have one, and otherwise all alike."""

    frames: int = 0
    measured: int = 0
    shares: np.ndarray | float = 0
    areas: np.ndarray | float = 0

    def add(self, cover: Cover | None) -> None:
        if cover:
            self.frames += 1
            self.measured += cover.area is not None
            self.shares = self.shares + np.array(cover.shares)
            self.areas = self.areas + np.array(cover.shares) * (cover.area or 0)

    def by_class(self, classes: list[str]) -> list[tuple[str, float, float | None]]:
        """Each class with its share and its area, the largest first."""
        has_areas = self.measured == self.frames
        sums = np.broadcast_to(self.areas if has_areas else self.shares, len(classes))
        rows = zip(classes, (sums / (sums.sum() or 1)).tolist(), sums.tolist(), strict=True)
        figures = [(name, share, area if has_areas else None) for name, share, area in rows]
        return sorted(figures, key=lambda row: -row[1]) if self.frames else []


@dataclass(frozen=True)
class Scored:
    """A frame with the logits, [S, S, classes], of all that the encoder saw of it."""

    result: Result
    logits: np.ndarray
    confidence: float = 0
    novelty: float = 0

    @classmethod
    def of(cls, result: Result, head: Head, novelty: NoveltyScore | None = None) -> Self:
        if result.error:
            return cls(result, np.empty(0))
        vectors = patch_vectors(result.record)
        patches = Features.plain(vectors.reshape(-1, vectors.shape[2]))
        logits, some = head.logits(patches), sample_rows(len(patches), JUDGED_PATCHES)
        kept = {name: result.record[name] for name in ("box", "thumbnail")}
        return cls(
            replace(result, record=kept),
            _refined(logits.reshape(*vectors.shape[:2], -1), result),
            float(softmax(logits).max(1).mean()),
            float(np.median(novelty(patches[some], logits[some].argmax(1)))) if novelty else 0,
        )

    def cover(self, others: Iterable[Scored] = ()) -> tuple[Result, Cover | None]:
        """Blended with those of `others` that overlap it. Without a cover, the result says why."""
        if self.result.error:
            return self.result, None
        try:
            return self._cover([one for one in others if not one.result.error])
        except UnreadableError as error:
            return Result(self.result.sample, error=str(error)), None

    def _cover(self, others: list[Scored]) -> tuple[Result, Cover]:
        """A raster is read once more, for its gaps and for a thumbnail without the margin."""
        result, window = self.result, window_of(self.result)
        frame, size = result.sample, size_of(window)
        neighbours = (one for one in others if touch(frame, one.result.sample))
        places = _blend([self, *neighbours], window)
        if ground := read_ground(frame, window):
            picture, has_data = ground
            places = np.where(has_data, resized(places, size), np.uint8(NO_DATA))
            picture.thumbnail((THUMBNAIL_SIDE,) * 2)
            shown = Photo(Image.fromarray(as_shown(np.asarray(picture.convert("RGB")), frame)))
            thumbnail = np.frombuffer(shown.jpeg(THUMBNAIL_SIDE), np.uint8)
            result = replace(result, record={"thumbnail": thumbnail})
        counts = np.array(Image.fromarray(places).histogram()[: self.logits.shape[2]])
        area = _area(frame) * counts.sum() / places.size if frame.corners else None
        return result, Cover(places, window, (counts / max(int(counts.sum()), 1)).tolist(), area)


def covers(scored: Iterable[Scored]) -> Iterator[tuple[Scored, Cover | None]]:
    """Frames come in their files' order, so three rows of a raster's tiles are held at a time."""
    above: list[Scored] = []
    row: list[Scored] = []
    for below in chain((list(same) for _, same in groupby(scored, _row)), [[]]):
        for one in row:
            result, cover = one.cover([*above, *row, *below])
            yield replace(one, result=result), cover
        above, row = row, below


def touch(frame: Sample, other: Sample) -> bool:
    """Whether they are two tiles of one picture that share an edge or a corner."""
    ours, theirs = frame.window, other.window
    if not ours or not theirs or ours == theirs or frame.path != other.path:
        return False
    return all(ours[k] <= theirs[k + 2] and theirs[k] <= ours[k + 2] for k in (0, 1))


def as_shown(pixels: np.ndarray, frame: Sample) -> np.ndarray:
    """From the order of rows in its file to that in its picture on a page."""
    return pixels[::-1] if is_mirrored(frame) else pixels


def resized(places: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return np.array(Image.fromarray(places).resize(size, Image.Resampling.NEAREST))


def reduced(size: tuple[int, int]) -> tuple[int, int]:
    """The size at which a frame's classes are decided. Its patches are far coarser."""
    width, height = (max(1, round(side * min(1, SIDE / max(size)))) for side in size)
    return width, height


def _refined(logits: np.ndarray, frame: Result) -> np.ndarray:
    """Each pixel of the guide takes most from the nearby patches that have its colour."""
    guide, grid = frame.record["guide"] / COLOUR_WIDTHS, len(logits)
    pixels = guide.reshape(grid, cell := len(guide) // grid, grid, cell, 3).swapaxes(1, 2)
    padded = np.pad(
        np.dstack([patch_colours(frame.record) / COLOUR_WIDTHS, logits]),
        [(1, 1), (1, 1), (0, 0)],
        "edge",
    )
    steps = np.array(list(product(range(3), repeat=2)))
    around = np.stack([padded[y : y + grid, x : x + grid] for y, x in steps], 2)  # [G, G, 9, C]
    within = (np.array(list(product(range(cell), repeat=2))) + 0.5) / cell + 0.5
    distances = np.square((within[:, None] - steps) / PLACE_WIDTH).sum(2, dtype=np.float32)
    colours = around[..., :3]
    likeness = pixels.reshape(grid, grid, -1, 3) @ colours.swapaxes(2, 3)
    likeness -= 0.5 * (np.square(colours).sum(3)[:, :, None] + distances)
    fine = (softmax(likeness) @ around[..., 3:]).reshape(grid, grid, cell, cell, -1)
    return fine.swapaxes(1, 2).reshape(len(guide), len(guide), -1).astype(np.float16)


def _blend(frames: Sequence[Scored], window: Window) -> np.ndarray:
    """Each frame's weight falls to nothing at the edge of what was seen of it, so no seam shows."""
    size = reduced(size_of(window))
    centres = [np.linspace(window[k], window[k + 2], 2 * size[k] + 1)[1::2] for k in (0, 1)]
    total = np.zeros((frames[0].logits.shape[2], *size[::-1]), np.float32)
    for one in frames:
        box, logits = box_of(one.result), one.logits.astype(np.float32).transpose(2, 0, 1)
        (xs, across), (ys, down) = (
            _feathered(centres[k], box[k], box[k + 2], logits.shape[1]) for k in (0, 1)
        )
        total[:, ys, xs] += down @ np.ascontiguousarray(logits) @ across.T
    return total.argmax(0).astype(np.uint8)


def _feathered(places: np.ndarray, start: int, stop: int, cells: int) -> tuple[slice, np.ndarray]:
    """Which of these sorted places are within a span, and their weights on its cells."""
    inside = slice(*np.searchsorted(places, [start, stop]))
    depth = np.minimum(places[inside] - start, stop - places[inside]).astype(np.float32)
    return inside, depth[:, None] * interpolation(places[inside], start, stop, cells)


def _area(frame: Sample) -> float:
    import shapely

    from fsl.sources.georeference import ELLIPSOID

    return abs(ELLIPSOID.geometry_area_perimeter(shapely.from_wkt(frame.corners))[0])


def _row(one: Scored) -> object:
    frame = one.result.sample
    return frame.path, frame.time, frame.window and frame.window[1]
