"""The label CSV: columns `path` and `label`, as people and spreadsheets save it."""

import csv
import io
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from pathlib import Path

from fsl.data.listing import shown_path
from fsl.data.spreadsheet import protect, unprotect
from fsl.errors import InputError
from fsl.files import replacing

DELIMITERS = ",;\t|"
HEADER_WITHIN_LINES = 50


def read_label_file(file: Path, *, keep_missing: bool = False) -> dict[Path, str]:
    """Each photo's label. Paths count from the file's folder; a row with no label is skipped."""
    labels: dict[Path, str] = {}
    names_in = cache(_names_in)
    for line, written, label in _rows(file):
        if not written:
            raise InputError(f"{file}, line {line}: the label {label!r} has no path. Add one.")
        typed = file.parent.resolve() / written.replace("\\", "/")
        typed = Path(os.path.normpath(typed))
        path = _locate(typed, names_in)
        if not (keep_missing or (path and path.is_file())):
            raise InputError(
                f"{file}, line {line}: no photo at {typed}. "
                "Write paths in full, or from the folder that holds the CSV."
            )
        if (other := labels.setdefault(path or typed, label)) != label:
            raise InputError(
                f"{file}, line {line}: {written} is labelled both {other!r} and {label!r}. "
                "Remove one of the rows."
            )
    return labels


def is_label_file(file: Path) -> bool:
    try:
        return file.is_file() and any(_rows(file))
    except InputError:
        return False


def write_label_file(file: Path, labels: Mapping[Path, str]) -> None:
    folder = file.parent.resolve()
    with replacing(file) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(["path", "label"])
        for path, label in labels.items():
            writer.writerow([protect(shown_path(os.path.relpath(path, folder))), protect(label)])


def _rows(file: Path) -> Iterator[tuple[int, str, str]]:
    """The line number, path and label of each labelled row."""
    try:
        lines = io.StringIO(file.read_text("utf-8-sig")).readlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    start, delimiter, header = _header(file, lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            line = start + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{file}, line {line}: more cells than the header has. "
                    f"Put quotes around a path or label that holds {delimiter!r}."
                )
            row = dict(zip(header, (unprotect(cell.strip()) for cell in cells), strict=False))
            path, label = row.get("path", ""), row.get("label", "")
            if label and (path.lower(), label.lower()) != ("path", "label"):
                yield line, path, label
    except csv.Error as error:
        line = start + reader.line_num
        raise InputError(f"{file}, line {line}: {error}. Check the quotes.") from error


def _header(file: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its column names."""
    for number, line in enumerate(lines[:HEADER_WITHIN_LINES], 1):
        for delimiter in DELIMITERS:
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            if not {"path", "label"} <= set(header):
                continue
            if header.count("path") + header.count("label") > 2:
                raise InputError(f"{file}, line {number}: two columns share a name. Rename one.")
            if {"confidence", "status"} <= set(header):
                raise InputError(
                    f"{file} holds a model's predictions, not a person's labels. If you have "
                    "checked every row, delete the confidence and status columns."
                )
            return number, delimiter, header
    raise InputError(f"{file} has no header row with the columns 'path' and 'label'. Add one.")


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _names_in(folder: Path) -> dict[str, list[Path]]:
    names = defaultdict(list)
    for path in folder.iterdir() if folder.is_dir() else ():
        names[_folded(path.name)].append(path)
    return names


def _locate(path: Path, names_in: Callable[[Path], dict[str, list[Path]]]) -> Path | None:
    """The one existing path that differs from `path` at most in accents' form and in case."""
    if path.exists():
        return path
    parent = _locate(path.parent, names_in)
    matches = names_in(parent).get(_folded(path.name), []) if parent else []
    return matches[0] if len(matches) == 1 else None
