"""One review: what the page may ask and answer. Every answer goes to disk at once."""

from collections import Counter
from itertools import islice
from typing import Any

from fsl.core.errors import InputError
from fsl.labels.label import LabelledSample
from fsl.labels.record import REMOVED, Record
from fsl.reports.page_data import attributes_of, outline_path, unit_of
from fsl.review.atlas import Atlas
from fsl.review.base import BaseSurvey
from fsl.review.refitter import RECENT_LABELS, Refitter
from fsl.review.results import Results
from fsl.sources.sample import Sample

GALLERY_PAGE = 60
CHECKS_AT_A_TIME = 20
NAMED_FILES = 50  # A longer list of faulty files would not be read on the page.
# Checks are offered once the last ten labels change under this share of the predictions, and in
# any case from the number of labels at which the survey test's curves have flattened.
SETTLED_SHARE, ENOUGH_LABELS = 0.01, 60


class ConflictError(InputError):
    """The page acted on a state that another tab has since changed."""


class Session:
    def __init__(self, survey: BaseSurvey) -> None:
        self.survey, self.engine, self.refitter = survey, survey.engine, Refitter(survey)
        folder = self.engine.store.folder
        assert folder
        self.results, self.atlas = Results(survey, folder), Atlas(survey.index)

    def answer(
        self, sample: Sample, label: str | None, skipped: bool, expected: str | None
    ) -> None:
        """Set or clear a label, provided that the sample still has the one that the page showed."""

        def change(record: Record) -> Record:
            if (present := record.label_of(sample)) not in {expected, label}:
                now = f"labelled this photo {present}" if present else "removed this photo's label"
                raise ConflictError(f"Another tab has {now}. Answer again to overrule it.")
            _check_classes(record, label)
            return record.with_answer(sample, label, skipped=skipped)

        self.engine.change(change)
        self.refitter.wake()

    def name_class(self, name: str, former: str | None) -> None:
        """Add a class, or rename `former`."""

        def change(record: Record) -> Record:
            _check_classes(record, former)
            return record.with_class_name(name, former)

        self.engine.change(change)
        self.refitter.wake(renamed=former is not None)

    def remove_class(self, name: str, into: str | None, labels: int) -> None:
        """Merge or remove a class, provided that it has as many labels as the person was told."""

        def change(record: Record) -> Record:
            _check_classes(record, name, into)
            if (present := _sizes(record)[name]) != labels:
                raise ConflictError(
                    f"{name} has {present:,} label(s) by now, so it was left alone. Look again."
                )
            return record.without_class(name, into or REMOVED)

        self.engine.change(change)
        self.refitter.wake(renamed=True)

    def state(self) -> dict[str, Any]:
        """Its counts are of this survey alone, though labels from others teach the model too."""
        index, refitter = self.survey.index, self.refitter
        revision, complete, record = refitter.revision, index.complete, self.survey.record
        samples, missing = index.scanned[:], self.survey.missing if complete else []
        lost = {one.sample.id for one in missing}
        questions = [
            self.survey.find(key) for key in record.disputed if complete and key not in lost
        ]
        unanswered = [
            sample
            for sample in refitter.suggestions
            if sample.id not in record.labels and sample.id not in record.skipped
        ]
        classes = self._classes(record)
        labelled, change = sum(one["labelled"] for one in classes), refitter.change()
        elsewhere = sum(not index.find(key) for key in record.labels) - len(missing)
        return {
            "revision": revision,
            "unit": unit_of({sample.kind for sample in samples}),
            "photos": len(samples) + len(index.unreadable),
            "encoded": len(samples),
            "placed": sum(sample.position is not None for sample in samples),
            "progress": index.progress,
            "unreadable": len(index.unreadable),
            "missing": len(missing),
            "faults": self._faults(missing),
            "elsewhere": elsewhere if complete else 0,
            "complete": complete,
            "learning": refitter.busy,
            "failure": refitter.failure,
            "classes": classes,
            "queue": [self.describe(sample) for sample in [*questions, *unanswered]],
            "change": change,
            "offer_checks": labelled >= ENOUGH_LABELS or _is_settled(change),
            "counts": refitter.estimate,
            "cautions": refitter.cautions,
            "results": self.results.state(),
        }

    def describe(self, sample: Sample) -> dict[str, Any]:
        record, (guess, confidence) = self.survey.record, self._guess(sample)
        return {
            "id": sample.id,
            "name": sample.name,
            "attributes": attributes_of(sample),
            "outline": outline_path(sample),
            "before": bool(sample.before),
            "label": record.label_of(sample),
            "rival": record.disputed.get(sample.id),
            "skipped": sample.id in record.skipped,
            "guess": guess,
            "confidence": confidence,
        }

    def gallery(self, name: str, shown: list[str], *, more: bool, own: bool) -> dict[str, Any]:
        """How the samples that the page shows stand now and, with `more`, the class's next ones.

        Every refit changes a class's order, so a page is not asked for by its number.
        With `own`, only the person's labels count, and the latest comes first.
        """
        record, find, seen = self.survey.record, self.survey.index.find, set(shown)
        if own:
            keys = [key for key, one in record.labels.items() if one.label == name]
            members = list(filter(None, map(find, reversed(keys))))
        else:
            members = self._members(record, name)
        others = list({one.id: one for one in members if one.id not in seen}.values())
        added = others[: GALLERY_PAGE if more else 0]
        samples = [*filter(None, map(find, shown)), *added]
        return {
            "total": len(members),
            "left": len(others) - len(added),
            "photos": list(map(self.describe, samples)),
        }

    def map_classes(self) -> dict[str, Any]:
        """Each of the atlas's rows has a place among the classes, or else -1."""
        edition, sorting = self.atlas.edition, self.refitter.sorting(self.survey.record)
        return {"edition": edition, "classes": sorting.classes, "places": sorting.places.tolist()}

    def search(self, like: list[Sample], text: str | None) -> list[dict[str, Any]]:
        """The best matches that have no label yet."""
        labels = self.engine.record.labels
        unlabelled = (one for one, _ in self.engine.search(like, text) if one.id not in labels)
        return list(map(self.describe, islice(unlabelled, GALLERY_PAGE)))

    def checks(self) -> list[dict[str, Any]]:
        """The next random checks, in their order."""
        update = self.refitter.update
        if len(update.probabilities) < len(self.engine.index.samples):
            update = self.engine.update()
        return list(map(self.describe, self.engine.draw_checks(CHECKS_AT_A_TIME, update)))

    def pictured(self, sample: Sample) -> Sample:
        """The sample whose picture shows this one."""
        return sample

    def _guess(self, sample: Sample) -> tuple[str, float] | tuple[None, None]:
        return self.refitter.guess(sample)

    def _members(self, record: Record, name: str) -> list[Sample]:
        return self.refitter.sorting(record).members(name)

    def _counts(self, record: Record) -> tuple[list[int], list[int]]:
        """For each class, the person's labels in this survey, and the model's."""
        sorting = self.refitter.sorting(record)
        return sorting.counts(by_person=True), sorting.counts(by_person=False)

    def _faults(self, missing: list[LabelledSample]) -> list[dict[str, Any]]:
        """Files are named. Outlines can fail by the thousand, so they are counted by cause."""
        failures = self.survey.index.unreadable[:]
        causes = Counter(one.error for one in failures if one.sample.kind == "building")
        lists = {
            "Files that cannot be read": [
                f"{one.sample.describe()}: {one.error}"
                for one in failures
                if one.sample.kind != "building"
            ],
            "Outlines with no picture": [f"{cause} ({n:,})" for cause, n in causes.most_common()],
            "Labelled, but not found": [one.sample.describe() for one in missing],
        }
        return [
            {"title": title, "lines": lines[:NAMED_FILES], "more": len(lines[NAMED_FILES:])}
            for title, lines in lists.items()
            if lines
        ]

    def _classes(self, record: Record) -> list[dict[str, Any]]:
        counts, sizes, inherited = self._counts(record), _sizes(record), Counter[str]()
        if start := self.engine.start:
            for name, count in start.examples.counts().items():
                inherited[record.class_name(name)] += count
        return [
            {
                "name": name,
                "labelled": labelled,
                "predicted": predicted,
                "labels": sizes[name],
                "inherited": inherited[name],
            }
            for name, labelled, predicted in zip(record.classes, *counts, strict=True)
        ]


def _sizes(record: Record) -> Counter[str]:
    return Counter(one.label for one in record.labels.values())


def _check_classes(record: Record, *names: str | None) -> None:
    for name in names:
        if name is not None and name not in record.classes:
            raise ConflictError(f"There is no class {name} any more. Choose again.")


def _is_settled(change: dict[str, int] | None) -> bool:
    if not change or change["labels"] < RECENT_LABELS:
        return False
    return change["changed"] < SETTLED_SHARE * change["of"]
