"""Where a photo was taken, from its EXIF or else its XMP."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree import ElementTree

from PIL import ExifTags, Image

from fsl.sources.sample import DEGREE_DECIMALS

Position = tuple[float, float]  # Latitude and longitude, in degrees.

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
DJI_NAMESPACE = b"http://www.dji.com/drone-dji/"
# These are XMP's names without their namespace or `GPS`. Some DJI firmware misspells the last.
XMP_LATITUDES, XMP_LONGITUDES = ("latitude",), ("longitude", "longtitude")
NUMBER = r"\d+(?:\.\d+)?"
WRITTEN_ANGLE = re.compile(rf"([+-]?)({NUMBER}(?:[, °'\"]+{NUMBER}){{,2}})[ °'\"]*([A-Z]*)")
NORTH_SOUTH = {"N": 1, "NORTH": 1, "S": -1, "SOUTH": -1}
EAST_WEST = {"E": 1, "EAST": 1, "W": -1, "WEST": -1}


class Angle(NamedTuple):
    degrees: float
    sign: str  # It is "+", "-" or, where none was written, empty.
    hemisphere: str


def read_position(exif: Image.Exif, xmp: bytes) -> Position | None:
    """None where the camera had no fix, or where it is unclear which place is meant."""
    gps: Mapping[int, Any] = {}
    # DJI's drones, some of whose cameras are Hasselblad's, mark good fixes as void.
    is_dji = DJI_NAMESPACE in xmp
    with suppress(Exception):  # Pillow raises many kinds of error on damaged tags.
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        is_dji |= _text(exif.get(ExifTags.Base.Make)).startswith("DJI")
    if _text(gps.get(ExifTags.GPS.GPSStatus)) == "V" and not is_dji:
        return None
    return _from_exif(gps) or _from_xmp(xmp, is_dji)


def as_xmp(position: Position) -> str:
    lat, lon = (
        f"{int(abs(angle))},{abs(angle) % 1 * 60:.6f}{hemispheres[angle < 0]}"
        for angle, hemispheres in zip(position, ("NS", "EW"), strict=True)
    )
    namespaces = f'xmlns:rdf="{RDF[1:-1]}" xmlns:exif="http://ns.adobe.com/exif/1.0/"'
    place = f'exif:GPSLatitude="{lat}" exif:GPSLongitude="{lon}"'
    return f"<rdf:RDF {namespaces}><rdf:Description {place}/></rdf:RDF>"


def fix(north: float, east: float) -> Position | None:
    """Without a fix, cameras write 0/0, which is NaN here, or exactly 0 N 0 E."""
    position = round(north, DEGREE_DECIMALS), round(east, DEGREE_DECIMALS)
    return position if abs(north) <= 90 and abs(east) <= 180 and any(position) else None


def written_degrees(text: str, hemispheres: Mapping[str, int]) -> float:
    """From text such as `-33.875` or `33°52'30"S`. It is NaN for anything else."""
    angle = _angle(text, "")
    return _signed(angle, {**hemispheres, "": 1}) if angle else math.nan


def _from_exif(gps: Mapping[int, Any]) -> Position | None:
    tag = ExifTags.GPS
    lat = _angle(gps.get(tag.GPSLatitude), gps.get(tag.GPSLatitudeRef))
    lon = _angle(gps.get(tag.GPSLongitude), gps.get(tag.GPSLongitudeRef))
    return _position(lat, lon, signed=False)


def _from_xmp(xmp: bytes, is_dji: bool) -> Position | None:
    namespaces = _xmp_properties(xmp) if b"atitude" in xmp else {}
    for namespace, found in namespaces.items():
        lat, lon = (
            _angle(next(filter(None, map(found.get, names)), None), found.get(f"{names[0]}ref"))
            for names in (XMP_LATITUDES, XMP_LONGITUDES)
        )
        position = _position(lat, lon, signed=DJI_NAMESPACE.decode() in namespace)
        if position and (is_dji or _text(found.get("status")) != "V"):
            return position
    return None


def _xmp_properties(xmp: bytes) -> dict[str, dict[str, str]]:
    """The photo's own properties by namespace. Nested ones describe other places and files."""
    try:
        root = ElementTree.fromstring(xmp.strip(b"\0 \t\r\n"))
    except ElementTree.ParseError, LookupError, ValueError:  # The last two are for encodings.
        return {}
    namespaces: dict[str, dict[str, str]] = {}
    for description in next(root.iter(f"{RDF}RDF"), ()):
        for key, value in [*description.items(), *((one.tag, one.text) for one in description)]:
            namespace, _, name = key.rpartition("}")
            namespaces.setdefault(namespace, {})[name.lower().removeprefix("gps")] = value or ""
    return namespaces


def _angle(value: Any, hemisphere: object) -> Angle | None:
    """From one to three numbers, or from text such as `33,52.5S` or `-33.875`."""
    if isinstance(value, str):
        if not (match := WRITTEN_ANGLE.fullmatch(_text(value))):
            return None
        parts = [float(number) for number in re.findall(NUMBER, match[2])]
        sign, hemisphere = match[1], match[3] or hemisphere
    elif value is None or isinstance(value, bytes):
        return None
    else:
        degrees, *rest = (value or (math.nan,)) if isinstance(value, tuple) else (value,)
        # Cameras that put the fraction in the degrees or minutes write 0/0 for what follows.
        parts = [_number(degrees), *(_number(part, blank=0) for part in rest[:2])]
        sign = "-" if any(part < 0 for part in parts) else ""
    total = math.fsum(abs(part) / 60**place for place, part in enumerate(parts))
    return Angle(total, sign, _text(hemisphere))


def _number(value: Any, blank: float = math.nan) -> float:
    """`blank` stands for the fraction 0/0."""
    if getattr(value, "denominator", 1):
        return float(value)
    return math.nan if value.numerator else blank


def _position(lat: Angle | None, lon: Angle | None, *, signed: bool) -> Position | None:
    if not lat or not lon:
        return None
    # A writer that gives either angle a sign means north or east by a bare number.
    unmarked = {"": 1} if signed or lat.sign or lon.sign else {}
    return fix(_signed(lat, NORTH_SOUTH | unmarked), _signed(lon, EAST_WEST | unmarked))


def _signed(angle: Angle, signs: Mapping[str, int]) -> float:
    """NaN if the hemisphere is unknown."""
    return angle.degrees * (-1 if angle.sign == "-" else signs.get(angle.hemisphere, math.nan))


def _text(value: object) -> str:
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    return text.partition("\0")[0].strip().upper() if isinstance(text, str) else ""
