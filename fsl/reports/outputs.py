"""Writing predictions to files as they come, without harming any other file."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile

from fsl.core.errors import InputError
from fsl.core.files import replacing
from fsl.model.cover import CoverTotals
from fsl.model.prediction import Prediction
from fsl.reports.geopackage import GeoPackage
from fsl.reports.gpx import Gpx
from fsl.reports.kmz import Kmz
from fsl.reports.situation import SituationReport
from fsl.reports.writers import Map, Summary, Table, Writer

WRITERS: dict[str, type[Writer]] = {
    ".csv": Table,
    ".html": SituationReport,
    ".geojson": Map,
    ".gpkg": GeoPackage,
    ".kmz": Kmz,
    ".gpx": Gpx,
}


@dataclass
class Tally:
    labels: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    placed: int = 0
    summary: Summary = field(default_factory=Summary)

    def add(self, row: Prediction) -> None:
        self.labels.update([row.label] if row.label else [])
        self.statuses[row.status] += 1
        self.placed += row.sample.position is not None

    def __str__(self) -> str:
        doubts = (f"{self.statuses[name]:,} {name}" for name in ("unsure", "unknown", "unreadable"))
        total = (
            f"{self.statuses.total():,} rows: {', '.join(doubts)}; {self.placed:,} with a position."
        )
        *lines, basis = self.figures()
        return "\n".join([*lines, total, basis])

    def figures(self) -> list[str]:
        """A line for each class, and then what they rest on."""
        guess = "These counts are the model's guess. Random checks in `fsl review` give intervals."
        return [*(f"{count:>8,}  {label}" for label, count in self.labels.most_common()), guess]


@dataclass
class CoverTally(Tally):
    classes: list[str] = field(default_factory=list)
    totals: CoverTotals = field(default_factory=CoverTotals)

    def add(self, row: Prediction) -> None:
        super().add(row)
        self.totals.add(row.cover)

    def figures(self) -> list[str]:
        lines = [
            f"{share:>8.1%}  {name}" + (f", {area:,.0f} m²" if area is not None else "")
            for name, share, area in self.totals.by_class(self.classes)
        ]
        return [*lines, "These shares are the model's guess. `fsl evaluate --masks` measures it."]


def check_outputs(files: list[Path], parts: Sequence[str] = ()) -> None:
    for file in files:
        if file.suffix.lower() not in WRITERS or file.is_dir():
            raise InputError(f"{file}: name a file that ends in {', '.join(WRITERS)}.")
        writer = WRITERS[file.suffix.lower()]
        if file.exists() and file.stat().st_size and not writer.may_replace(file, parts):
            raise InputError(
                f"{file} holds labels or other work, which predictions would erase. "
                "Name another file, or move this one."
            )


def write_outputs(
    rows: Iterable[Prediction],
    files: list[Path],
    classes: list[str],
    parts: Sequence[str] = (),
    summarise: Callable[[], Summary] = Summary,
    *,
    cover: bool = False,
) -> Tally:
    """Rows go to nameless files first, so that even a killed run leaves nothing behind."""
    check_outputs(files, parts)
    tally, writers = CoverTally(classes=classes) if cover else Tally(), list[Writer]()
    with ExitStack() as stack:
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            spool = stack.enter_context(
                TemporaryFile("w+", encoding="utf-8", newline="", dir=file.parent)
            )
            writers.append(WRITERS[file.suffix.lower()](spool, classes, parts, cover))
            writers[-1].start()
        for row in rows:
            tally.add(row)
            for writer in writers:
                writer.add(row)
        tally.summary = summarise()
        for file, writer in zip(files, writers, strict=True):
            writer.finish(tally.summary)
            writer.out.seek(0)
            with stack.enter_context(replacing(file)).open("wb") as out:
                shutil.copyfileobj(writer.out.buffer, out)
    return tally
