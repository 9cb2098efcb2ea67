"""Georeferenced rasters, and pictures of the ground that are drawn from them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.core.files import digest, shown_path
from fsl.sources.canvas import Size, tiff_canvas
from fsl.sources.content import file_checksum
from fsl.sources.geometry import Square, shape_of
from fsl.sources.georeference import Georeference, georeference_of, why_unplaced
from fsl.sources.photo import Photo
from fsl.sources.sample import Sample

PICTURE_VERSION = 1  # Raise this when a tile's or building's picture changes, to void the cache.
# Where four rasters meet, the best of them shows at least this much of a building.
LEAST_SHOWN = 0.25


class Mosaic:
    """Finds the rasters over a place, in a time that hardly grows with their number."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.rasters = {path: raster for path in paths if (raster := georeference_of(path))}
        self._paths = list(self.rasters)
        extents = np.array([raster.extent for raster in self.rasters.values()], object)
        # Each is there three times, so that it is found from either side of 180 degrees.
        turns = [
            shapely.transform(extents, lambda xy, x=x: xy + np.array([x, 0]))
            for x in (0, -360, 360)
        ]
        self._tree = shapely.STRtree(np.concatenate(turns))

    def over(self, shape: shapely.Geometry) -> tuple[Path, ...]:
        """The rasters that reach into a shape: first those that cover most, then the finest."""
        found = np.sort(self._tree.query(shape, "intersects"))
        paths = [self._paths[place % len(self._paths)] for place in found]
        if len(paths) < 2:
            return tuple(paths)
        shares = (
            shapely.area(shapely.intersection(self._tree.geometries[found], shape)) / shape.area
        )
        ranks = {
            path: (-round(share, 2), round(min(self.rasters[path].pixel_metres), 2))
            for path, share in zip(paths, shares.tolist(), strict=True)
        }
        return tuple(sorted(ranks, key=ranks.__getitem__))

    def behind(self, sample: Sample) -> tuple[Path, ...]:
        """The rasters over all the ground that a building's or tile's picture shows."""
        if sample.window:
            raster = georeference_of(sample.path)
            return self.over(raster.corners(sample.window)) if raster else ()
        return self.over(shapely.box(*Square.around(shape_of(sample.outline))))

    def reaches(self, shapes: np.ndarray) -> bool:
        """Whether the bounds of any of these shapes meet those of a raster."""
        return bool(self._tree.query(shapes).size)


def draw(paths: Iterable[Path], lonlat: np.ndarray, size: Size) -> Image.Image:
    """The ground under an even grid of points, [M, M, 2]. Later rasters fill earlier ones' gaps."""
    picture = Image.new("RGBA", size)
    for path in paths:
        layer = tiff_canvas(path).warp(_placed(path).to_pixels(lonlat), size)
        picture = Image.alpha_composite(layer, picture)
        if picture.getchannel("A").getextrema() == (255, 255):
            break
    return picture


def has_data(picture: Image.Image) -> np.ndarray:
    """Which pixels of an RGBA picture show the ground. Pure black counts as a border."""
    pixels = np.asarray(picture)
    return (pixels[..., 3] > 127) & (pixels[..., 0] | pixels[..., 1] | pixels[..., 2] > 0)


def shown_share(picture: Image.Image, mask: Image.Image | None = None) -> float:
    """How much of it, or of what is under the mask, has data."""
    shown = has_data(picture)
    return float(shown[np.asarray(mask) > 0].mean() if mask else shown.mean())


def compose(
    sample: Sample, after: Image.Image, lonlat: np.ndarray | None, mask: Image.Image | None = None
) -> bytes:
    """A sample's picture as a file, with its ground before the event if enough of that is shown."""
    photo = Photo(_filled(after), mask=mask)
    if sample.before and lonlat is not None:
        try:
            before = draw(sample.before, lonlat, after.size)
        except UnreadableError as error:
            raise UnreadableError(f"its raster from before the event: {error}") from error
        if shown_share(before, mask) >= LEAST_SHOWN * shown_share(after, mask):
            photo = replace(photo, before=_filled(before))
    return photo.png()


def picture_checksum(sample: Sample) -> str:
    """Of all the files that its picture is drawn from, and of their places on the ground."""
    if lost := [path for path in sample.before if not path.is_file()]:
        raise UnreadableError(f"its raster from before the event, {shown_path(lost[0])}, is gone")
    paths = sample.path, *sample.before
    places = (raster.key for raster in map(georeference_of, paths) if raster)
    return digest(" ".join([str(PICTURE_VERSION), *map(file_checksum, paths), *places]).encode())


def _placed(path: Path) -> Georeference:
    if not (raster := georeference_of(path)):
        raise UnreadableError(why_unplaced(path))
    return raster


def _filled(picture: Image.Image) -> Image.Image:
    """Gaps take the mean colour, since a white patch would look like something on the ground."""
    pixels = np.asarray(picture)
    opaque = pixels[..., 3] > 127
    if opaque.all():
        return picture.convert("RGB")
    ground = Image.new(
        "RGBA", picture.size, (*pixels[opaque, :3].mean(0).astype(int).tolist(), 255)
    )
    return Image.alpha_composite(ground, picture).convert("RGB")
