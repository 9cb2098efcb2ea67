"""The user's own rasters as the background of a map, in Web Mercator."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.core.files import per_version
from fsl.sources.canvas import Canvas, ImageCanvas, Size, fitted, grid, tiff_canvas
from fsl.sources.mosaic import Mosaic

Bounds = tuple[float, float, float, float]  # West, south, east and north, in degrees.

TILE_SIDE = 256
EQUATOR_METRES = 40_075_017
LAST_LATITUDE = 85.0511  # Here Web Mercator's square ends.
MESH_CELLS = 8  # Within a cell, a change of projection is taken to be linear.
# A raster without overviews is shrunk once, so that a map tile never reads more than a few million
# pixels. The copy takes a sixteenth of a byte for each of the raster's pixels, and 64 MB at most.
SHRINKING, LONGEST_COPY = 8, 4096


class Overlay(NamedTuple):
    image: Image.Image  # RGBA
    bounds: Bounds


class Basemap:
    """Files that are not georeferenced rasters are ignored. Several threads may use one at once."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._mosaic = Mosaic(sorted(set(paths)))
        self._rasters = self._mosaic.rasters

    def __bool__(self) -> bool:
        return bool(self._rasters)

    @property
    def bounds(self) -> Bounds:
        return tuple(shapely.total_bounds([one.extent for one in self._rasters.values()]).tolist())

    @property
    def max_zoom(self) -> int:
        """The first zoom level that shows all the detail of the finest raster."""
        finest = max(self._world_pixels(path) for path in self._rasters)
        return max(0, math.ceil(math.log2(finest / TILE_SIDE)))

    def tile(self, z: int, x: int, y: int) -> Image.Image | None:
        """A tile of the XYZ scheme as RGBA, or None where no raster has data."""
        origin, world = np.array([x, y]) * float(TILE_SIDE), TILE_SIDE * 2.0**z
        (west, north), (east, south) = _lonlat(np.array([origin, origin + TILE_SIDE]) / world)
        picture = Image.new("RGBA", (TILE_SIDE, TILE_SIDE))
        for path in reversed(self._mosaic.over(shapely.box(west, south, east, north))):
            # A projection holds only near its own ground, so no more than that is drawn.
            box = self._box(path) * world - origin
            box[:, 0] -= world * round((box[:, 0].mean() - TILE_SIDE / 2) / world)
            start, stop = (
                np.array([np.floor(box[0]), np.ceil(box[1])]).clip(0, TILE_SIDE).astype(int)
            )
            if (stop > start).all():
                part = np.array([origin + start, origin + stop]) / world
                layer = self._draw(path, part, tuple((stop - start).tolist()))
                picture.alpha_composite(layer, tuple(start.tolist()))
        return picture if picture.getbbox() else None

    def overviews(self, pixels: int) -> list[Overlay]:
        """One for each raster, of about so many pixels in all, and never finer than the raster."""
        boxes = {path: self._box(path) for path in self._rasters}
        spans = {path: (box[1] - box[0]) * self._world_pixels(path) for path, box in boxes.items()}
        scale = min(1, math.sqrt(pixels / max(1, sum(span.prod() for span in spans.values()))))
        overlays = []
        for path, box in boxes.items():
            width, height = np.ceil(spans[path] * scale).astype(int).tolist()
            (west, north), (east, south) = _lonlat(box).tolist()
            if width and height and (image := self._draw(path, box, (width, height))).getbbox():
                overlays.append(Overlay(image, (west, south, east, north)))
        return overlays

    def _draw(self, path: Path, box: np.ndarray, size: Size) -> Image.Image:
        """A raster that cannot be read leaves a gap, and its samples' rows say why."""
        mesh = self._rasters[path].to_pixels(_lonlat(box[0] + grid(MESH_CELLS) * (box[1] - box[0])))
        coarseness = (box[1, 0] - box[0, 0]) * self._world_pixels(path) / size[0]
        try:
            canvas = tiff_canvas(path)
            shrinking = max(SHRINKING, max(canvas.size) / LONGEST_COPY)
            if canvas.has_overviews or coarseness < shrinking:
                return canvas.warp(mesh, size)
            copy = _small_copy(path)
            return copy.warp(mesh * copy.size / canvas.size, size)
        except UnreadableError, OSError:
            return Image.new("RGBA", size)

    def _box(self, path: Path) -> np.ndarray:
        """Its top left and bottom right, as fractions of the world's square."""
        west, south, east, north = self._rasters[path].extent.bounds
        lat = np.radians(np.clip([north, south], -LAST_LATITUDE, LAST_LATITUDE))
        down = 0.5 - np.arcsinh(np.tan(lat)) / (2 * np.pi)
        return np.column_stack([np.array([west, east]) / 360 + 0.5, down])

    def _world_pixels(self, path: Path) -> float:
        """The side of the world's square at the raster's resolution."""
        raster = self._rasters[path]
        parallel = EQUATOR_METRES * math.cos(math.radians(raster.extent.centroid.y))
        return parallel / min(raster.pixel_metres)


def _lonlat(fractions: np.ndarray) -> np.ndarray:
    lat = np.degrees(np.arctan(np.sinh(np.pi * (1 - 2 * fractions[..., 1]))))
    return np.stack([360 * fractions[..., 0] - 180, lat], -1)


@per_version(64)
def _small_copy(path: Path) -> Canvas:
    canvas = tiff_canvas(path)
    size = fitted(canvas.size, min(LONGEST_COPY, max(canvas.size) / SHRINKING))
    return ImageCanvas(canvas.read((0, 0, *canvas.size), size))
