"""A review's answers on disk: `labels.csv`, and the skips and classes in `review.json`."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fsl.data.label_file import read_label_file, write_label_file
from fsl.data.labels import clean_label
from fsl.errors import InputError
from fsl.files import read_json, write_json

LABELS, PROGRESS = "labels.csv", "review.json"


@dataclass(frozen=True)
class Journal:
    labels: dict[Path, str] = field(default_factory=dict)
    skipped: set[Path] = field(default_factory=set)
    classes: list[str] = field(default_factory=list)  # In the order of their keys.

    @classmethod
    def read(cls, folder: Path) -> Self:
        """A label whose photo is out of reach, as on a card that is not plugged in, is kept."""
        labels: dict[Path, str] = {}
        progress: dict[str, list[str]] = {"skipped": [], "classes": []}
        if (folder / LABELS).exists():
            rows = read_label_file(folder / LABELS, keep_missing=True)
            labels = {path: clean_label(label) for path, label in rows.items()}
        if (folder / PROGRESS).exists():
            try:
                progress |= read_json(folder / PROGRESS)
            except ValueError as error:
                raise InputError(
                    f"{folder / PROGRESS} is damaged. Delete it; labels stay."
                ) from error
        skipped = {Path(os.path.normpath(folder.resolve() / path)) for path in progress["skipped"]}
        return cls(labels, skipped, progress["classes"])

    def write(self, folder: Path, before: "Journal | None" = None) -> None:
        if not before or self.labels != before.labels:
            write_label_file(folder / LABELS, self.labels)
        if not before or (self.skipped, self.classes) != (before.skipped, before.classes):
            skipped = sorted(os.path.relpath(path, folder.resolve()) for path in self.skipped)
            write_json(folder / PROGRESS, {"classes": self.classes, "skipped": skipped})
