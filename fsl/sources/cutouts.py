"""Finding each building's outline on the rasters, and cutting out its picture."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw

from fsl.core.errors import InputError, UnreadableError
from fsl.core.files import real_path, shown_path
from fsl.sources.canvas import grid
from fsl.sources.footprints import Outline
from fsl.sources.geometry import Square, centre, polygons, shape_of
from fsl.sources.georeference import NO_PLACE_CLAIMED, georeference_of, why_unplaced
from fsl.sources.mosaic import LEAST_SHOWN, Mosaic, compose, draw, picture_checksum, shown_share
from fsl.sources.photo import tiff_identity
from fsl.sources.sample import NO_OUTLINE, Sample
from fsl.sources.source import Picture, Sampling, Step, identified

LEAST_SIDE = 144  # A coarse raster is enlarged to this, so that a thumbnail is filled.
TRIAL_SIDE = 48  # This is enough to tell which of several rasters shows a building best.
LEAST_PIXELS = 2  # Across fewer pixels than this, there is nothing of a building to judge.
MOST_METRES = 20_000  # A larger picture is of no building, and is no longer flat.


def plan_buildings(paths: list[Path], sampling: Sampling) -> Iterator[Step]:
    """A step for each outline, in their file's order, and one for each raster that has no place."""
    assert sampling.footprints
    # A folder may hold the rasters from before as well.
    earlier = set(map(real_path, sampling.before.rasters)) if sampling.before else set()
    mosaic = Mosaic([path for path in paths if real_path(path) not in earlier] or paths)
    reasons = {path: why_unplaced(path) for path in paths if not georeference_of(path)}
    if not mosaic.rasters:
        path, reason = next(iter(reasons.items()))
        raise InputError(
            f"Outlines need a georeferenced raster to lie on, such as an orthomosaic. "
            f"{shown_path(path)} cannot be used: {reason}."
        )
    if plain := [path for path, reason in reasons.items() if reason == NO_PLACE_CLAIMED]:
        sampling.say_once(
            f"Passed over {len(plain):,} file(s) that are not georeferenced, such as "
            f"{shown_path(plain[0])}, since no outline can lie on them."
        )
    file = sampling.footprints.file
    for outline in sampling.footprints.placed_on(mosaic, sampling.say_once):
        yield Step(file, partial(_building, file, outline, mosaic, sampling.before))
    for path, reason in reasons.items():
        if reason != NO_PLACE_CLAIMED:
            yield Step.of(Sample(path), reason)


def locate_building(sample: Sample) -> Sample:
    position, checksum = centre(shape_of(sample.outline)), picture_checksum(sample)
    return identified(sample, tiff_identity(sample.path)[0], checksum=checksum, position=position)


def read_building(sample: Sample, side: int) -> bytes:
    if not (raster := georeference_of(sample.path)):
        raise UnreadableError(why_unplaced(sample.path))
    square, pixel = Square.around(shape := shape_of(sample.outline)), min(raster.pixel_metres)
    if square.metres > MOST_METRES:
        raise UnreadableError("this outline is many kilometres across")
    if np.ptp(raster.to_pixels(shapely.get_coordinates(shape)), axis=0).max() < LEAST_PIXELS:
        raise UnreadableError("this outline is too small to be seen at the raster's resolution")
    side = min(side, max(LEAST_SIDE, round(square.metres / pixel)))
    lonlat, mask = square.to_lonlat(grid(1)), _mask(sample.outline, square, side)
    picture = draw([sample.path], lonlat, mask.size)
    if (shown := shown_share(picture, mask)) < LEAST_SHOWN:
        raise UnreadableError(
            f"the raster has no data under {'most of ' * bool(shown)}this outline"
        )
    return compose(sample, picture, lonlat, mask)


def _building(file: Path, outline: Outline, mosaic: Mosaic, before: Mosaic | None) -> list[Picture]:
    """One that is on no raster has the path of its outline's file."""
    sample = Sample(file, outline=outline.wkt or NO_OUTLINE, attributes=outline.attributes)
    if outline.fault:
        return [Picture(sample, error=outline.fault)]
    shape = shape_of(outline.wkt)
    sample = replace(sample, position=centre(shape))
    if not (under := mosaic.over(shape)):
        return [Picture(sample, error="this outline is outside the rasters")]
    path = under[0] if len(under) == 1 else _best(mosaic.behind(sample), outline.wkt)
    sample = replace(sample, path=path, before=before.behind(sample) if before else ())
    # With its checksum, the cache can answer before any pixel is read.
    with suppress(UnreadableError, OSError):  # Reading it will say why.
        sample = locate_building(sample)
    return [Picture(sample)]


def _best(paths: tuple[Path, ...], outline: str) -> Path:
    """The first raster that has data under the whole outline, or else the one that has most."""
    square = Square.around(shape_of(outline))
    mask, shares = _mask(outline, square, TRIAL_SIDE), dict.fromkeys(paths, 0.0)
    for path in paths:
        with suppress(UnreadableError, OSError):
            shares[path] = shown_share(draw([path], square.to_lonlat(grid(1)), mask.size), mask)
        if shares[path] == 1:
            break
    return max(shares, key=shares.__getitem__)


def _mask(outline: str, square: Square, side: int) -> Image.Image:
    mask = Image.new("L", (side, side))
    pen = ImageDraw.Draw(mask)
    # A part may lie in another's hole, so the largest rings are drawn first.
    parts = sorted(polygons(outline), key=lambda rings: -np.ptp(rings[0], axis=0).sum())
    for rings in parts:
        for number, ring in enumerate(rings):
            points = (square.to_fractions(ring) * side).ravel().tolist()
            pen.polygon(points, fill=0 if number else 255, outline=255)
    return mask
