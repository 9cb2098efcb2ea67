"""A sample's place, outline and pictures, in the forms that both pages' scripts take."""

import io
from collections.abc import Collection
from typing import Any

import numpy as np
from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.model.cover import Cover, as_shown, reduced, resized
from fsl.sources.geometry import outline_in_picture, polygons, wrapped
from fsl.sources.photo import Photo
from fsl.sources.reading import read_sample
from fsl.sources.sample import Sample

DECIMALS = 6  # A millionth of a degree is about 11 cm, and `marks.js` counts in those.
# A traced outline can have thousands of vertices. Beyond the few of a drawn one, the map drops
# those that move it by under a hundredth of its width, which the eye does not notice.
FEW_VERTICES, TOLERANCE = 24, 0.01


def place_of(sample: Sample) -> list[Any] | None:
    """Its latitude and longitude, and then each ring as x, y, x, y in steps from there."""
    if not sample.position:
        return None
    lat, lon = (round(value, DECIMALS) for value in sample.position)
    try:
        parts = polygons(sample.geometry) if sample.geometry else []
    except UnreadableError:  # Its row says so, and a dot still shows where it is.
        parts = []
    rings = (wrapped(_simplified(ring) - (lon, lat))[:-1] for part in parts for ring in part)
    steps = ((ring * 10**DECIMALS).round().astype(int).ravel().tolist() for ring in rings)
    return [lat, lon, *steps]


def outline_path(sample: Sample) -> str:
    """A building's outline as an SVG path, in fractions of its picture's sides."""
    rings = (_simplified(np.array(ring)) for ring in outline_in_picture(sample))
    return "".join(f"M{' '.join(f'{value:.3f}' for value in ring[:-1].flat)}Z" for ring in rings)


def attributes_of(sample: Sample) -> list[str]:
    """Those that have a value. They are text, since JSON can hold neither NaN nor a long id."""
    return [f"{name}: {value}" for name, value in sample.attributes if value not in {None, ""}]


def unit_of(kinds: Collection[str]) -> str:
    """What a page calls one of a survey's samples, given their kinds."""
    if len(kinds) == 1:
        return next(iter(kinds))
    return "photo" if set(kinds) <= {"photo", "frame"} else "sample"


def jpegs(sample: Sample, side: int, quality: int) -> tuple[bytes, bytes]:
    """Its picture, and that of the ground before, which may be empty."""
    # A photo's shorter side is at least half its longer one, as a rule. The others are square.
    photo = read_sample(sample, side // 2 if sample.kind in {"photo", "frame"} else side)[1]
    before = Photo(photo.before).jpeg(side, quality) if photo.before else b""
    return photo.jpeg(side, quality), before


def overlay_png(cover: Cover, frame: Sample) -> bytes:
    """Its places among the classes as levels of grey, which `parts.js` turns into their colours."""
    places = resized(cover.places, reduced(cover.places.shape[::-1]))
    Image.fromarray(as_shown(places, frame)).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def _simplified(ring: np.ndarray) -> np.ndarray:
    if len(ring) <= FEW_VERTICES:
        return ring
    import shapely

    line = shapely.linestrings(ring).simplify(TOLERANCE * np.ptp(ring, axis=0).max())
    return shapely.get_coordinates(line)
