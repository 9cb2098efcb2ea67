"""The outlines of buildings: repaired, in longitude and latitude, and with their attributes."""

import json
import math
import re
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj.exceptions import ProjError
from shapely import GeometryType

from fsl.core.errors import InputError
from fsl.sources.geometry import as_wkt
from fsl.sources.georeference import LONLAT, projection
from fsl.sources.limits import MAX_ATTRIBUTES
from fsl.sources.mosaic import Mosaic
from fsl.sources.sample import DEGREE_DECIMALS, PART_COLUMNS, Attributes
from fsl.sources.vector_files import read_layer

# An attribute with the name of a column that we write is renamed, and not overwritten.
OUR_COLUMNS = {
    *("path", "label", "confidence", "status", "note", "lat", "lon", "novelty", "source", "id"),
    *("score", "fid", "geom", *PART_COLUMNS),
}
PREFIX = "outline_"
NOT_TEXT = re.compile(
    "[\0\ud800-\udfff]"
)  # JSON can spell these, and no file of ours can hold them.


class Outline(NamedTuple):
    wkt: str
    attributes: Attributes
    fault: str = ""  # Why there is no shape.


class Footprints:
    """A vector file, or one layer of it."""

    def __init__(self, file: Path, layer: str = "") -> None:
        self.file, self._layer = file, read_layer(file, layer)
        keys = dict.fromkeys(key for row in self._layer.properties for key in row)
        if len(keys) > MAX_ATTRIBUTES:
            raise InputError(
                f"{file} has more than the limit of {MAX_ATTRIBUTES:,} attributes. Remove some."
            )
        self._names = _column_names(keys)
        self.names = list(self._names.values())

    def placed_on(self, mosaic: Mosaic, say: Callable[[str], None]) -> list[Outline]:
        """One for each feature. The rasters settle what the file leaves open."""
        given = np.array([_areas(shape) for shape in self._layer.shapes], object)
        shapes = self._in_lonlat(given, mosaic, say)
        shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        shapes = shapely.set_precision(shapes, 10**-DEGREE_DECIMALS)
        outlines = []
        for raw, area, shape, wkt, properties in zip(
            self._layer.shapes, given, shapes, as_wkt(shapes), self._layer.properties, strict=True
        ):
            cells = ((self._names[key], _cell(value)) for key, value in properties.items())
            attributes = tuple((name, cell) for name, cell in cells if cell is not None)
            fault = _fault(raw, area, shape)
            outlines.append(Outline("" if fault else wkt, attributes, fault))
        return outlines

    def _in_lonlat(
        self, shapes: np.ndarray, mosaic: Mosaic, say: Callable[[str], None]
    ) -> np.ndarray:
        declared = self._layer.crs
        guesses = dict.fromkeys([LONLAT, *(raster.crs for raster in mosaic.rasters.values())])
        systems = [declared] if declared else list(guesses)
        for crs in systems:
            if mosaic.reaches(projected := self._project(shapes, crs)):
                if not declared and crs != LONLAT:
                    say(f"{self.file} names no projection. Its outlines fit the rasters' own.")
                return projected
        swapped = shapely.transform(shapes, lambda xy: xy[:, ::-1])
        if any(mosaic.reaches(self._project(swapped, crs)) for crs in systems):
            raise InputError(
                f"{self.file} has its axes swapped: its outlines lie on the rasters only if "
                "latitude and longitude, or x and y, change places. Swap them, as with `ogr2ogr` "
                "or QGIS's 'Swap X and Y coordinates'."
            )
        projected = self._project(shapes, systems[0])
        if not declared and shapely.is_missing(projected).all() and any(shapes):
            raise InputError(
                f"{self.file} names no projection, and its coordinates are neither degrees nor in "
                "the rasters' projection. Assign its projection in your GIS."
            )
        say(f"None of the outlines in {self.file} lies on the rasters. Check its projection.")
        return projected

    def _project(self, shapes: np.ndarray, crs: str) -> np.ndarray:
        """A shape is None if any of its points is not on Earth."""
        try:
            transformer = projection(crs)
        except ProjError as error:
            raise InputError(
                f"{self.file} has a projection that is local or unknown. Save it in WGS 84."
            ) from error
        points, owners = shapely.get_coordinates(shapes, return_index=True)
        lonlat = np.column_stack(transformer.transform(*points.T))
        is_lost = ~(np.abs(lonlat) <= (360, 90)).all(1)
        lonlat[is_lost] = 0
        projected = shapely.set_coordinates(shapes.copy(), lonlat)
        projected[owners[is_lost]] = None
        return projected


def _areas(shape: shapely.Geometry | None) -> shapely.Geometry | None:
    """Its polygons. A line that closes counts as one, since drawing programs export them so."""
    kind = shapely.get_type_id(shape)
    if shape is None or shape.is_empty:
        return None
    if kind in {GeometryType.POLYGON, GeometryType.MULTIPOLYGON}:
        return shape
    if kind in {GeometryType.LINESTRING, GeometryType.LINEARRING}:
        return shapely.Polygon(shape) if shape.is_closed and len(shape.coords) > 3 else None
    parts = shapely.get_parts([_areas(part) for part in getattr(shape, "geoms", ())] or [None])
    return shapely.MultiPolygon(parts) if len(parts) else None


def _fault(raw: shapely.Geometry | None, area: shapely.Geometry | None, shape: Any) -> str:
    if raw is None:
        return "this feature has no geometry"
    if area is None and not raw.is_empty:
        return f"this feature is a {raw.geom_type}, not an outline"
    if area is not None and shape is None:
        return "this outline's coordinates are not on Earth"
    return "this outline is empty, or too broken to repair" if not shape else ""


def _column_names(keys: Iterable[str]) -> dict[str, str]:
    """They differ by more than case, as a GeoPackage needs."""
    names, taken = {}, {"", *OUR_COLUMNS}
    for key in keys:
        name = " ".join(NOT_TEXT.sub(" ", key).split())
        if name.lower() in {"", *OUR_COLUMNS} or name.lower().startswith("p_"):
            name = PREFIX + name
        choices = (f"{name}_{number}" if number > 1 else name for number in count(1))
        names[key] = next(choice for choice in choices if choice.lower() not in taken)
        taken.add(names[key].lower())
    return names


def _cell(value: object) -> str | int | float | bool | None:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    return NOT_TEXT.sub("\ufffd", value.hex() if isinstance(value, bytes) else str(value))
