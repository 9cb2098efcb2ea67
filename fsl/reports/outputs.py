"""Writing predictions as they come: a CSV table, a GeoJSON map and an HTML gallery."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TextIO

from fsl.data.label_file import is_label_file
from fsl.data.spreadsheet import protect
from fsl.errors import InputError
from fsl.files import replacing
from fsl.prediction import Prediction, columns


class Writer:
    def __init__(self, out: TextIO, classes: list[str], names: list[str]) -> None:
        self.out, self.classes, self.names = out, classes, names

    def start(self) -> None:
        """Write what comes before the rows."""

    def add(self, row: Prediction) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Write what comes after them."""


class Table(Writer):
    def start(self) -> None:
        self.rows = csv.writer(self.out)
        self.rows.writerow(self.names)

    def add(self, row: Prediction) -> None:
        cells = row.cells(self.names).values()
        self.rows.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells)


class Map(Writer):
    """RFC 7946. A photo without a position is a feature without a geometry."""

    separator = ""

    def start(self) -> None:
        self.out.write('{"type": "FeatureCollection", "features": [')

    def add(self, row: Prediction) -> None:
        point = None if row.lat is None else {"type": "Point", "coordinates": [row.lon, row.lat]}
        feature = {"type": "Feature", "geometry": point, "properties": row.cells(self.names)}
        self.out.write(f"{self.separator}\n{json.dumps(feature, ensure_ascii=False)}")
        self.separator = ","

    def finish(self) -> None:
        self.out.write("\n]}\n")


class Gallery(Writer):
    FIELDS = ("path", "label", "confidence", "status", "note", "lat", "lon", "time")

    def start(self) -> None:
        from fsl.reports.pages import templates

        page = templates.get_template("gallery.html").render(classes=self.classes)
        head, self.tail = page.split("<!-- rows -->")
        self.out.write(head)

    def add(self, row: Prediction) -> None:
        from jinja2.utils import htmlsafe_json_dumps

        from fsl.reports.pages import data_url

        picture = data_url(row.thumbnail) if row.thumbnail else None
        self.out.write(
            f"{htmlsafe_json_dumps(row.cells([*self.FIELDS]) | {'picture': picture})},\n"
        )

    def finish(self) -> None:
        self.out.write(self.tail)


WRITERS: dict[str, type[Writer]] = {".csv": Table, ".geojson": Map, ".html": Gallery}


@dataclass
class Tally:
    labels: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    placed: int = 0

    def __str__(self) -> str:
        lines = [f"{count:>8,}  {label}" for label, count in self.labels.most_common()]
        doubts = (f"{self.statuses[name]:,} {name}" for name in ("unsure", "unknown", "unreadable"))
        total = (
            f"{self.statuses.total():,} rows: {', '.join(doubts)}; {self.placed:,} with a position."
        )
        return "\n".join([*lines, total])


def check_outputs(files: list[Path]) -> None:
    for file in files:
        if file.suffix.lower() not in WRITERS or file.is_dir():
            raise InputError(f"{file}: name a file that ends in {', '.join(WRITERS)}.")
        if file.suffix.lower() == ".csv" and is_label_file(file):
            raise InputError(
                f"{file} holds labels, which predictions would erase. Name another file."
            )


def write_outputs(
    rows: Iterable[Prediction], files: list[Path], classes: list[str], extra: Sequence[str] = ()
) -> Tally:
    """Existing files are replaced only once every row is written."""
    check_outputs(files)
    tally, writers = Tally(), []
    with ExitStack() as stack:
        for file in files:
            draft = stack.enter_context(replacing(file))
            out = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))
            writers.append(WRITERS[file.suffix.lower()](out, classes, columns(classes, extra)))
            writers[-1].start()
        for row in rows:
            tally.labels.update([row.label] if row.label else [])
            tally.statuses[row.status] += 1
            tally.placed += row.lat is not None
            for writer in writers:
                writer.add(row)
        for writer in writers:
            writer.finish()
    return tally
