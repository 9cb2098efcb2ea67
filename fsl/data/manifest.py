"""The manifest: which photo, under which label, is in which part."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl.data.duplicates import Sketch, look_alikes
from fsl.data.labels import Example
from fsl.data.listing import shown_path
from fsl.data.split import Ledger, check_counts, count_photos, split_photos
from fsl.encoding.stream import Picture, process
from fsl.errors import InputError
from fsl.progress import track
from fsl.settings import SplitSettings


class Entry(NamedTuple):
    path: str
    label: str
    part: str
    digest: str


@dataclass(frozen=True)
class Manifest:
    entries: list[Entry]
    counts: dict[str, dict[str, int]]
    left_out: dict[str, str]  # Path to reason.
    ledger: Ledger


def make_manifest(
    examples: list[Example], settings: SplitSettings, ledger: Ledger, standard: Mapping[str, str]
) -> Manifest:
    photos, digests, colours, details, left_out = [], [], [], [], {}
    pictures = process((Picture(example.path) for example in examples), Sketch())
    pictures = track(pictures, "Looking for duplicates", len(examples))
    for example, picture in zip(examples, pictures, strict=True):
        if picture.error:
            left_out[shown_path(example.path)] = f"unreadable: {picture.error}"
            continue
        photos.append(example)
        digests.append(picture.digest)
        colours.append(picture.record["colours"])
        details.append(picture.record["detail"])
    if not photos:
        path, reason = next(iter(left_out.items()))
        raise InputError(f"No photo can be read; {path} is {reason}. Copy them again.")
    alike = look_alikes(np.stack(colours), np.stack(details))
    split = split_photos(photos, digests, alike, settings, ledger, standard)
    counts = count_photos(photos, split, {example.label for example in examples})
    check_counts(counts, settings.by)
    left_out |= {shown_path(photos[row].path): why for row, why in sorted(split.left_out.items())}
    entries = [
        Entry(photos[row].path.as_posix(), photos[row].label, part, digests[row])
        for row, part in split.parts.items()
    ]
    return Manifest(
        sorted(entries, key=lambda e: (e.label, e.digest)), counts, left_out, split.ledger
    )


def write_entries(file: Path, entries: list[Entry]) -> None:
    with file.open("w", encoding="utf-8", errors="surrogateescape", newline="") as out:
        csv.writer(out).writerows([Entry._fields, *entries])


def read_entries(file: Path, part: str) -> list[Entry]:
    with file.open(encoding="utf-8", errors="surrogateescape", newline="") as rows:
        return [Entry(**row) for row in csv.DictReader(rows) if row["part"] == part]
