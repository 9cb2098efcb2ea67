"""The manifest: which sample, under which label, is in which part."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fsl.core.errors import InputError
from fsl.core.progress import track
from fsl.datasets.split import NO_PAIRS, Ledger, count_photos, split_photos
from fsl.features.duplicates import Sketch, look_alikes
from fsl.features.stream import process, process_labelled
from fsl.labels.label import LabelledSample
from fsl.labels.origins import GROUP, NOTES, Origins
from fsl.settings import SplitSettings
from fsl.sources.sample import PART_COLUMNS, Sample
from fsl.sources.source import Picture

COLUMNS = ("path", "label", "part", "digest", "id", *PART_COLUMNS, *NOTES)


@dataclass(frozen=True)
class Manifest:
    """Each entry's notes name its group of overlapping photos, and how it came to be labelled."""

    entries: list[LabelledSample]
    spare: list[LabelledSample]  # They are among those left out, as they lie between two parts.
    counts: dict[str, dict[str, int]]
    left_out: dict[str, str]  # This maps each place to the reason.
    ledger: Ledger


def make_manifest(
    labelled: list[LabelledSample],
    settings: SplitSettings,
    ledger: Ledger,
    standard: Mapping[str, str],
    origins: Origins | None = None,
) -> Manifest:
    """An archive of the user's own has `origins`. Only there are overlapping frames looked for."""
    photos, colours, details, left_out = [], [], [], {}
    for one, result in process_labelled(labelled, Sketch(), "Looking for duplicates"):
        if result.error:
            left_out[one.sample.describe()] = f"unreadable: {result.error}"
            continue
        photos.append(one._replace(notes=tuple((origins or {}).get(one.sample.id, {}).items())))
        colours.append(result.record["colours"])
        details.append(result.record["detail"])
    if not photos:
        path, reason = next(iter(left_out.items()))
        raise InputError(f"No photo can be read; {path} is {reason}. Copy them again.")
    pairs, same = look_alikes(np.stack(colours), np.stack(details))
    # Two roofs may look alike, but their positions have settled whether they are the same ground.
    placed = np.array([bool(one.note(GROUP) and one.sample.position) for one in photos])
    alike = pairs[unsettled := ~placed[pairs].all(1)], same[unsettled]
    overlaps = NO_PAIRS if origins is None else _overlaps(photos)
    split = split_photos(photos, alike, settings, ledger, standard, overlaps)
    counts = count_photos(photos, split, {one.label for one in labelled})
    left_out |= {photos[row].sample.describe(): why for row, why in sorted(split.left_out.items())}
    entries = []
    for group in split.groups:
        name = min(photos[row].sample.id for row in group)
        entries += [photos[row].noted(GROUP, name)._replace(part=split.parts[row]) for row in group]
    entries.sort(key=lambda one: (one.label, one.sample.checksum, one.sample.time or 0))
    spare = [photos[row].noted(GROUP, "")._replace(part="") for row in sorted(split.spare)]
    return Manifest(entries, spare, counts, left_out, split.ledger)


def write_entries(file: Path, entries: list[LabelledSample]) -> None:
    with file.open("w", encoding="utf-8", errors="surrogateescape", newline="") as out:
        writer = csv.DictWriter(out, COLUMNS)
        writer.writeheader()
        for sample, label, part, notes in entries:
            cells = {"path": sample.path.as_posix(), "digest": sample.checksum, "id": sample.id}
            cells |= {"label": label, "part": part, **dict(notes)}
            writer.writerow(cells | sample.part_cells())


def read_entries(file: Path, *parts: str) -> list[LabelledSample]:
    """Those of some parts, or else all."""
    with file.open(encoding="utf-8", errors="surrogateescape", newline="") as rows:
        return [_entry(row) for row in csv.DictReader(rows) if not parts or row["part"] in parts]


def _entry(row: dict[str, str]) -> LabelledSample:
    sample = replace(Sample.from_cells(Path(row["path"]), row), checksum=row["digest"])
    notes = tuple((name, row[name]) for name in NOTES if row.get(name))
    return LabelledSample(sample, row["label"], row["part"], notes)


def _overlaps(photos: list[LabelledSample]) -> np.ndarray:
    """Among whole photos. The samples of one clip or raster have their own group already."""
    from fsl.features.overlap import Ground, same_ground

    rows = [row for row, one in enumerate(photos) if one.sample.is_whole_file]
    rows = [row for row in rows if not photos[row].note(GROUP)]
    rows.sort(key=lambda row: photos[row].path.name)
    if len(rows) < 2:
        return NO_PAIRS
    pictures = track((Picture(photos[row].sample) for row in rows), "Comparing ground", len(rows))
    return np.array(rows)[same_ground([result.record for result in process(pictures, Ground())])]
