"""Shapes on the ground, in longitude and latitude, and the square that a building is shown in."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from fsl.core.errors import UnreadableError
from fsl.sources.position import Position
from fsl.sources.sample import DEGREE_DECIMALS, Sample

if TYPE_CHECKING:
    from shapely import Geometry

METRES_PER_DEGREE = 111_195  # On a sphere of the Earth's mean radius.
# A building's picture is this many times as wide as the building, and at least this many metres.
# On development scenes of xBD, 1.1 to 1.5 and 12 to 50 m were within a point of each other.
MARGIN, LEAST_METRES = 1.5, 24


class Square(NamedTuple):
    """A north-up square on the ground."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, shape: Geometry) -> Self:
        west, south, east, north = shape.bounds
        lon, lat = (west + east) / 2, (south + north) / 2
        narrowing = math.cos(math.radians(lat))
        extent = max((east - west) * narrowing, north - south)
        half = max(MARGIN * extent, LEAST_METRES / METRES_PER_DEGREE) / 2
        return cls(lon - half / narrowing, lat - half, lon + half / narrowing, lat + half)

    @property
    def metres(self) -> float:
        return (self.north - self.south) * METRES_PER_DEGREE

    def to_lonlat(self, fractions: np.ndarray) -> np.ndarray:
        """From [..., 2] fractions of its side, across and down from its top left corner."""
        return fractions * self._span + (self.west, self.north)

    def to_fractions(self, lonlat: np.ndarray) -> np.ndarray:
        return (lonlat - (self.west, self.north)) / self._span

    @property
    def _span(self) -> tuple[float, float]:
        return self.east - self.west, self.south - self.north


def shape_of(wkt: str) -> Geometry:
    """The text may come from a label file, and so may be anything."""
    import shapely  # Photos do not need it.

    shape = shapely.from_wkt(wkt, on_invalid="ignore")
    if shape is None or "Polygon" not in shape.geom_type or not shape.area > 0:
        raise UnreadableError("its outline is not a polygon in WKT")
    if not (np.abs(shape.bounds) <= (360, 90, 360, 90)).all():
        raise UnreadableError("its outline is not in longitude and latitude")
    return shape


def as_wkt(shapes: Any) -> Any:
    """One shape or an array of them, with rings that run as RFC 7946 and KML want them to."""
    import shapely

    return shapely.to_wkt(shapely.orient_polygons(shapes), rounding_precision=DEGREE_DECIMALS)


def centre(shape: Geometry) -> Position:
    lon, lat = shape.centroid.coords[0]
    return round(lat, DEGREE_DECIMALS), round(wrapped(lon), DEGREE_DECIMALS)


def wrapped(longitudes: Any, middle: float = 0) -> Any:
    """The same meridians, within half a turn of `middle`."""
    return longitudes - 360 * ((longitudes - middle + 180) // 360)


def polygons(wkt: str) -> list[list[np.ndarray]]:
    """Each part's rings, with the outer one first, as [N, 2] longitudes and latitudes."""
    shape = shape_of(wkt)
    parts = getattr(shape, "geoms", [shape])
    return [[np.array(ring.coords)[:, :2] for ring in (p.exterior, *p.interiors)] for p in parts]


def as_geojson(sample: Sample) -> dict[str, Any] | None:
    """The ground that it covers, or else the point at which it was taken."""
    if sample.geometry:
        return shape_of(sample.geometry).__geo_interface__
    return sample.position and {"type": "Point", "coordinates": sample.position[::-1]}


def outline_in_picture(sample: Sample) -> list[list[tuple[float, float]]]:
    """A building's rings, holes included, as fractions of its picture from the top left."""
    if not (sample.outline and sample.geometry):
        return []
    square = Square.around(shape_of(sample.outline))
    rings = (square.to_fractions(ring) for part in polygons(sample.outline) for ring in part)
    return [[(x, y) for x, y in ring.round(4).tolist()] for ring in rings]
