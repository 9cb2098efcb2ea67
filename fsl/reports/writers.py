"""The formats that predictions are written in: a CSV table and a GeoJSON map."""

import csv
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TextIO

from fsl.labels.spreadsheet import BYTE_ORDER_MARK, CSV_ENCODING, protect, unprotect
from fsl.model.contents import Contents
from fsl.model.prediction import (
    CLASS_COLUMNS,
    COVER,
    FIRST_COLUMNS,
    Cell,
    Prediction,
    columns,
    persons_note,
)
from fsl.sources.cut import Cut
from fsl.sources.geometry import as_geojson
from fsl.sources.sample import PART_COLUMNS

HEAD_CHARACTERS = 2_000  # A map or a gallery shows within this many that it is one of ours.


@dataclass(frozen=True)
class Summary:
    """What is said of a whole call, once all its rows are known."""

    cautions: Sequence[str] = ()
    counts: Sequence[Mapping[str, object]] = ()  # These come only from random checks.
    examples: Mapping[str, int] = field(default_factory=dict)  # The model's labels, by class.
    encoder: str = ""
    sampling: str = ""  # How the samples were cut, as in "tiles of 30 m".

    @classmethod
    def of(
        cls,
        model: Contents,
        cut: Cut,
        cautions: Sequence[str],
        counts: Sequence[Mapping[str, object]] = (),
    ) -> Self:
        encoder = model.encoder.settings.name
        return cls(cautions, counts, model.examples.counts(), encoder, cut.describe())


class Writer(ABC):
    def __init__(self, out: TextIO, classes: list[str], parts: Sequence[str], cover: bool) -> None:
        self.out, self.classes, self.cover = out, classes, cover
        self.names = columns(classes, parts, cover=cover)

    @classmethod
    def may_replace(cls, file: Path, parts: Sequence[str]) -> bool:
        """Whether an existing file is its own output, of rows that may have had these columns."""
        with suppress(UnicodeDecodeError), file.open(encoding=CSV_ENCODING, newline="") as text:
            return cls.wrote(text)
        return False

    @staticmethod
    def wrote(file: TextIO) -> bool:
        """The same for a format of text whose start tells that."""
        return False

    def properties(self, row: Prediction) -> dict[str, Cell]:
        """Its cells in a format that has a place of its own for the outline."""
        return {name: cell for name, cell in row.cells(self.names).items() if name != "outline"}

    @abstractmethod
    def start(self) -> None:
        """Write what comes before the rows."""

    @abstractmethod
    def add(self, row: Prediction) -> None: ...

    def finish(self, summary: Summary) -> None:  # noqa: B027  A table has no ending.
        """Write what comes after the rows."""


class Table(Writer):
    @classmethod
    def may_replace(cls, file: Path, parts: Sequence[str]) -> bool:
        """A table in which a person has added a column or corrected a label is theirs."""
        with (
            suppress(UnicodeDecodeError, csv.Error),
            file.open(encoding=CSV_ENCODING, newline="") as text,
        ):
            rows = csv.DictReader(text)
            others = {
                unprotect(name)
                for name in rows.fieldnames or ()
                if not name.startswith(CLASS_COLUMNS)
            }
            is_ours = set(FIRST_COLUMNS) <= others <= set(columns([], [*PART_COLUMNS, *parts]))
            return is_ours and not any(map(_is_corrected, rows))
        return False

    def start(self) -> None:
        self.out.write(BYTE_ORDER_MARK)
        self.rows = csv.writer(self.out)
        self.rows.writerow(map(protect, self.names))

    def add(self, row: Prediction) -> None:
        cells = row.cells(self.names).values()
        self.rows.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells)


def _is_corrected(row: Mapping[str, str]) -> bool:
    """Whether its label is another than the one that its other cells were written for."""
    label = unprotect(row["label"] or "")
    if row.get("source", "model") != "model":  # The first release's note did not name the label.
        return row["note"] not in {persons_note(label), "labelled by a person"}
    if not label or not row["confidence"]:
        return bool(label)
    if not any(name.startswith("p_") for name in row if name):
        shares = [cell for name, cell in row.items() if name and name.startswith(COVER)]
        with suppress(ValueError, KeyError):
            return float(row[COVER + label]) < max(map(float, shares))
    return row.get(f"p_{label}") != row["confidence"]


class Map(Writer):
    """RFC 7946. A photo without a position is a feature without a geometry."""

    OPENING = '{"type": "FeatureCollection", "features": ['
    separator = ""

    @staticmethod
    def wrote(file: TextIO) -> bool:
        head = file.read(HEAD_CHARACTERS)
        return head.startswith(f"{Map.OPENING}\n") and '"properties": {"path": ' in head

    def start(self) -> None:
        self.out.write(self.OPENING)

    def add(self, row: Prediction) -> None:
        # An outline can be long, so it follows the properties, by which `wrote` knows the file.
        feature = {
            "type": "Feature",
            "properties": self.properties(row),
            "geometry": as_geojson(row.sample),
        }
        self.out.write(f"{self.separator}\n{json.dumps(feature, ensure_ascii=False)}")
        self.separator = ","

    def finish(self, summary: Summary) -> None:
        self.out.write("\n]}\n")
