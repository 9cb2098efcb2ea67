"""Tables of photos and their positions, as people, loggers and mapping programs save them."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from fsl.core.errors import InputError
from fsl.core.files import real_path
from fsl.core.progress import say
from fsl.labels.columns import PATH_NAMES
from fsl.labels.finder import MissingPhotoError, PhotoFinder
from fsl.labels.spelling import bare
from fsl.labels.spreadsheet import is_error_value
from fsl.labels.tables import Table, read_tables, read_text
from fsl.sources.position import EAST_WEST, NORTH_SOUTH, Position, fix, written_degrees

PHOTO_NAMES = (*PATH_NAMES, "label")  # Metashape calls a photo's name its label.
_UNITS = r"(deg(rees)?|dd|decimal(degrees)?|wgs84)?"
LATITUDE = re.compile(rf"y?(gps)?(lat|latitude?|latitudine|breite(ngrad)?){_UNITS}|y")
LONGITUDE = re.compile(rf"x?(gps)?(lon|lng|long|longt?itude?|longitudine|lange(ngrad)?){_UNITS}|x")
BLANK = {"", "-", "na", "n/a", "nan", "none", "null"}
TYPOGRAPHY = str.maketrans("−–º˚′’″”", "--°°''\"\"")  # noqa: RUF001
# OpenDroneMap's geo.txt starts with its projection, in one of these forms.
UTM_ZONE = re.compile(r"WGS84 UTM (\d\d?)([NS])", re.IGNORECASE)
PROJECTION = re.compile(r"EPSG:\d+|\+proj=[\w+=. -]+", re.IGNORECASE)


class Row(NamedTuple):
    where: str
    photo: str
    lat: float
    lon: float


def read_positions(file: Path, paths: Sequence[Path]) -> dict[Path, Position]:
    """For those of `paths` that the file names. Its other rows are taken to be of other flights."""
    if not file.is_file():
        raise InputError(f"{file}: no such file. Give a table of photos, latitudes and longitudes.")
    given = {real_path(path): path for path in paths}
    beside = PhotoFinder(file.parent)
    among = PhotoFinder(Path(os.path.commonpath([path.parent for path in given])), list(given))
    positions: dict[Path, Position] = {}
    for where, name, lat, lon in _rows(file):
        if not (abs(lat) <= 90 and abs(lon) <= 180):
            swapped = " Latitude and longitude seem to be swapped." * bool(fix(lon, lat))
            raise InputError(f"{where}: {lat:g}, {lon:g} is no place in degrees.{swapped}")
        try:
            photo = given.get(real_path(beside.at(beside.typed(name)) or among.search(name)))
        except MissingPhotoError:
            continue
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        if (
            photo
            and (position := fix(lat, lon))
            and positions.setdefault(photo, position) != position
        ):
            raise InputError(f"{where}: {name} has another position already. Remove one row.")
    say(f"{file} gives a position for {len(positions):,} of the {len(paths):,} files.")
    return positions


def _rows(file: Path) -> Iterator[Row]:
    if tables := read_tables(file, lambda cells: _columns(cells) is not None):
        return (row for table in tables for row in _table_rows(table))
    first, *lines = read_text(file).splitlines() or [""]
    if zone := UTM_ZONE.fullmatch(first.strip()):
        first = f"EPSG:{32600 + 100 * (zone[2].upper() == 'S') + int(zone[1])}"
    if not PROJECTION.fullmatch(first.strip()):
        raise InputError(
            f"{file} has no header row that names columns of photos, latitudes and longitudes. "
            "Call them 'path', 'lat' and 'lon'."
        )
    return _geo_txt_rows(file, first.strip(), lines)


def _columns(header: list[str]) -> tuple[int, int, int] | None:
    """Those of the photo, the latitude and the longitude. `x` and `y` are the last resort."""
    names = list(map(bare, header))
    photos = [names.index(name) for name in PHOTO_NAMES if name in names]
    lats, lons = (
        sorted(
            (at for at, name in enumerate(names) if form.fullmatch(name)),
            key=lambda at: len(names[at]) == 1,
        )
        for form in (LATITUDE, LONGITUDE)
    )
    return (photos[0], lats[0], lons[0]) if photos and lats and lons else None


def _table_rows(table: Table) -> Iterator[Row]:
    header = table.header.cells
    if not (columns := _columns(header)):
        raise InputError(f"{table.header.where}: call the columns 'path', 'lat' and 'lon'.")
    photo, *axes = columns
    names = list(map(bare, header))
    for where, cells in table.rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{where}: more cells than the header has. Write decimals with a point, and put "
                "quotes around a name that holds the separator."
            )
        cells = cells + [""] * (len(header) - len(cells))
        is_blank = any(cells[at].lower() in BLANK or is_error_value(cells[at]) for at in axes)
        if is_blank or not cells[photo] or _columns(cells):  # Joined files repeat their header.
            continue
        # ExifTool may give the hemispheres in columns of their own.
        by_name = dict(zip(names, cells, strict=False))
        lat, lon = (
            _degrees(where, cells[at], by_name.get(f"{names[at]}ref", ""), hemispheres)
            for at, hemispheres in zip(axes, (NORTH_SOUTH, EAST_WEST), strict=True)
        )
        yield Row(where, cells[photo], lat, lon)


def _degrees(where: str, cell: str, hemisphere: str, hemispheres: Mapping[str, int]) -> float:
    text = "".join(cell.upper().translate(TYPOGRAPHY).split("DEG")).replace(",", ".")
    text = re.sub(r"^([NSEW]) ?(.*)", r"\2\1", " ".join(text.split()))
    if re.fullmatch(r"[+-]?[\d.]+E[+-]?\d+", text) and text.count(".") < 2:
        return float(text)
    degrees = written_degrees(text if text[-1:].isalpha() else text + hemisphere, hemispheres)
    if math.isnan(degrees):
        raise InputError(f"{where}: {cell!r} is not in degrees. Write it like -33.875.")
    return degrees


def _geo_txt_rows(file: Path, crs: str, lines: list[str]) -> Iterator[Row]:
    from pyproj.exceptions import ProjError

    from fsl.sources.georeference import projection

    try:
        transformer = projection(crs)
    except ProjError as error:
        raise InputError(f"{file}, line 1: {crs} is no known projection. Correct it.") from error
    for number, line in enumerate(lines, 2):
        if not (words := line.split()) or words[0].startswith("#"):
            continue
        try:
            lon, lat = transformer.transform(float(words[1]), float(words[2]))
        except (IndexError, ValueError) as error:
            raise InputError(f"{file}, line {number}: give a photo's name, x and y.") from error
        yield Row(f"{file}, line {number}", words[0], lat, lon)
