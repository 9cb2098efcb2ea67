"""A vector for every patch of a frame, from which cover is mapped."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
from PIL import Image

from fsl.core.errors import UnreadableError, file_errors
from fsl.core.vectors import normalize
from fsl.encoders.features import Features
from fsl.features.cache import Record
from fsl.features.encode import Encode
from fsl.features.stream import Result, process
from fsl.sources.photo import Photo
from fsl.sources.points import clip_size, frame_of, holds, is_mirrored, whole_picture
from fsl.sources.sample import Sample, Window
from fsl.sources.source import Picture, source_of

# These were chosen on the development frames: see docs/results.md.
SIDE, GRID = 448, 32  # 336 px lost a point of mIoU, and 560 x 420 px gained under one.
# A patch is joined with Gaussian means of its surroundings, by their width in patches and their
# weight. Without them, mIoU fell by three points. The widest is the frame's mean, in effect.
SURROUNDINGS = ((1, 1.0), (4, 1.0), (100, 0.5))
# These scale a patch's mean Y, Cb and Cr, and the logarithms of their deviations, by their own
# spreads over those frames. Colour then gained over a point of mIoU, and thrice its weight no more.
COLOUR_SCALES = 0.11 / np.array([44, 12, 6, 0.75, 0.6, 0.45], np.float32)
GUIDE_SIDE = 4 * GRID  # Edges are refined by the colours of a picture of this size.
MARGIN = 1 / 8  # A tile is encoded with so much of its neighbours, and blended with them there.


class EncodePatches(Encode):
    """Records hold int8 `tokens` and a colour `spread` for each patch, a `guide` and the `size`."""

    def cache_key(self) -> tuple[object, ...] | None:
        return (key := super().cache_key()) and (*key, GUIDE_SIDE)

    def prepare(self, photo: Photo) -> Record:
        record, grid = super().prepare(photo), self.encoder.settings.grid
        colours = Image.fromarray(record["pixels"]).convert("YCbCr")
        cell = self.side // grid
        patches = np.asarray(colours.resize((cell * grid,) * 2)).reshape(grid, cell, grid, cell, 3)
        return record | {
            "spread": patches.std((1, 3), dtype=np.float32),
            "guide": np.asarray(colours.resize((GUIDE_SIDE,) * 2, Image.Resampling.BOX)),
            "size": np.array(photo.size),
        }

    def finish(self, records: list[Record]) -> None:
        super().finish(records)
        for record in records:
            tokens = record["tokens"][1:].astype(np.float32)
            tokens *= 127 / np.abs(tokens).max(1, keepdims=True).clip(1e-6)
            record["tokens"] = (
                tokens.round().astype(np.int8).reshape(*record["spread"].shape[:2], -1)
            )


def process_frames(
    pictures: Iterable[Picture], job: EncodePatches, cluster: str | None = None
) -> Iterator[Result]:
    """As `process` does. Each record's `box` is the window that its patches cover."""
    frames: deque[Sample] = deque()

    def widened() -> Iterator[Picture]:
        for picture in pictures:
            frames.append(picture.sample)
            yield _with_margin(picture) if picture.sample.window and not picture.error else picture

    for result in process(widened(), job, cluster):
        frame = frames.popleft()
        try:
            with file_errors():
                framed = _framed(result, frame)
        except UnreadableError as error:
            framed = Result(frame, error=str(error))
        yield framed


def process_points(
    points: Sequence[Sample], job: EncodePatches, frame_of: Callable[[Sample], Sample] = frame_of
) -> dict[Sample, Result]:
    """Each point's result, whose record holds its `vector` and its frame's `hash`."""
    results, frames = {}, {}
    for point in points:
        try:
            frames[point] = frame_of(point)
        except UnreadableError as error:
            results[point] = Result(point, error=str(error))
    in_order = sorted(frames, key=lambda point: str(frames[point].place))
    for frame, group in groupby(in_order, frames.__getitem__):
        result = next(process_frames([Picture(frame)], job))
        vectors = None if result.error else patch_vectors(result.record)
        results |= {point: _point_result(point, result, vectors) for point in group}
    return results


def point_features(records: Iterable[Record]) -> Features:
    return Features.plain(np.stack([record["vector"] for record in records]))


def patch_vectors(record: Record) -> np.ndarray:
    """[G, G, D]: each patch's features and colour, and their means over its surroundings."""
    colours = np.dstack([patch_colours(record), np.log1p(record["spread"])])
    own = np.dstack([normalize(record["tokens"]), colours * COLOUR_SCALES])
    grid, means = len(own), []
    for width, weight in SURROUNDINGS:
        blur = _blur(grid, width)
        means.append(blur @ (weight**0.5 * blur @ own.reshape(grid, -1)).reshape(own.shape))
    return np.dstack([own, *means])


def patch_colours(record: Record) -> np.ndarray:
    """Each patch's mean colour, [G, G, 3]."""
    guide, size = Image.fromarray(record["guide"]), record["spread"].shape[:2]
    return np.asarray(guide.resize(size, Image.Resampling.BOX), np.float32)


def box_of(result: Result) -> Window:
    left, top, right, bottom = result.record["box"].tolist()
    return left, top, right, bottom


def window_of(result: Result) -> Window:
    """The part of its picture that a frame answers for, which leaves out a tile's margin."""
    return result.sample.window or box_of(result)


def interpolation(places: np.ndarray, start: int, stop: int, cells: int) -> np.ndarray:
    """Linear weights, [N, cells], at N places, of even cells that run from `start` to `stop`."""
    among = ((places - start) * cells / (stop - start) - 0.5).clip(0, cells - 1)
    return (1 - np.abs(among[:, None] - np.arange(cells))).clip(0).astype(np.float32)


def vector_at(vectors: np.ndarray, box: Window, x: int, y: int) -> np.ndarray:
    """Interpolated between the patches around a pixel."""
    across, down = (
        interpolation(np.array([place + 0.5]), box[axis], box[axis + 2], len(vectors))[0]
        for axis, place in enumerate((x, y))
    )
    return down[down > 0] @ (across[across > 0] @ vectors[down > 0][:, across > 0])


def _with_margin(picture: Picture) -> Picture:
    from fsl.sources.tiling import canvas_of

    tile = picture.sample
    assert tile.window
    try:
        with file_errors():
            size = canvas_of(tile.path).size
    except UnreadableError as error:
        return Picture(tile, error=str(error))
    start, stop = np.reshape(tile.window, (2, 2))
    margin = (MARGIN * (stop - start)).round().astype(int)
    window = *(start - margin).clip(0).tolist(), *(stop + margin).clip(0, size).tolist()
    return Picture(replace(tile, window=window, id="", checksum=""))


def _framed(result: Result, frame: Sample) -> Result:
    if result.error:
        raise UnreadableError(result.error)
    record = result.record
    size = record["size"] if frame.time is None else clip_size(frame.path)
    if is_mirrored(frame):
        record = record | {name: record[name][::-1] for name in ("tokens", "spread", "guide")}
    found = source_of(frame).locate(frame) if frame.window else result.sample
    return Result(found, record | {"box": np.array(result.sample.window or (0, 0, *size))})


def _point_result(point: Sample, frame: Result, vectors: np.ndarray | None) -> Result:
    assert point.point
    if vectors is None:
        return Result(point, error=frame.error)
    found = whole_picture(frame.sample).at(*point.point)
    if point.id not in {"", found.id}:
        return Result(point, error="another photo has taken its place")
    if not holds(window_of(frame), *point.point):
        return Result(point, error="this pixel is outside the picture")
    vector = vector_at(vectors, box_of(frame), *point.point)
    return Result(found, {"vector": vector, "hash": frame.record["hash"]})


@cache
def _blur(cells: int, width: float) -> np.ndarray:
    """A Gaussian filter as a matrix, [cells, cells]."""
    steps = np.arange(cells, dtype=np.float32)
    weights = np.exp(-0.5 * np.square((steps[:, None] - steps) / width))
    return weights / weights.sum(1, keepdims=True)
