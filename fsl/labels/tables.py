"""The tables in a text file or a workbook, as rows of text."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fsl.core.errors import InputError
from fsl.core.progress import say
from fsl.labels.label_studio import export_rows
from fsl.labels.spreadsheet import unprotect

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | {".csv", ".tsv", ".txt", ".json"}
DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50  # Titles and notes above a table are seldom longer.
MAX_BYTES = 256 << 20  # This holds a few million rows.

csv.field_size_limit(MAX_BYTES)  # A large building's outline is longer than the default allows.

Rate = Callable[[list[str]], int]  # How surely some cells are the header. With 0, they are not.


class Row(NamedTuple):
    where: str  # The file and the line or row, for a message.
    cells: list[str]


class Table(NamedTuple):
    header: Row
    rows: list[Row]


def read_tables(file: Path, rate: Rate) -> list[Table]:
    """A table for each sheet that has a header. The header is the first of the best-rated rows."""
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES >> 20} MiB. Split it.")
    if file.suffix.lower() in WORKBOOK_SUFFIXES:
        sheets = [_from_header(rows, rate) for rows in _sheets(file)]
    elif file.suffix.lower() == ".json":
        sheets = [_tasks(file)]
    else:
        sheets = [_delimited(file, rate)]
    return [Table(rows[0], rows[1:]) for rows in sheets if rows]


def _row(where: str, cells: Iterable[str]) -> Row:
    return Row(where, [unprotect(cell.strip()) for cell in cells])


def read_text(file: Path) -> str:
    """A statistical guess would misread short files, even valid UTF-8, so the order is fixed."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    if not (encoding := decoded.original_encoding or "utf").startswith("utf"):
        say(f"{file} was read as {encoding}. If its names look wrong, save it as 'CSV UTF-8'.")
    return (decoded.unicode_markup or "").replace("\0", "").replace("\ufeff", "")


def _delimited(file: Path, rate: Rate) -> list[Row]:
    lines = io.StringIO(read_text(file), newline=None).readlines()

    def rating(start: int, delimiter: str) -> int:
        nearby = lines[start : start + HEADER_WITHIN_ROWS]
        try:
            return rate(next(csv.reader(nearby, delimiter=delimiter, skipinitialspace=True), []))
        except csv.Error:
            return 0

    ways = [(start, delimiter) for start in range(HEADER_WITHIN_ROWS) for delimiter in DELIMITERS]
    start, delimiter = max(ways, key=lambda way: rating(*way))
    if not rating(start, delimiter):
        return []
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], start + 1
    try:
        for cells in reader:
            rows.append(_row(f"{file}, line {line}", cells))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: {error}. Check the quotes.") from error
    return rows


def _tasks(file: Path) -> list[Row]:
    text = read_text(file)
    try:
        return [_row(f"{file}, task {n}", cells) for n, cells in export_rows(json.loads(text))]
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise InputError(
            f"{file} is not Label Studio's export of image choices. Export it again, or as CSV."
        ) from error


def _sheets(file: Path) -> list[list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes())) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            merges = file.suffix.lower() != ".ods"  # Calamine cannot read merged cells there.
            sheets = (book.get_sheet_by_name(name, load_merged_cells=merges) for name in shown)
            return [list(_sheet_rows(sheet, file, merges)) for sheet in sheets]
    except CalamineError as error:
        raise InputError(
            f"{file} cannot be read as a workbook: {error}. Save it again, or as CSV."
        ) from error


def _sheet_rows(sheet: CalamineSheet, file: Path, merges: bool) -> Iterator[Row]:
    values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = [[_shown(value) for value in row] for row in values]
    # A cell that is merged down over several rows holds its value only in the first.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    for number, cells in enumerate(grid, 1):
        yield _row(f"{file}, sheet {sheet.name!r}, row {number}", cells)


def _shown(cell: object) -> str:
    """A workbook holds every number as a float, and an error as an object with a `value`."""
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else str(getattr(cell, "value", cell))


def _from_header(rows: list[Row], rate: Rate) -> list[Row]:
    ratings = [rate(row.cells) for row in rows[:HEADER_WITHIN_ROWS]]
    return rows[ratings.index(max(ratings)) :] if any(ratings) else []
