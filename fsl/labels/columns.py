"""Which columns of a table name the photo and its label, and what each row says in them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fsl.core.errors import InputError
from fsl.labels.label_studio import BOOKKEEPING
from fsl.labels.spelling import bare
from fsl.labels.spreadsheet import is_error_value
from fsl.labels.tables import Row, Table
from fsl.sources.sample import PART_COLUMNS

# These are compared without case, spaces or accents. Of several, the earliest names the photo.
PATH_NAMES = (
    *("path", "filepath", "filepaths", "fullpath", "relativepath", "imagepath", "imgpath"),
    *("photopath", "sourcefile", "filename", "filenames", "fname", "file", "imagefile"),
    *("imagefilename", "imagename", "imgname", "photoname", "image", "images", "img", "photo"),
    *("picture", "imageurl", "url", "chemin", "fichier", "nomdufichier", "ruta", "archivo"),
    *("imagen", "arquivo", "imagem", "pfad", "datei", "dateiname", "bild", "foto"),
    *("imageid", "photoid", "name", "id"),
)
LABEL_NAMES = {
    *("label", "labels", "labelname", "class", "classes", "classname", "classlabel", "category"),
    *("classification", "choice", "choices", "tag", "tags", "annotation", "target"),
    *("classe", "categorie", "etiquette", "clase", "categoria", "etiqueta", "klasse", "kategorie"),
}
OWN_NAMES = {"id", *PART_COLUMNS, "confidence", "status"}
NO_CLASS = {"", "id", "index", "unnamed0", "unlabeled", "unlabelled", *PATH_NAMES}
_ZEROS = r"([.,]0*)?(e[+-]?0+)?"  # NumPy saves a 1 as 1.000e+00.
TICKED = re.compile(rf"1{_ZEROS}|[xy✓✔]|yes|true|vrai|wahr|verdadero", re.IGNORECASE)
UNTICKED = re.compile(rf"0{_ZEROS}|[-n]?|no|false|faux|falsch|falso", re.IGNORECASE)


class Entry(NamedTuple):
    """A row of a label file."""

    where: str
    path: str
    labels: list[str]  # A row may give none, or several.
    others: dict[str, str]


def rate_header(cells: list[str]) -> int:
    """A header names the photos' column. It is surer with a label's, and surest with our names."""
    names = set(map(bare, cells))
    if names.isdisjoint(PATH_NAMES) or len(cells) < 2:
        return 0
    return 1 + (not names.isdisjoint(LABEL_NAMES)) + ({"path", "label"} <= names)


def entries(table: Table) -> Iterator[Entry] | None:
    """Its rows, or None if no column holds labels."""
    where, header = table.header
    names = list(map(bare, header))
    if {"label", "confidence", "status"} <= set(names):
        raise InputError(
            f"{where}: these are a model's predictions, not a person's labels. If you have "
            "checked every row, delete the confidence and status columns."
        )
    path_name = next((name for name in PATH_NAMES if name in names), None)
    rows = [row for row in table.rows if any(row.cells) and not _repeats(row, header)]
    if not path_name:
        return None
    path = _only(table.header, [at for at, name in enumerate(names) if name == path_name], "photo")
    if named := _label_columns(header, path):
        return _read(header, rows, path, [_only(table.header, named, "label")])
    ticks = [at for at, name in enumerate(names) if name not in NO_CLASS and _ticked(rows, at)]
    return _read(header, rows, path, ticks) if len(ticks) > 1 else None


def _repeats(row: Row, header: list[str]) -> bool:
    """Files that were joined end to end repeat their header."""
    return [cell.lower() for cell in row.cells] == [name.lower() for name in header]


def _label_columns(header: list[str], path: int) -> list[int]:
    for wanted in ({"label"}, LABEL_NAMES):
        if found := [at for at, name in enumerate(header) if bare(name) in wanted]:
            return found
    if "annotation_id" in header:  # In Label Studio, the project chooses the column's name.
        return [at for at, name in enumerate(header) if name not in BOOKKEEPING and at != path]
    return []


def _only(header: Row, columns: list[int], what: str) -> int:
    if len(columns) > 1:
        names = " and ".join(repr(header.cells[at]) for at in columns)
        raise InputError(
            f"{header.where}: the columns {names} could each name the {what}. "
            f"Call just one of them {'path' if what == 'photo' else what!r}."
        )
    return columns[0]


def _ticked(rows: list[Row], at: int) -> bool:
    """Whether a column stands for a class. Most cells decide, so that a slip in one is reported."""
    cells = [row.cells[at] for row in rows if at < len(row.cells) and row.cells[at]]
    return not cells or 2 * sum(map(_is_tick, cells)) > len(cells)


def _is_tick(cell: str) -> bool:
    return bool(TICKED.fullmatch(cell) or UNTICKED.fullmatch(cell))


def _read(header: list[str], rows: list[Row], path: int, labels: list[int]) -> Iterator[Entry]:
    """With one column of `labels` its cells are the labels, and with several their names are."""
    others = {
        at: name.lower() if name.lower() in OWN_NAMES else name
        for at, name in enumerate(header)
        if at != path and at not in labels
    }
    for where, cells in rows:
        if any(cells[len(header) :]):
            raise InputError(
                f"{where}: more cells than the header has. "
                "Put quotes around a path or label that holds the separator."
            )
        cells = cells + [""] * (len(header) - len(cells))
        if len(labels) == 1:
            given = [cells[labels[0]]] if cells[labels[0]] else []
        else:
            given = [label for at in labels if (label := _tick(where, header[at], cells[at]))]
        yield Entry(where, cells[path], given, {name: cells[at] for at, name in others.items()})


def _tick(where: str, name: str, cell: str) -> str:
    if is_error_value(cell):
        return cell
    if not _is_tick(cell):
        raise InputError(f"{where}: {cell!r} under {name!r} is neither 1 nor 0. Correct it.")
    return name if TICKED.fullmatch(cell) else ""
