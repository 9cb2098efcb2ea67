"""What a person has said in a review. Each answer is kept under its sample's id."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from fsl.core.errors import InputError
from fsl.labels.label import LabelledSample
from fsl.labels.spelling import spellings
from fsl.sources.sample import Sample

REMOVED = ""  # This is the new name of a class that the person has removed.


def key_of(sample: Sample) -> str:
    """Its id. A label that came without one goes by its path until the photo turns up there."""
    return sample.id or sample.describe()


class Imported(NamedTuple):
    """A label as the user's own file or class folders last gave it."""

    sample: Sample
    label: str
    source: str  # That file or folder. It is empty for a mapping.
    answered: bool = False  # The person has also answered for this sample in the review.


class Landmark(NamedTuple):
    """A sample by which a review knows its survey again. The size tells which files to try."""

    sample: Sample
    file_size: int


@dataclass(frozen=True)
class Record:
    """Every change makes a new record, so other threads may read one without a lock."""

    labels: Mapping[str, LabelledSample] = field(default_factory=dict)  # The oldest comes first.
    skipped: Mapping[str, Sample] = field(default_factory=dict)
    classes: tuple[str, ...] = ()  # They are in the order of their keys on the page.
    renamed: Mapping[str, str] = field(default_factory=dict)  # From former class names.
    imported: Mapping[str, Imported] = field(default_factory=dict)
    disputed: Mapping[str, str] = field(default_factory=dict)  # Rival labels that await an answer.
    landmarks: tuple[Landmark, ...] = ()
    audit: Mapping[str, Any] | None = None  # It says how the random checks are drawn.

    def label_of(self, sample: Sample) -> str | None:
        return self.labels[sample.id].label if sample.id in self.labels else None

    def class_name(self, label: str) -> str:
        """What a class of an imported file or of a starting model is called in this review.

        It is `REMOVED` for a class that the person has removed.
        """
        name = spellings([label], [*self.renamed, *self.classes])[label]
        return name if name in self.classes else self.renamed.get(name, name)

    def with_answer(self, sample: Sample, label: str | None, *, skipped: bool = False) -> Self:
        """Set or clear a sample's label and its skip. That also settles any dispute over it."""
        key, imported = sample.id, dict(self.imported)
        labels, skips = _without(self.labels, key), _without(self.skipped, key)
        if label:
            label = spellings([label], self.classes)[label]
            notes = self.labels[key].notes if key in self.labels else ()
            labels[key] = LabelledSample(sample, label, notes=notes)
        if skipped:
            skips[key] = sample
        if key in imported:
            imported[key] = imported[key]._replace(answered=True)
        disputed = _without(self.disputed, key)
        record = replace(self, labels=labels, skipped=skips, imported=imported, disputed=disputed)
        return record.with_classes([label] if label else [])

    def with_classes(self, names: Iterable[str]) -> Self:
        added = spellings((name for name in names if name != REMOVED), self.classes).values()
        return replace(self, classes=tuple(dict.fromkeys([*self.classes, *added])))

    def with_class_name(self, name: str, former: str | None) -> Self:
        """Add a class, or rename `former`."""
        if name.casefold() in {other.casefold() for other in self.classes if other != former}:
            raise InputError(f"There is a class {name} already. You can merge another into it.")
        if former is None:
            return self.with_classes([name])
        classes = tuple(name if other == former else other for other in self.classes)
        return replace(self._with_labels_moved(former, name), classes=classes)

    def without_class(self, name: str, into: str = REMOVED) -> Self:
        """Merge a class into another, or else remove it with its labels."""
        if into == name:
            raise InputError(f"Choose another class to merge {name} into.")
        classes = tuple(other for other in self.classes if other != name)
        return replace(self._with_labels_moved(name, into), classes=classes)

    def with_import(self, given: Iterable[LabelledSample], source: str) -> Self:
        """A three-way merge of what `source` says now, what it said before, and our labels.

        Its additions, corrections and removals are taken, except where they clash with an answer
        given in the review. There the answer stands, and the sample is disputed. A removed class
        comes back only for rows that are new or changed, which would otherwise be lost.
        """
        labels, imported, disputed = dict(self.labels), dict(self.imported), dict(self.disputed)
        current = {one.sample.id: one for one in given}
        for key, before in self.imported.items():
            if source and before.source == source and key not in current:
                del imported[key]
                disputed.pop(key, None)
                if not self._is_answered(key):
                    labels.pop(key, None)
        for key, one in current.items():
            name, answered = self.class_name(one.label) or one.label, self._is_answered(key)
            imported[key] = Imported(one.sample, one.label, source, answered)
            if key in self.imported and self.imported[key].label.casefold() == one.label.casefold():
                continue
            disputed.pop(key, None)
            if not answered:
                labels[key] = LabelledSample(one.sample, name)
            elif labels[key].label != name:
                disputed[key] = name
        record = replace(self, labels=labels, imported=imported, disputed=disputed)
        return record.with_classes(
            sorted({*(o.label for o in labels.values()), *disputed.values()})
        )

    def with_places(self, found: Mapping[str, Sample]) -> Self:
        """Note where samples are now, so that the label file's paths stay good."""
        labels = {
            key: one._replace(sample=found.get(key, one.sample)) for key, one in self.labels.items()
        }
        skipped = {key: found.get(key, sample) for key, sample in self.skipped.items()}
        return replace(self, labels=labels, skipped=skipped)

    def _with_labels_moved(self, former: str, name: str) -> Self:
        """The move is remembered, since imported files and starting models keep the old name."""

        def new(label: str) -> str:
            return name if label == former else label

        labels = {
            key: one._replace(label=new(one.label))
            for key, one in self.labels.items()
            if new(one.label) != REMOVED
        }
        disputed = {
            key: new(rival)
            for key, rival in self.disputed.items()
            if key in labels and new(rival) not in {REMOVED, labels[key].label}
        }
        renamed = {old: new(label) for old, label in self.renamed.items()} | {former: name}
        return replace(self, labels=labels, disputed=disputed, renamed=renamed)

    def _is_answered(self, key: str) -> bool:
        """Whether a sample's label was given in the review, and not merely imported."""
        if key not in self.labels:
            return False
        before = self.imported.get(key)
        return (
            not before or before.answered or self.class_name(before.label) != self.labels[key].label
        )


def _without(mapping: Mapping, key: str) -> dict:
    return {other: value for other, value in mapping.items() if other != key}
