"""Points in pictures, and the frames that hold them.

A frame is what the encoder sees at once: a photo, a frame of a clip, or a tile. A point is given in
the pixels of the whole picture, so it means the same however that is tiled.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from fsl.core.errors import file_errors
from fsl.core.files import per_version
from fsl.sources.content import file_checksum
from fsl.sources.photo import content_digest, is_tiff, read_file, tiff_identity
from fsl.sources.sample import Sample, Window
from fsl.sources.source import Sampling, source_for


def picture_digest(sample: Sample) -> str:
    """The digest on which the ids of a picture's points rest."""
    with file_errors():
        if sample.time is not None:
            return file_checksum(sample.path)
        return tiff_identity(sample.path)[0] if is_tiff(sample.path) else _digest(sample.path)


def whole_picture(frame: Sample) -> Sample:
    """The picture of which a frame that has been read is all or a part. `at` gives its points."""
    whole = Sample(frame.path, frame.time, id=frame.id, tile=frame.tile)
    return whole.identified(picture_digest(frame)) if frame.window or is_tiff(frame.path) else whole


def frame_of(point: Sample) -> Sample:
    """The frame that holds a point, where the point was last seen."""
    sampling = Sampling(tile=point.tile)
    if point.point and source_for(point.path, sampling).kind == "tile":
        from fsl.sources.tiling import tile_at

        with file_errors():
            return tile_at(point.path, *point.point, sampling)
    return replace(point, id="", point=None)


def picture_size(frame: Sample, window: Window) -> tuple[int, int]:
    """Of the whole picture, given where in it a frame lies."""
    if not frame.window:
        return window[2:]
    from fsl.sources.tiling import canvas_of

    return canvas_of(frame.path).size


def read_ground(frame: Sample, window: Window) -> tuple[Image.Image, np.ndarray] | None:
    """A tile's or a raster's pixels as its file has them, and which of them have data."""
    if not frame.window and not frame.corners:
        return None
    from fsl.sources.mosaic import has_data
    from fsl.sources.tiling import canvas_of

    with file_errors():
        picture = canvas_of(frame.path).read(window, size_of(window))
    return picture, has_data(picture)


def size_of(window: Window) -> tuple[int, int]:
    return window[2] - window[0], window[3] - window[1]


def holds(window: Window, x: int, y: int) -> bool:
    return window[0] <= x < window[2] and window[1] <= y < window[3]


def is_mirrored(frame: Sample) -> bool:
    """Whether it is a tile that is shown with its rows reversed, as the ground looks from above."""
    if not frame.window:
        return False
    from fsl.sources.georeference import georeference_of

    return bool((raster := georeference_of(frame.path)) and raster.is_mirrored)


@per_version(256)
def clip_size(path: Path) -> tuple[int, int]:
    """The upright width and height of its frames."""
    from fsl.sources.clip import frame_at

    frame = frame_at(path, 0)
    return (frame.height, frame.width) if frame.rotation % 180 else (frame.width, frame.height)


@per_version(16)
def _digest(path: Path) -> str:
    return content_digest(read_file(path))
