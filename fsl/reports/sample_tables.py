"""Tables of samples, of search results and of counts."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fsl.core.errors import InputError
from fsl.core.files import replacing, shown_path
from fsl.labels.spreadsheet import CSV_ENCODING, protect
from fsl.sources.sample import Sample

if TYPE_CHECKING:
    import pandas as pd

Row = Mapping[str, object]


def sample_cells(sample: Sample) -> dict[str, object]:
    lat, lon = sample.position or (None, None)
    place = {"path": shown_path(sample.path), "lat": lat, "lon": lon}
    return {"id": sample.id, **place, **sample.part_cells(), **dict(sample.attributes)}


def samples_table(samples: Iterable[Sample], parts: Sequence[str]) -> pd.DataFrame:
    import pandas as pd

    names = ["id", "path", "lat", "lon", *parts]
    return pd.DataFrame(map(sample_cells, samples), columns=names).astype(
        {"lat": float, "lon": float}
    )


def check_table(file: Path, names: Sequence[str]) -> None:
    """Only a table with these very columns may be replaced."""
    if file.suffix.lower() != ".csv" or file.is_dir():
        raise InputError(f"{file}: name a file that ends in .csv.")
    if file.exists():
        with file.open(encoding=CSV_ENCODING, errors="replace", newline="") as text:
            if next(csv.reader(text), []) not in ([], list(map(protect, names))):
                raise InputError(
                    f"{file} holds other work, which would be lost. Name another file."
                )


def write_table(file: Path, names: Sequence[str], rows: Iterable[Row]) -> None:
    check_table(file, names)
    with replacing(file) as draft, draft.open("w", encoding=CSV_ENCODING, newline="") as out:
        writer = csv.writer(out)
        writer.writerow(map(protect, names))
        for cells in (map(row.get, names) for row in rows):
            writer.writerow(protect(cell) if isinstance(cell, str) else cell for cell in cells)
