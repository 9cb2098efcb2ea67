"""GeoJSON and KML. A feature with a broken geometry costs that geometry, and not the file."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import shapely

from fsl.core.errors import InputError
from fsl.sources.georeference import LONLAT
from fsl.sources.limits import MAX_OUTLINES

BETWEEN_TEXTS = re.compile(r"[\s\x1e,]*")  # RFC 8142 puts a record separator before each feature.
EPSG_NAME = re.compile(r"EPSG[:/]+(?:[\d.]+[:/])?(\d{4,6})\b", re.IGNORECASE)
BROKEN = shapely.Polygon()
BAD_VALUES = (TypeError, ValueError, LookupError, OverflowError, shapely.errors.ShapelyError)


class Layer(NamedTuple):
    shapes: list[shapely.Geometry | None]
    properties: list[dict[str, Any]]
    crs: str = ""  # It is empty where the file does not say.


def check_count(features: int) -> None:
    if features > MAX_OUTLINES:
        raise InputError(
            f"it has more than the limit of {MAX_OUTLINES:,} outlines. Clip it to your area."
        )


def read_geojson(data: bytes) -> Layer:
    """One document, or one to a line."""
    layer = Layer([], [])
    for document in _documents(data):
        if not isinstance(document, dict) or document.get("type", "Topology") == "Topology":
            raise InputError("it is JSON, but not GeoJSON. Export it as GeoJSON or a GeoPackage.")
        # Before RFC 7946, a file could name its projection. Only the code is taken, never a link.
        if code := EPSG_NAME.search(str(document.get("crs"))):
            layer = layer._replace(crs=f"EPSG:{code[1]}")
        is_collection = document["type"] == "FeatureCollection"
        features = document.get("features") if is_collection else [document]
        for feature in features if isinstance(features, list) else ():
            feature = feature if isinstance(feature, dict) else {}
            is_bare = "coordinates" in feature or "geometries" in feature
            layer.shapes.append(_shape(feature if is_bare else feature.get("geometry")))
            own = {"id": feature["id"]} if "id" in feature else {}
            properties = feature.get("properties")
            layer.properties.append(own | (properties if isinstance(properties, dict) else {}))
            check_count(len(layer.shapes))
    return layer


def read_kml(data: bytes) -> Layer:
    """The placemarks of all its folders. Links to other files are not followed."""
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"it is not valid KML: {error}. Export it again.") from error
    placemarks = root.findall(".//{*}Placemark")
    check_count(len(placemarks))
    return Layer(list(map(_kml_shape, placemarks)), list(map(_kml_properties, placemarks)), LONLAT)


def _documents(data: bytes) -> Iterator[Any]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    decoder, place = json.JSONDecoder(strict=False), 0
    while (gap := BETWEEN_TEXTS.match(text, place)) and gap.end() < len(text):
        try:
            document, place = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"it is not valid GeoJSON: {error}. Export it again; a Shapefile, a GeoPackage, "
                "FlatGeobuf and KML are read too."
            ) from error
        yield from document if isinstance(document, list) else [document]


def _shape(geometry: Any) -> shapely.Geometry | None:
    if geometry is None:
        return None
    with suppress(*BAD_VALUES, RecursionError):
        if geometry["type"] == "Polygon":
            return _polygon(geometry["coordinates"])
        if geometry["type"] == "MultiPolygon":
            return shapely.GeometryCollection(list(map(_polygon, geometry["coordinates"])))
        if geometry["type"] == "GeometryCollection":
            return shapely.GeometryCollection(list(map(_shape, geometry["geometries"])))
        return shapely.force_2d(shapely.from_geojson(json.dumps(geometry)))
    return BROKEN


def _polygon(rings: Iterable[Any]) -> shapely.Polygon:
    """Heights are dropped, open rings are closed, and holes of under three points are left out."""
    with suppress(*BAD_VALUES):
        outer, *holes = (
            np.array([(point[0], point[1]) for point in ring], float) for ring in rings
        )
        if all(np.isfinite(ring).all() for ring in (outer, *holes)):
            return shapely.Polygon(outer, [hole for hole in holes if len(hole) > 2])
    return BROKEN


def _kml_shape(placemark: ElementTree.Element) -> shapely.Geometry | None:
    def points(element: ElementTree.Element, where: str) -> list[list[list[str]]]:
        found = element.iterfind(f"{where}//{{*}}coordinates")
        # Some programs put a space after each comma, though a space should end the point.
        texts = (",".join(map(str.strip, (one.text or "").split(","))) for one in found)
        return [[point.split(",") for point in text.split()] for text in texts]

    if areas := placemark.findall(".//{*}Polygon"):
        rings = (
            points(one, "{*}outerBoundaryIs") + points(one, "{*}innerBoundaryIs") for one in areas
        )
        return shapely.GeometryCollection(list(map(_polygon, rings)))
    if not (lines := points(placemark, ".")):
        return None
    with suppress(*BAD_VALUES):
        line = np.array([(point[0], point[1]) for point in lines[0]], float)
        return shapely.LineString(line) if len(line) > 1 else shapely.Point(line[0])
    return BROKEN


def _kml_properties(placemark: ElementTree.Element) -> dict[str, Any]:
    own = {name: placemark.findtext(f"{{*}}{name}") for name in ("name", "description")}
    data = {
        one.get("name", ""): one.findtext("{*}value") for one in placemark.iterfind(".//{*}Data")
    }
    typed = {one.get("name", ""): one.text for one in placemark.iterfind(".//{*}SimpleData")}
    return {name: text for name, text in own.items() if text} | data | typed
