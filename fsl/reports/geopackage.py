"""GeoPackage, for QGIS and ArcGIS."""

import hashlib
import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fsl.model.prediction import CLASS_COLUMNS, Cell, Prediction
from fsl.reports.markup import GENERATOR
from fsl.reports.writers import Summary, Writer
from fsl.sources.sample import Sample

# A GIS wants one kind of geometry in a layer, so photos beside polygons get a second one.
LAYER, SECOND_LAYER = "predictions", "photos"
# These are numbers even if all are empty.
NUMBERS = {"confidence", "lat", "lon", "novelty", "time"}


class GeoPackage(Writer):
    @classmethod
    def may_replace(cls, file: Path, parts: Sequence[str]) -> bool:
        """A GIS saves edits, layers and styles into the file, which makes it the person's."""
        if file.with_name(f"{file.name}-wal").exists():  # A GIS has it open.
            return False
        address = f"{file.absolute().as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            marks = database.execute("SELECT DISTINCT description FROM gpkg_contents").fetchall()
            return marks == [(_mark(database),)]
        return False

    def start(self) -> None:
        self.rows: list[tuple[Sample, tuple[Cell, ...]]] = []
        self.fields = [name for name in self.names if name != "outline"]

    def add(self, row: Prediction) -> None:
        self.rows.append((row.sample, tuple(self.properties(row).values())))

    def finish(self, summary: Summary) -> None:
        areas = [row for row in self.rows if row[0].outline or row[0].geometry]
        points = [row for row in self.rows if not (row[0].outline or row[0].geometry)]
        if areas and not any(sample.position for sample, _ in points):
            areas, points = self.rows, []
        with TemporaryDirectory() as folder:
            file = Path(folder, "predictions.gpkg")
            if areas:
                self._write(file, LAYER, "MultiPolygon", areas)
            if points or not areas:
                self._write(file, SECOND_LAYER if areas else LAYER, "Point", points)
            with closing(sqlite3.connect(file)) as database, database:
                database.execute("UPDATE gpkg_contents SET description = ?", [_mark(database)])
            with file.open("rb") as written:
                shutil.copyfileobj(written, self.out.buffer)

    def _write(
        self, file: Path, layer: str, kind: str, rows: list[tuple[Sample, tuple[Cell, ...]]]
    ) -> None:
        import pyogrio.raw
        import shapely

        shapes = [
            shapely.from_wkt(one.geometry)
            if one.geometry
            else one.position and shapely.Point(one.position[::-1])
            for one, _ in rows
        ]
        columns = [
            _column(name, [cells[at] for _, cells in rows]) for at, name in enumerate(self.fields)
        ]
        pyogrio.raw.write(
            str(file),
            shapely.to_wkb(np.array(shapes, object)),
            [values for values, _ in columns],
            self.fields,
            [missing for _, missing in columns],
            layer=layer,
            driver="GPKG",
            geometry_type=kind,
            promote_to_multi=kind != "Point",
            crs="EPSG:4326",
            dataset_options={"VERSION": "1.2"},  # Older releases of QGIS warn of later versions.
        )


def _column(name: str, cells: list[Cell]) -> tuple[np.ndarray, np.ndarray]:
    """Its values in the narrowest type that holds them all, and which of them are missing."""
    missing = np.array([cell is None for cell in cells], bool)
    kinds = {type(cell) for cell in cells if cell is not None}
    if name in NUMBERS or name.startswith(CLASS_COLUMNS) or kinds == {int, float}:
        kinds = {float}
    if kinds in ({bool}, {int}, {float}):
        return np.array([cell or 0 for cell in cells], kinds.pop()), missing
    return np.array([None if cell is None else str(cell) for cell in cells], object), missing


def _mark(database: sqlite3.Connection) -> str:
    """Its maker, and a digest of all its tables but the format's own."""
    hasher = hashlib.sha256()
    for name, schema in database.execute(
        "SELECT name, sql FROM sqlite_master WHERE type = 'table' ORDER BY name"
    ).fetchall():
        if not name.startswith(("gpkg_", "rtree_", "sqlite_")):
            hasher.update(f"{schema}".encode())
            for row in database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""'))):
                hasher.update(repr(row).encode())
    return f"Written by {GENERATOR}; content {hasher.hexdigest()[:16]}"
