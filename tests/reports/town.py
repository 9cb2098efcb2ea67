"""A small synthetic town before and after a fire, and a user's ways of working its map."""

import io
import json
import re
from typing import NamedTuple

import numpy as np
import rasterio
from PIL import Image
from rasterio.transform import from_origin

from tests.reports.test_outputs import MARKUP

WEST, NORTH, PIXEL = 85.3, 27.7, 5e-6  # A pixel is about half a metre.
PLOT, HOUSE = 64, 24  # In pixels.
GRASS, ROOF, ASHES = (70, 130, 60), (200, 200, 210), (50, 30, 25)


class House(NamedTuple):
    lat: float
    lon: float
    label: str


def outline(lat, lon):
    reach = HOUSE * PIXEL / 2
    corners = [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]
    return [[round(lon + x * reach, 7), round(lat + y * reach, 7)] for x, y in corners]


def houses(across, down):
    """Every third one has burnt."""
    for number in range(across * down):
        y, x = ((place + 0.5) * PLOT * PIXEL for place in divmod(number, across))
        yield House(NORTH - y, WEST + x, "intact" if number % 3 else "burnt")


def write_town(folder, across=5, down=4):
    """Returns the raster after the fire, and the options that go with it."""
    folder.mkdir(exist_ok=True)
    town, rng = list(houses(across, down)), np.random.default_rng(0)
    for when in ("before", "after"):
        pixels = np.full((down * PLOT, across * PLOT, 3), GRASS)
        for lat, lon, label in town:
            top, left = (round(away / PIXEL - HOUSE / 2) for away in (NORTH - lat, lon - WEST))
            burnt = (label, when) == ("burnt", "after")
            pixels[top : top + HOUSE, left : left + HOUSE] = ASHES if burnt else ROOF
        bands = (pixels + rng.integers(-8, 9, pixels.shape)).astype(np.uint8).transpose(2, 0, 1)
        place = "EPSG:4326", from_origin(WEST, NORTH, PIXEL, PIXEL)
        size = across * PLOT, down * PLOT, 3
        with rasterio.open(folder / f"{when}.tif", "w", "GTiff", *size, *place, "uint8") as file:
            file.write(bands)
    features = [
        {
            "type": "Feature",
            "properties": {"owner": f"{MARKUP} {number}"},
            "geometry": {"type": "Polygon", "coordinates": [outline(lat, lon)]},
        }
        for number, (lat, lon, _) in enumerate([*town, House(NORTH + 1, WEST, "")])
    ]
    collection = {"type": "FeatureCollection", "features": features}
    (footprints := folder / "houses.geojson").write_text(json.dumps(collection))
    return folder / "after.tif", {"footprints": footprints, "before": folder / "before.tif"}


def point_of(page, lat, lon):
    """Where a place is on the screen, going by the coordinates that the map shows."""
    box = page.locator("#map").bounding_box()
    points = np.array([[0.3, 0.3], [0.7, 0.7]]) * (box["width"], box["height"])
    points, places = (points + np.array([box["x"], box["y"]])).round(), []
    for point in points:
        page.mouse.move(*point)
        shown = re.fullmatch(r"([\d.]+)° N, ([\d.]+)° E", page.inner_text(".readout"))
        places.append([float(shown[2]), float(shown[1])])
    first, second = np.array(places)
    return points[0] + ((lon, lat) - first) / (second - first) * (points[1] - points[0])


def shows(page, *expected):
    """Whether the screen has these colours, each given with its point."""
    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"))
    patches = (
        (screen[int(y) - 4 : int(y) + 4, int(x) - 4 : int(x) + 4], c) for (x, y), c in expected
    )
    return all(np.abs(np.median(patch, (0, 1)) - colour).max() < 20 for patch, colour in patches)
