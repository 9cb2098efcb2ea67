"""One review: what the page may ask and answer. Every answer goes to disk at once."""

import threading
from collections import Counter
from itertools import islice
from typing import Any

from fsl.core.errors import InputError
from fsl.labels.label import clean_label
from fsl.labels.record import Record
from fsl.reports.outputs import check_outputs, write_outputs
from fsl.reports.sample_tables import write_table
from fsl.reports.writers import Summary
from fsl.review.refitter import RECENT_LABELS, Refitter
from fsl.review.survey import Survey
from fsl.sources.listing import part_columns
from fsl.sources.sample import Sample

GALLERY_PAGE = 60
RESULTS = ("predictions.csv", "predictions.geojson", "predictions.html")
COUNTS = "counts.csv"
CHECKS_AT_A_TIME = 20
# Checks are offered once the last ten labels change under this share of the predictions, and in
# any case from the number of labels at which the survey test's curves have flattened.
SETTLED_SHARE, ENOUGH_LABELS = 0.01, 60


class ConflictError(InputError):
    """The page acted on a state that another tab has since changed."""


class Session:
    def __init__(self, survey: Survey) -> None:
        self.survey, self.engine, self.refitter = survey, survey.engine, Refitter(survey)
        folder = self.engine.store.folder
        assert folder
        self.folder, self.label_file = folder.path, folder.label_file
        self._exporting = threading.Lock()

    def answer(
        self, sample: Sample, label: str | None, skipped: bool, expected: str | None
    ) -> None:
        """Set or clear a label, provided that the sample still has the one that the page showed."""

        def change(record: Record) -> Record:
            if (present := record.label_of(sample)) not in {expected, label}:
                now = f"labelled this photo {present}" if present else "removed this photo's label"
                raise ConflictError(f"Another tab has {now}. Answer again to overrule it.")
            if label is not None and label not in record.classes:
                raise ConflictError(f"There is no class {label} any more. Choose again.")
            return record.with_answer(sample, label, skipped=skipped)

        self.engine.change(change)
        self.refitter.wake()

    def name_class(self, name: str, former: str | None) -> None:
        """Add a class, or rename `former`."""

        def change(record: Record) -> Record:
            if former is not None and former not in record.classes:
                raise ConflictError(f"There is no class {former} any more.")
            return record.with_class_name(clean_label(name), former)

        self.engine.change(change)
        self.refitter.wake(renamed=former is not None)

    def state(self) -> dict[str, Any]:
        index, record, refitter = self.survey.index, self.survey.record, self.refitter
        missing = self.survey.missing if index.complete else []
        labelled = Counter(one.label for one in record.labels.values())
        labelled -= Counter(one.label for one in missing)
        guessed, lost = refitter.counts(record.labels), {one.sample.id for one in missing}
        questions = [
            self.survey.find(key) for key in record.disputed if index.complete and key not in lost
        ]
        unanswered = [
            sample
            for sample in refitter.suggestions
            if sample.id not in record.labels and sample.id not in record.skipped
        ]
        samples = len(index.samples) + len(index.unreadable)
        return {
            "photos": samples if index.complete else len(index.paths),
            "encoded": len(index.samples) if index.complete else index.files_read,
            "unreadable": len(index.unreadable),
            "missing": len(missing),
            "complete": index.complete,
            "learning": refitter.busy,
            "failure": refitter.failure,
            "classes": [
                {"name": name, "labelled": labelled[name], "predicted": guessed[name]}
                for name in record.classes
            ],
            "queue": [self.describe(sample) for sample in [*questions, *unanswered]],
            "change": (change := refitter.change()),
            "offer_checks": labelled.total() >= ENOUGH_LABELS or _is_settled(change),
            "counts": refitter.estimate,
            "cautions": refitter.cautions,
        }

    def describe(self, sample: Sample) -> dict[str, Any]:
        record, (guess, confidence) = self.survey.record, self.refitter.guess(sample)
        return {
            "id": sample.id,
            "name": sample.name,
            "label": record.label_of(sample),
            "rival": record.disputed.get(sample.id),
            "skipped": sample.id in record.skipped,
            "guess": guess,
            "confidence": confidence,
        }

    def gallery(self, name: str, start: int) -> dict[str, Any]:
        """A page of one class: the model's guesses, then the person's labels."""
        labels, find = self.survey.record.labels, self.survey.index.find
        samples = [one for one in self.refitter.guessed_as(name) if one.id not in labels]
        samples += filter(None, (find(key) for key, one in labels.items() if one.label == name))
        page = samples[start : start + GALLERY_PAGE]
        return {"total": len(samples), "photos": list(map(self.describe, page))}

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

    def export(self) -> list[str]:
        """Returns the names of the files."""
        survey, files = self.survey, [self.folder / name for name in RESULTS]
        if not survey.index.complete:
            raise InputError("Some photos are not yet encoded. Try again when all are.")
        with self._exporting:
            check_outputs(files)
            (model := survey.classifier()).save(self.folder / "model")
            rows = self.engine.counts(self.engine.update()) if survey.record.audit else []
            if counts := [row for row in rows if row["checks"]]:
                write_table(self.folder / COUNTS, list(counts[0]), counts)
            parts, summary = part_columns(survey.paths), Summary(self.engine.cautions(), counts)
            write_outputs(self.engine.rows(model), files, model.classes, parts, lambda: summary)
        return [*RESULTS, *[COUNTS] * bool(counts)]


def _is_settled(change: dict[str, int] | None) -> bool:
    if not change or change["labels"] < RECENT_LABELS:
        return False
    return change["changed"] < SETTLED_SHARE * change["of"]
