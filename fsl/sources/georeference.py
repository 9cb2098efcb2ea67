"""Where a GeoTIFF's pixels lie on Earth."""

import threading
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
import shapely
from pyproj.exceptions import ProjError
from rasterio.transform import GCPTransformer

from fsl.core.errors import UnreadableError, file_errors
from fsl.core.files import fingerprint, per_version
from fsl.sources.geometry import wrapped
from fsl.sources.photo import is_tiff
from fsl.sources.raster import open_geotiff, readable
from fsl.sources.sample import Window

LONLAT = "OGC:CRS84"
POINTS_ALONG_AN_EDGE = 8  # These are enough to follow the curve that a projection gives an edge.
NO_PLACE_CLAIMED = "it is not a georeferenced TIFF"
ELLIPSOID = pyproj.Geod(ellps="WGS84")


@cache
def projection(crs: str) -> pyproj.Transformer:
    """To longitude and latitude, without any heights. May raise `ProjError`."""
    return pyproj.Transformer.from_crs(pyproj.CRS(crs).to_2d(), LONLAT, always_xy=True)


class Georeference:
    """Maps [..., 2] columns and rows to longitudes and latitudes, and back.

    A raster that crosses 180 degrees has longitudes beyond that, so that its shapes stay whole.
    """

    def __init__(self, dataset: rasterio.DatasetReader) -> None:
        self.size: tuple[int, int] = dataset.width, dataset.height
        self._affine = dataset.transform
        points, crs = dataset.gcps if self._affine.is_identity else ([], dataset.crs)
        if self._affine.is_identity and not points:
            raise UnreadableError("it has only a sensor model (RPC), so orthorectify it first")
        if not crs:
            raise UnreadableError("it has coordinates but no projection, so assign one in your GIS")
        self.crs: str = crs.to_wkt(version="WKT2_2019")
        self.key = fingerprint(
            self.crs, self._affine[:6], [(p.col, p.row, p.x, p.y) for p in points]
        )
        self._lock = threading.Lock()
        try:
            self._control = GCPTransformer(points) if points else None
            self._projection = projection(self.crs)
        except ProjError as error:
            raise UnreadableError(
                "its projection is a local one, with no place on Earth"
            ) from error
        except Exception as error:  # GDAL's own errors have no public base class.
            raise UnreadableError("its control points are too few, or lie in a line") from error
        middle = self._to_map(np.array(self.size) / 2)
        self._middle_x = middle[0] if crs.is_geographic else None
        self._middle_lon = wrapped(self._projection.transform(*middle)[0])
        with np.errstate(invalid="ignore"):
            if not (np.abs(self._edge[:, 1]) <= 90.001).all() or not min(self.pixel_metres) > 0:
                raise UnreadableError("its coordinates are impossible in its projection")

    def to_lonlat(self, pixels: np.ndarray) -> np.ndarray:
        x, y = self._to_map(pixels)
        lon, lat = self._projection.transform(x, y)
        return np.stack([wrapped(lon, self._middle_lon), lat], -1)

    def to_pixels(self, lonlat: np.ndarray) -> np.ndarray:
        x, y = self._projection.transform(lonlat[..., 0], lonlat[..., 1], direction="INVERSE")
        x = x if self._middle_x is None else wrapped(x, self._middle_x)
        if not self._control:
            return np.stack(_apply(~self._affine, x, y), -1)
        with self._lock:
            rows, columns = self._control.rowcol(np.ravel(x), np.ravel(y), op=float)
        return np.stack([columns, rows], -1).reshape(lonlat.shape)

    def corners(self, window: Window) -> shapely.Polygon:
        left, top, right, bottom = window
        pixels = np.array([(left, top), (left, bottom), (right, bottom), (right, top)], float)
        return shapely.Polygon(self.to_lonlat(pixels))

    @cached_property
    def extent(self) -> shapely.Polygon:
        return shapely.Polygon(self._edge)

    @cached_property
    def pixel_metres(self) -> tuple[float, float]:
        """A pixel's width and height on the ground, which a projection's own units may misstate."""
        start, *ends = self._steps
        across, down = (ELLIPSOID.inv(*start, *end)[2] for end in ends)
        return across, down

    @cached_property
    def is_mirrored(self) -> bool:
        """Whether its rows, as they are stored, show the ground as if from below."""
        return bool(np.linalg.det(self._steps[1:] - self._steps[0]) > 0)

    @cached_property
    def _steps(self) -> np.ndarray:
        """Its middle, and the points one pixel across and one pixel down from there."""
        return self.to_lonlat(np.array(self.size) / 2 + [(0, 0), (1, 0), (0, 1)])

    @cached_property
    def _edge(self) -> np.ndarray:
        ring = shapely.box(0, 0, 1, 1).segmentize(1 / POINTS_ALONG_AN_EDGE)
        return self.to_lonlat(shapely.get_coordinates(ring) * self.size)

    def _to_map(self, pixels: np.ndarray) -> Any:
        columns, rows = pixels[..., 0], pixels[..., 1]
        if not self._control:
            return _apply(self._affine, columns, rows)
        with self._lock:
            points = self._control.xy(np.ravel(rows), np.ravel(columns), offset="ul")
        return [np.reshape(axis, np.shape(rows)) for axis in points]


def _apply(affine: rasterio.Affine, x: Any, y: Any) -> tuple[Any, Any]:
    """Releases of `affine` disagree on the operator for this."""
    return affine.a * x + affine.b * y + affine.c, affine.d * x + affine.e * y + affine.f


def georeference_of(path: Path) -> Georeference | None:
    found = _look_up(path)
    return found if isinstance(found, Georeference) else None


def why_unplaced(path: Path) -> str:
    """It is empty for a file that has a georeference."""
    found = _look_up(path)
    return found if isinstance(found, str) else ""


def _look_up(path: Path) -> Georeference | str:
    try:
        with file_errors():
            return _read(path) if is_tiff(path) else NO_PLACE_CLAIMED
    except UnreadableError as error:
        return str(error)


@per_version(4096)
def _read(path: Path) -> Georeference | str:
    with readable(), open_geotiff(path, sidecars=True) as dataset:
        claims_a_place = not dataset.transform.is_identity or dataset.gcps[0] or dataset.rpcs
        return Georeference(dataset) if claims_a_place else NO_PLACE_CLAIMED
