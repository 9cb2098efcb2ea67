"""Tables of results, as CSV and as Markdown."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from fsl.core.files import write_text
from fsl.labels.spreadsheet import BYTE_ORDER_MARK

Row = dict[str, str | float]


def write_table(stem: Path, caption: str, rows: list[Row]) -> str:
    """Write STEM.csv and STEM.md, and return the Markdown."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _names(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    write_text(stem.with_suffix(".csv"), BYTE_ORDER_MARK + text.getvalue())
    write_text(stem.with_suffix(".md"), page := f"{caption}\n\n{markdown(rows)}\n")
    return page


def _names(rows: Sequence[Mapping[str, object]]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def escape(text: str) -> str:
    """As Markdown that shows this very text."""
    return re.sub(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown(rows: Sequence[Mapping[str, object]]) -> str:
    """A column named `X ci95` is folded into the column X."""
    names = [name for name in _names(rows) if not name.endswith(" ci95")]

    def cell(row: Mapping[str, object], name: str) -> str:
        interval = row.get(f"{name} ci95")
        return (
            escape(str(row.get(name, "")))
            if interval is None
            else f"{row[name]:.1f} ± {interval:.1f}"
        )

    lines = [names, ["---"] * len(names), *([cell(row, name) for name in names] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
