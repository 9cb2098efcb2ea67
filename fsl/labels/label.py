"""A sample with its label, and what a label may hold."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from fsl.core.errors import InputError
from fsl.core.progress import say
from fsl.sources.sample import Sample

PARTS = ("train", "val", "test")


class LabelledSample(NamedTuple):
    sample: Sample
    label: str
    part: str = ""  # One of `PARTS`, where a folder or a split has given it one.
    notes: tuple[tuple[str, str], ...] = ()  # Its other cells in a label file, by column.

    @property
    def path(self) -> Path:
        return self.sample.path

    def note(self, name: str) -> str:
        return dict(self.notes).get(name, "")

    def noted(self, name: str, text: str) -> LabelledSample:
        return self._replace(notes=tuple((dict(self.notes) | {name: text}).items()))


def one_label_each(labelled: Iterable[LabelledSample]) -> list[LabelledSample]:
    """One of each sample's copies. A sample with several labels is reported and left out."""
    copies = defaultdict(list)
    for one in labelled:
        copies[one.sample.id].append(one)
    kept = []
    for same in copies.values():
        if len({one.label for one in same}) == 1:
            kept.append(same[0])
        else:
            places = " and ".join(f"{one.sample.describe()} ({one.label})" for one in same)
            say(f"Left out {places}: one photo under several labels.")
    return kept


def clean_label(label: object) -> str:
    text = re.sub("[\0\u200b\ufeff]", "", str(label))  # Exports and pasting leave such padding.
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if any(unicodedata.category(character) in {"Cc", "Cs"} for character in name):
        raise InputError(f"The label {name!r} holds a character that is not text. Retype it.")
    if not name or label is None or label != label:  # An empty cell in pandas is NaN.
        raise InputError("A label is empty. Give every class a name.")
    return name
