"""The formats that predictions are written in: a CSV table and a GeoJSON map."""

import csv
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TextIO

from fsl.labels.spreadsheet import BYTE_ORDER_MARK, protect, unprotect
from fsl.model.prediction import FIRST_COLUMNS, Prediction, columns

HEAD_CHARACTERS = 2_000  # A map or a gallery shows within this many that it is one of ours.


@dataclass(frozen=True)
class Summary:
    """What is said of a whole call, once all its rows are known."""

    cautions: Sequence[str] = ()
    counts: Sequence[Mapping[str, object]] = ()  # These come only from random checks.
    examples: Mapping[str, int] = field(default_factory=dict)  # The model's labels, by class.
    encoder: str = ""
    sampling: str = ""  # How the samples were cut, as in "tiles of 30 m".


class Writer(ABC):
    def __init__(self, out: TextIO, classes: list[str], names: list[str]) -> None:
        self.out, self.classes, self.names = out, classes, names

    @staticmethod
    @abstractmethod
    def wrote(file: TextIO) -> bool:
        """Whether an existing file is this writer's own output, and so may be replaced."""

    @abstractmethod
    def start(self) -> None:
        """Write what comes before the rows."""

    @abstractmethod
    def add(self, row: Prediction) -> None: ...

    def finish(self, summary: Summary) -> None:  # noqa: B027  A table has no ending.
        """Write what comes after the rows."""


class Table(Writer):
    @staticmethod
    def wrote(file: TextIO) -> bool:
        """A table in which a person has added a column or corrected a label is theirs."""
        rows = csv.DictReader(file)
        names = list(rows.fieldnames or ())
        others = {name for name in names if not name.startswith("p_")}
        if not set(FIRST_COLUMNS) <= others <= set(columns([], ["time", "window"])):
            return False
        for row in rows:
            is_the_models = row["label"] and row.get("source", "model") == "model"
            if is_the_models and row.get(f"p_{unprotect(row['label'])}") != row["confidence"]:
                return False
        return True

    def start(self) -> None:
        self.out.write(BYTE_ORDER_MARK)
        self.rows = csv.writer(self.out)
        self.rows.writerow(self.names)

    def add(self, row: Prediction) -> None:
        cells = row.cells(self.names).values()
        self.rows.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells)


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
        position = row.sample.position
        point = position and {"type": "Point", "coordinates": position[::-1]}
        feature = {"type": "Feature", "geometry": point, "properties": row.cells(self.names)}
        self.out.write(f"{self.separator}\n{json.dumps(feature, ensure_ascii=False)}")
        self.separator = ","

    def finish(self, summary: Summary) -> None:
        self.out.write("\n]}\n")
