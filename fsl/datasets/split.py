"""Dividing photos into train, val and test parts, such that no picture is in two of them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from fsl.core.errors import InputError
from fsl.core.files import fingerprint
from fsl.datasets.buffers import buffer_rows, linked_groups
from fsl.labels.label import PARTS, LabelledSample
from fsl.labels.origins import GROUP
from fsl.settings import SplitSettings

FEWEST = 2  # An episode needs this many photos of a class, and this many classes, in each part.
KEY_LENGTH = 16  # Ledgers of format 1 hold this much of a file's checksum.
NO_PAIRS = np.empty((0, 2), int)

Ledger = dict[str, str]  # It holds the part of every sample's id, and of every "class <name>".


@dataclass
class Split:
    """Each photo's row is in either `parts` or `left_out`, which gives the reason."""

    ledger: Ledger
    parts: dict[int, str] = field(default_factory=dict)
    left_out: dict[int, str] = field(default_factory=dict)
    spare: list[int] = field(default_factory=list)  # These are sound, but lie between two parts.
    groups: list[list[int]] = field(default_factory=list)  # They hold the rows that have a part.


def split_photos(
    photos: Sequence[LabelledSample],
    look_alikes: tuple[np.ndarray, np.ndarray],
    settings: SplitSettings,
    ledger: Ledger,
    standard: Mapping[str, str] | None = None,
    overlaps: np.ndarray = NO_PAIRS,
) -> Split:
    """Assign the photos that `ledger` does not know.

    `standard` gives classes their parts, and `overlaps` pairs the photos of the same ground.
    """
    return _Splitter(photos, look_alikes, settings, ledger, standard or {}).run(overlaps)


def count_photos(
    photos: Sequence[LabelledSample], split: Split, classes: set[str]
) -> dict[str, dict[str, int]]:
    """For each class, its photos in each part."""
    counts = {label: dict.fromkeys(PARTS, 0) for label in sorted(classes)}
    for row, part in split.parts.items():
        counts[photos[row].label][part] += 1
    return counts


def shortage(counts: dict[str, dict[str, int]], by: str) -> str:
    """Why some part cannot give episodes, if that is so."""
    for label, parts in counts.items():
        needed = [count for count in parts.values() if count or by == "photo"]
        if needed and min(needed) < FEWEST:
            have = ", ".join(f"{count} {part}" for part, count in parts.items())
            remedy = (
                f"so a class needs at least {3 * FEWEST}. Add some, or remove the class"
                if sum(needed) < FEWEST * len(needed)
                else "and photos keep their parts. Add some, or change split.seed"
            )
            return (
                f"The class {label!r} has too few distinct photos: {have}. "
                f"Each part needs {FEWEST}, {remedy}."
            )
    for part in PARTS:
        if len(present := [label for label in counts if counts[label][part]]) < FEWEST:
            return (
                f"The {part} part has {len(present)} class(es), {present}, and needs {FEWEST}. "
                "Add a class; a split by class needs at least four."
            )
    return ""


class _Splitter:
    def __init__(
        self,
        photos: Sequence[LabelledSample],
        look_alikes: tuple[np.ndarray, np.ndarray],
        settings: SplitSettings,
        ledger: Ledger,
        standard: Mapping[str, str],
    ) -> None:
        self.photos, self.settings = photos, settings
        self.keys = [photo.sample.id for photo in photos]
        self.checksums = [photo.sample.checksum[:KEY_LENGTH] for photo in photos]
        self.split = Split(dict(ledger))
        for key, checksum in zip(self.keys, self.checksums, strict=True):
            if checksum in ledger:
                self.split.ledger.setdefault(key, ledger[checksum])
        pairs, same = look_alikes
        groups = [photo.note(GROUP) or photo.sample.group for photo in photos]
        self.near = np.vstack([pairs, _pairs_of_equals(groups)])
        self.same = np.vstack([pairs[same], _pairs_of_equals(self.keys)])
        by_class = settings.by == "class"
        classes = self._assign_classes(standard) if by_class else {}
        self.given = [classes.get(photo.label, photo.part) for photo in photos]
        # Parts that nothing was put in are carved out of the training photos.
        filled: dict[str, set[str]] = defaultdict(set)
        for photo, part in zip(photos, self.given, strict=True):
            filled["" if by_class else photo.label].add(part)
        self.choices = [
            _choices(part, filled["" if by_class else photo.label])
            for photo, part in zip(photos, self.given, strict=True)
        ]

    def run(self, overlaps: np.ndarray) -> Split:
        self._drop_copies()
        parts, ledger = self.split.parts, self.split.ledger
        rows = [row for row in range(len(self.photos)) if row not in self.split.left_out]
        settled = {row for row in rows if ledger.get(self.keys[row]) in self.choices[row]}
        parts |= {row: ledger[self.keys[row]] for row in settled}
        parts |= {row: self.choices[row][0] for row in rows if len(self.choices[row]) == 1}
        near = np.vstack([self.near, overlaps])
        if len(overlaps):
            between = buffer_rows(near, rows, parts, self.settings.ratio)
            self._set_aside(between, "it shows the same ground as photos in another part")
        for group in linked_groups(near, settled - set(self.split.left_out)):
            self._keep_one_part(group, set())
        groups = linked_groups(near, set(rows) - set(self.split.left_out))
        self._assign_photos(groups)
        for group in groups:
            self._keep_one_part(group, settled)
        ledger |= {self.keys[row]: parts[row] for row in parts if len(self.choices[row]) > 1}
        self.split.groups = linked_groups(near, parts)
        return self.split

    def _assign_classes(self, standard: Mapping[str, str]) -> dict[str, str]:
        ledger, classes = self.split.ledger, dict(standard)
        for photo in self.photos:
            if photo.part and classes.setdefault(photo.label, photo.part) != photo.part:
                raise InputError(
                    f"The class {photo.label!r} is in {classes[photo.label]} and in {photo.part}. "
                    "Keep each class in one part, or set split.by to photo."
                )
        labels = sorted({photo.label for photo in self.photos}, key=self._priority)
        classes = {k: ledger[f"class {k}"] for k in labels if f"class {k}" in ledger} | classes
        choices = PARTS if len(labels) >= 3 * FEWEST else ("train", "test")
        for label in labels:
            if label not in classes:
                part = self._most_underfilled(Counter(classes.values()), choices, 1)
                classes[label] = ledger[f"class {label}"] = part
        return classes

    def _drop_copies(self) -> None:
        """Of one picture's copies, keep one file in one part, if they agree on its label."""
        for group in linked_groups(self.same, range(len(self.photos))):
            group.sort(key=lambda row: ("", *PARTS).index(self.given[row]), reverse=True)
            first = group[0]
            rivals = group
            if self.settings.by == "class":  # A test class keeps its photos; training loses them.
                rivals = [row for row in group if self.given[row] == self.given[first]]
            if len(labels := sorted({self.photos[row].label for row in rivals})) > 1:
                self._leave_out(group, f"the same photo is labelled {' and '.join(labels)}")
                continue
            originals: dict[str, int] = {}
            for row in group:
                if row not in rivals or originals.setdefault(self.keys[row], row) != row:
                    place = f" in {self.given[first]}" if self.given[first] else ""
                    self._leave_out(
                        [row], f"a copy of a photo of {self.photos[first].label}{place}"
                    )

    def _assign_photos(self, groups: list[list[int]]) -> None:
        """A group's new photos join its other ones, or else the part furthest below its share."""
        parts = self.split.parts
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for row, part in parts.items():
            counts[self.photos[row].label][part] += 1
        priorities = [min(self._priority(self.checksums[row]) for row in group) for group in groups]
        for _, group in sorted(
            zip(priorities, groups, strict=True), key=lambda g: (-len(g[1]), g[0])
        ):
            if not (new := [row for row in group if row not in parts]):
                continue
            taken = [parts[row] for row in group if row in parts]
            label, choices = self.photos[new[0]].label, self.choices[new[0]]
            part = taken[0] if taken else self._most_underfilled(counts[label], choices, len(new))
            for row in new:
                parts[row] = part if part in self.choices[row] else self.choices[row][0]
                counts[self.photos[row].label][parts[row]] += 1

    def _keep_one_part(self, group: list[int], settled: set[int]) -> None:
        """Settled photos stay. Without any, test goes before val, and val before train."""
        parts = self.split.parts
        held = {parts[row] for row in group if row in settled}
        held = held or {max((parts[row] for row in group), key=PARTS.index)}
        strays = [row for row in group if row not in settled and {parts[row]} != held]
        self._set_aside(strays, f"nearly the same as a photo in {' and '.join(sorted(held))}")

    def _most_underfilled(self, counts: Counter[str], choices: Sequence[str], size: int) -> str:
        if size <= FEWEST and counts[emptiest := min(choices, key=counts.__getitem__)] < FEWEST:
            return emptiest
        shares = {part: self.settings.ratio[PARTS.index(part)] for part in choices}
        each = (sum(counts[part] for part in choices) + size) / sum(shares.values())
        return max(choices, key=lambda part: shares[part] * each - counts[part])

    def _set_aside(self, rows: list[int], reason: str) -> None:
        self._leave_out(rows, reason)
        self.split.spare += rows

    def _leave_out(self, rows: list[int], reason: str) -> None:
        for row in rows:
            self.split.parts.pop(row, None)
            self.split.left_out[row] = reason

    def _priority(self, name: str) -> str:
        """A random but repeatable order."""
        return fingerprint(self.settings.seed, name)


def _pairs_of_equals(names: Sequence[str]) -> np.ndarray:
    """Each row, paired with the first row that has the same name: [N, 2]."""
    _, firsts, places = np.unique(names, return_index=True, return_inverse=True)
    return np.column_stack([firsts[places], np.arange(len(names))])


def _choices(given: str, filled: set[str]) -> tuple[str, ...]:
    if given == "train":
        return ("train", *(part for part in PARTS[1:] if part not in filled))
    return (given,) if given else PARTS
