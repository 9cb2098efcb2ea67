"""Label files: tables of photos and labels, as people and their tools save them."""

import csv
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import relative_path, replacing, shown_path
from fsl.labels.cells import one_label
from fsl.labels.columns import Entry, entries, rate_header
from fsl.labels.finder import PhotoFinder
from fsl.labels.label import LabelledSample, clean_label
from fsl.labels.spreadsheet import CSV_ENCODING, protect
from fsl.labels.tables import read_tables
from fsl.sources.sample import ID_PATTERN, PART_COLUMNS, Sample
from fsl.sources.source import source_of
from fsl.sources.tile_size import is_tile_option

WRITTEN_COLUMNS = ("path", "label", "id")
WINDOW, OUTLINE = re.compile(r"\d+( \d+){3}"), re.compile(r"(MULTI)?POLYGON\b", re.IGNORECASE)
POINT = re.compile(r"\d{1,9} \d{1,9}")


def read_label_file(
    file: Path, *, may_be_missing: Callable[[Path], bool] = lambda _: False, verbatim: bool = False
) -> list[LabelledSample]:
    """Paths count from the file's folder, and a row with no label is skipped.

    A row with a sample's id is kept even if its photo is gone, since the id may find it elsewhere.
    A review wrote it, so its label is taken as it stands. With `verbatim`, every label is.
    """
    rows, finder = _labelled_rows(file), PhotoFinder(file.parent)
    classes = {label.casefold() for row in rows for label in row.labels}
    labelled: dict[Sample, LabelledSample] = {}
    for row in rows:
        label = row.labels[0] if verbatim or _has_id(row) else one_label(row, classes)
        if not label:
            continue
        try:
            one = _labelled(row, clean_label(label), finder, may_be_missing)
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from error
        if (other := labelled.setdefault(one.sample, one).label).casefold() != one.label.casefold():
            raise InputError(
                f"{row.where}: {row.path} is labelled both {other!r} and {label!r}. "
                "Remove one of the rows."
            )
    return list(labelled.values())


def write_label_file(file: Path, labelled: Collection[LabelledSample]) -> None:
    notes = [column for one in labelled for column, _ in one.notes]
    used = {column for one in labelled for column in one.sample.part_cells()}
    parts = [column for column in PART_COLUMNS if column in used]
    with replacing(file) as draft, draft.open("w", encoding=CSV_ENCODING, newline="") as out:
        writer = csv.DictWriter(out, list(dict.fromkeys([*WRITTEN_COLUMNS, *parts, *notes])))
        writer.writeheader()
        for sample, label, _, cells in labelled:
            path = shown_path(relative_path(sample.path, file.parent))
            before = tuple(Path(relative_path(one, file.parent)) for one in sample.before)
            own = {"id": sample.id} | replace(sample, before=before).part_cells()
            row = dict(cells) | {"path": path, "label": label}
            row |= {column: str(cell) for column, cell in own.items() if cell != ""}
            writer.writerow({column: protect(text) for column, text in row.items()})


def _labelled_rows(file: Path) -> list[Entry]:
    tables = [rows for table in read_tables(file, rate_header) if (rows := entries(table))]
    if not tables:
        raise InputError(
            f"{file} has no header row that names a column of photos and one of labels. "
            "Call them 'path' and 'label'."
        )
    return [row for rows in tables for row in rows if row.labels]


def _has_id(row: Entry) -> bool:
    return bool(ID_PATTERN.fullmatch(row.others.get("id", "")))


def _labelled(
    row: Entry, label: str, finder: PhotoFinder, may_be_missing: Callable[[Path], bool]
) -> LabelledSample:
    if not row.path:
        raise InputError(f"the label {label!r} has no path. Add one.")
    typed = finder.typed(row.path)
    # A photo that is known to have been there is not looked for, or a namesake could get its label.
    is_known = _has_id(row) or may_be_missing(typed)
    path = finder.at(typed) or (typed if is_known else finder.search(row.path))
    own = _own_columns(row, path)
    notes = tuple((name, cell) for name, cell in row.others.items() if cell and name not in own)
    try:
        sample = Sample.from_cells(path, {name: row.others.get(name, "") for name in own})
    except ValueError as error:
        raise InputError("a time should be in seconds, such as 12.5.") from error
    before = tuple(finder.typed(str(one)) for one in sample.before)
    return LabelledSample(replace(sample, before=before), label, notes=notes)


def _own_columns(row: Entry, path: Path) -> set[str]:
    """Those that say which sample is meant. A user's own `id`, `time` or `window` stays a note."""
    has_window = WINDOW.fullmatch(row.others.get("window", ""))
    has_point = POINT.fullmatch(row.others.get("point", ""))
    has_outline = OUTLINE.match(row.others.get("outline", ""))
    is_own = {
        "id": _has_id(row),
        "time": source_of(Sample(path)).kind == "frame",
        "tile": (has_window or has_point or _has_id(row))
        and is_tile_option(row.others.get("tile", "")),
        "window": has_window,
        "point": has_point,
        "before": has_window or has_outline,
        "outline": has_outline,
    }
    return {column for column, holds in is_own.items() if holds}
