"""Cutting a raster or a large photo into tiles, and reading them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.core.files import per_version
from fsl.sources.canvas import Canvas, ImageCanvas, Size, fitted, grid, tiff_canvas
from fsl.sources.geometry import as_wkt, centre
from fsl.sources.georeference import Georeference, georeference_of
from fsl.sources.limits import MAX_PIXELS, MAX_TILES
from fsl.sources.mosaic import compose, picture_checksum, shown_share
from fsl.sources.photo import BLANK, Photo, decode, is_tiff, longest_side, read_file, tiff_identity
from fsl.sources.sample import Sample, Window
from fsl.sources.source import PART_SIDE, Picture, Sampling, Step, identified
from fsl.sources.tile_size import FEWEST_PIXELS, WHOLE, TileSize

# A tile with less data than this is a fringe of the survey. It is a judgement, and was not tuned.
LEAST_DATA = 0.05
MESH_CELLS = 4  # Within a cell, a change of projection is taken to be linear.


class EmptyTileError(UnreadableError):
    pass


def plan_tiles(path: Path, sampling: Sampling) -> list[Step]:
    """A step for each row of a TIFF's tiles. A file of just one tile stays a whole photo."""
    raster, size = georeference_of(path), _tile_size(path, sampling)
    whole, sample = Sample(path, tile=sampling.tile), Sample(path, tile=str(size or WHOLE))
    if not is_tiff(path):
        assert size
        is_small = longest_side(path) < 1.5 * size.side
        return [Step.of(whole) if is_small else Step(path, partial(_photo_tiles, sample, size))]
    width, height = raster.size if raster else tiff_canvas(path).size
    rows = windows((width, height), size, raster) if size else [[(0, 0, width, height)]]
    needs_a_window = (raster and sampling.before) or (size and width * height > MAX_PIXELS)
    if len(rows) == len(rows[0]) == 1 and not needs_a_window:
        return [Step.of(_on_the_ground(whole, rows[0][0]))]
    _announce(size, raster, sampling)
    tally = _Tally(len(rows))
    return [Step(path, partial(_tiles, sample, row, sampling, tally), len(row)) for row in rows]


def windows(shape: Size, size: TileSize, raster: Georeference | None) -> list[list[Window]]:
    """Rows of tiles that cover every pixel once. A remainder under half a tile joins the last."""
    pixel = raster.pixel_metres if raster and size.unit == "m" else (1, 1)
    steps = [round(size.side / metres) for metres in pixel]
    if min(steps) < FEWEST_PIXELS:
        raise UnreadableError(
            f"its pixels are {max(pixel):.3g} m, too coarse for tiles of {size.describe()}; "
            "give a larger `--tile`"
        )
    counts = [max(1, int(side / step + 0.5)) for side, step in zip(shape, steps, strict=True)]
    if counts[0] * counts[1] > MAX_TILES:
        raise UnreadableError(f"more than the limit of {MAX_TILES:,} tiles; give a larger `--tile`")
    xs, ys = (
        [*range(0, count * step, step), side]
        for count, step, side in zip(counts, steps, shape, strict=True)
    )
    return [[(x0, y0, x1, y1) for x0, x1 in pairwise(xs)] for y0, y1 in pairwise(ys)]


def tile_at(path: Path, x: int, y: int, sampling: Sampling) -> Sample:
    """The tile that holds a pixel, or else the whole file."""
    if size := _tile_size(path, sampling):
        rows = windows(canvas_of(path).size, size, georeference_of(path))
        row = next((row for row in rows if y < row[0][3]), rows[-1])
        if len(rows) * len(row) > 1:
            window = next((window for window in row if x < window[2]), row[-1])
            return Sample(path, window=window, tile=str(size))
    return Sample(path, tile=sampling.tile)


def locate_tile(sample: Sample) -> Sample:
    assert sample.window
    if is_tiff(sample.path):
        digest, position = tiff_identity(sample.path)
    else:
        digest, position = (photo := _photo(sample.path)).digest, photo.position
    checksum = picture_checksum(sample)
    found = identified(sample, digest, checksum=checksum, position=position or sample.position)
    return _on_the_ground(found, sample.window)


def read_tile(sample: Sample, side: int, least: float = LEAST_DATA / 4) -> bytes:
    """It needs the `least` share of data. A tile that was planned passes, with a margin too."""
    assert sample.window
    canvas, raster = canvas_of(sample.path), georeference_of(sample.path)
    left, top, right, bottom = sample.window
    if not (0 <= left < right <= canvas.size[0] and 0 <= top < bottom <= canvas.size[1]):
        raise UnreadableError("this window is not within the picture")
    # On the ground, the pixels of a raster in degrees are not square.
    pixel = np.array(raster.pixel_metres if raster else (1, 1))
    width, height = ((right - left, bottom - top) * pixel / pixel.min()).tolist()
    picture = canvas.read(sample.window, fitted((width, height), side))
    if shown_share(picture) < least or picture.convert("L").getextrema() == (255, 255):
        raise EmptyTileError("the raster has no data here")
    if raster and raster.is_mirrored:
        picture, top, bottom = picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM), bottom, top
    mesh = grid(MESH_CELLS) * (right - left, bottom - top) + (left, top)
    return compose(sample, picture, raster.to_lonlat(mesh) if raster and sample.before else None)


def canvas_of(path: Path) -> Canvas:
    return tiff_canvas(path) if is_tiff(path) else ImageCanvas(_photo(path).image)


class _Tally:
    """Counts a raster's empty rows of tiles, so that one with no data at all is still reported."""

    def __init__(self, rows: int) -> None:
        self.rows, self.empty = rows, 0

    def note_empty_row(self) -> None:
        self.empty += 1
        if self.empty == self.rows:
            raise UnreadableError(BLANK)


def _tiles(
    whole: Sample, row: list[Window], sampling: Sampling, tally: _Tally
) -> Iterator[Picture]:
    """They are read here, in order, since empty ones are left out and strips are decoded once."""
    empty = 0
    for window in row:
        sample = replace(whole, window=window)
        if sampling.before:
            sample = replace(sample, before=sampling.before.behind(sample))
        try:
            yield Picture(sample, read_tile(sample, PART_SIDE, LEAST_DATA))
        except EmptyTileError:
            empty += 1
        except UnreadableError as error:
            yield Picture(_on_the_ground(sample, window), error=str(error))
    if empty == len(row):
        tally.note_empty_row()


def _photo_tiles(whole: Sample, size: TileSize) -> Iterator[Picture]:
    row = [window for row in windows(canvas_of(whole.path).size, size, None) for window in row]
    return _tiles(whole, row, Sampling(), _Tally(1))


def _tile_size(path: Path, sampling: Sampling) -> TileSize | None:
    if (raster := georeference_of(path)) and not sampling.tile:
        return TileSize.default(max(raster.pixel_metres))
    return sampling.tile_size


def _announce(size: TileSize | None, raster: Georeference | None, sampling: Sampling) -> None:
    if size and raster:
        metres = size.side * (max(raster.pixel_metres) if size.unit == "px" else 1)
        pixels = f" ({size.describe()})" * (size.unit == "px")
        sampling.say_once(
            f"Cutting rasters into tiles of {float(f'{metres:.3g}'):.10g} m on the ground{pixels}. "
            "`--tile` sets another size, or none."
        )


def _on_the_ground(sample: Sample, window: Window) -> Sample:
    if not (raster := georeference_of(sample.path)):
        return sample
    corners = raster.corners(window)
    return replace(sample, corners=as_wkt(corners), position=centre(corners))


@per_version(3)  # A photo's tiles come one after another, so few photos need be kept.
def _photo(path: Path) -> Photo:
    return decode(read_file(path), MAX_PIXELS)
