"""Reading the features of a vector file, as they are.

GDAL would choose a driver by a file's content, and some of its drivers open the files and URLs that
they find there. So it gets only binary formats whose first bytes have been checked.
"""

import gzip
import re
import shutil
import warnings
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy as np
import shapely

from fsl.core.errors import InputError
from fsl.sources.limits import MAX_OUTLINES, MAX_VECTOR_BYTES
from fsl.sources.vector_text import Layer, check_count, read_geojson, read_kml

FIRST_BYTES = {".shp": b"\0\0'\n", ".gpkg": b"SQLite format 3\0", ".fgb": b"fgb\3fgb"}
SHAPEFILE_PARTS = {".shx", ".dbf", ".prj", ".cpg"}
ARCHIVED_SUFFIXES = {*FIRST_BYTES, ".kml", ".geojson", ".geojsonl"}
FORMATS = "GeoJSON, a Shapefile, a GeoPackage, FlatGeobuf or KML"
NAMED_FOR_BUILDINGS = re.compile(r"build|footprint|b[aâ]ti|edific|geb[aä]e?ud", re.IGNORECASE)


def read_layer(file: Path, layer: str = "") -> Layer:
    """`layer` names one of several in a GeoPackage or a ZIP file."""
    if not file.is_file():
        raise InputError(f"{file}: no such file. Give the outlines as {FORMATS}.")
    try:
        found = _read(file, layer)
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"{file} cannot be read: {error}. Copy or export it again.") from error
    if not found.shapes:
        raise InputError(f"{file} holds no features. Give the outlines as {FORMATS}.")
    return found


def _read(file: Path, layer: str) -> Layer:
    suffix = file.suffix.lower()
    if suffix in {".zip", ".kmz"}:
        return _from_archive(file, layer)
    if suffix in FIRST_BYTES:
        return _through_gdal(file, layer)
    if suffix in SHAPEFILE_PARTS:
        raise InputError("this is one part of a Shapefile. Give the .shp file.")
    with gzip.open(file) if suffix == ".gz" else file.open("rb") as stream:
        data = _limited(stream)
    return read_kml(data) if suffix == ".kml" else read_geojson(data)


def _limited(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    if len(data := stream.read(MAX_VECTOR_BYTES + 1)) > MAX_VECTOR_BYTES:
        raise InputError(
            f"it is larger than the limit of {MAX_VECTOR_BYTES >> 20} MiB. Clip it to your area."
        )
    return data


def _from_archive(file: Path, layer: str) -> Layer:
    with zipfile.ZipFile(file) as archive, TemporaryDirectory() as folder:
        members = {name: PurePosixPath(name) for name in archive.namelist() if "/._" not in name}
        layers = {
            str(path.with_suffix("")): path
            for path in members.values()
            if path.suffix.lower() in ARCHIVED_SUFFIXES
        }
        chosen = layers[_choose(list(layers), layer if len(layers) > 1 else "")]
        wanted = {chosen.suffix.lower(), *SHAPEFILE_PARTS}
        for name, path in members.items():
            if path.with_suffix("") == chosen.with_suffix("") and path.suffix.lower() in wanted:
                with archive.open(name) as stream:
                    Path(folder, f"layer{path.suffix.lower()}").write_bytes(_limited(stream))
        inner = layer if len(layers) == 1 else ""
        return _read(Path(folder, f"layer{chosen.suffix.lower()}"), inner)


def _through_gdal(file: Path, layer: str) -> Layer:
    import pyogrio  # It brings a second copy of GDAL, which GeoJSON and KML do not need.

    with file.open("rb") as stream:
        if not stream.read(16).startswith(FIRST_BYTES[suffix := file.suffix.lower()]):
            raise InputError(f"it is damaged, or is no {suffix} file. Export it again.")
    if pyogrio.util.vsi_path(path := str(file.absolute())) != path:  # It takes a "!" for a ZIP's.
        with TemporaryDirectory() as folder:
            for part in file.parent.iterdir():
                if part == file or (
                    part.stem == file.stem and part.suffix.lower() in SHAPEFILE_PARTS
                ):
                    shutil.copyfile(part, Path(folder, f"layer{part.suffix.lower()}"))
            return _through_gdal(Path(folder, f"layer{suffix}"), layer)
    with warnings.catch_warnings(action="ignore"):  # They are about heights and open rings.
        kinds = {name: kind for name, kind in pyogrio.list_layers(path) if kind}
        areas = [name for name, kind in kinds.items() if re.search("Polygon|Surface", kind)]
        mixed = [name for name, kind in kinds.items() if re.match("Unknown|Geometry", kind)]
        name = _choose(list(kinds) if layer else areas + mixed or list(kinds), layer)
        info = pyogrio.read_info(path, layer=name)
        check_count(info["features"])
        meta, keys, wkb, columns = pyogrio.raw.read(
            path,
            layer=name,
            force_2d=True,
            return_fids=True,
            datetime_as_string=True,
            max_features=MAX_OUTLINES + 1,
        )
    check_count(len(keys))
    fields = dict(
        zip(meta["fields"], map(_values, columns, meta["dtypes"], strict=True), strict=True)
    )
    if info["fid_column"] not in {"", "fid"}:  # A GeoPackage may keep the user's own key there.
        fields = {info["fid_column"]: keys.tolist()} | fields
    rows = [{key: values[row] for key, values in fields.items()} for row in range(len(keys))]
    # A GeoPackage without a projection holds one of this name.
    crs = "" if "undefined" in (meta["crs"] or "undefined")[:40].lower() else meta["crs"]
    return Layer(shapely.from_wkb(wkb, on_invalid="fix").tolist(), rows, crs)


def _values(column: np.ndarray, declared: str) -> list[Any]:
    """A column of whole numbers or truth values comes as floats if some are missing."""
    if column.dtype.kind == "f" and declared.startswith(("int", "bool")):
        kind = bool if declared == "bool" else int
        return [None if np.isnan(value) else kind(value) for value in column]
    if column.dtype == np.float32:
        return column.astype(str).astype(float).tolist()
    return [value.tolist() if isinstance(value, np.ndarray) else value for value in column.tolist()]


def _choose(layers: list[str], wanted: str) -> str:
    """A boundary or a flood's extent must not be taken for buildings, so it never picks blindly."""
    if not layers:
        raise InputError(f"it holds no layer of outlines. Give {FORMATS}.")
    if wanted:
        fitting = [name for name in layers if name == wanted]
    else:
        fitting = layers if len(layers) == 1 else list(filter(NAMED_FOR_BUILDINGS.search, layers))
    if len(fitting) != 1:
        raise InputError(
            f"it has the layers {', '.join(map(repr, layers))}. "
            f"Name one after a colon, as in FILE:{layers[0]}."
        )
    return fitting[0]
