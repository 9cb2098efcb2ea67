"""One review: what the page may ask and answer. Every answer goes to disk at once."""

import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from fsl.data.labels import check_spelling, clean_label
from fsl.data.listing import shown_path
from fsl.errors import InputError
from fsl.files import fingerprint
from fsl.reports.outputs import write_outputs
from fsl.review.journal import Journal
from fsl.review.refitter import Refitter
from fsl.review.survey import Survey

GALLERY_PAGE = 60
RESULTS = ("predictions.csv", "predictions.geojson", "predictions.html")


class ConflictError(InputError):
    """The page acted on a state that another tab has since changed."""


class Session:
    def __init__(self, survey: Survey, folder: Path) -> None:
        self.survey, self.folder, self.refitter = survey, folder, Refitter(survey)
        # An id outlasts a restart, even if photos were added, so an open tab stays right.
        self.photos = {fingerprint(str(path.absolute())): path for path in survey.paths}
        self._ids = {path: key for key, path in self.photos.items()}
        self._writing, self._exporting = threading.Lock(), threading.Lock()
        saved = Journal.read(folder)
        labels = survey.labels | {survey.own(path): label for path, label in saved.labels.items()}
        check_spelling(labels.values())
        classes = list(dict.fromkeys([*saved.classes, *sorted(set(labels.values()))]))
        self._commit(Journal(labels, set(map(survey.own, saved.skipped)), classes), None)

    def answer(self, path: Path, label: str | None, skipped: bool, expected: str | None) -> None:
        """Set or clear a photo's label, provided that it still has the one that the page showed."""
        with self._writing:
            old = self.journal
            if (present := old.labels.get(path)) not in {expected, label}:
                now = f"labelled this photo {present}" if present else "removed this photo's label"
                raise ConflictError(f"Another tab has {now}. Answer again to overrule it.")
            if label is not None and label not in old.classes:
                raise ConflictError(f"There is no class {label} any more. Choose again.")
            labels = {other: name for other, name in old.labels.items() if other != path}
            labels |= {path: label} if label else {}
            skips = old.skipped | {path} if skipped else old.skipped - {path}
            self._commit(replace(old, labels=labels, skipped=skips), old)

    def name_class(self, name: str, former: str | None) -> None:
        """Add a class, or rename `former`."""
        with self._writing:
            old, name = self.journal, clean_label(name)
            if former is not None and former not in old.classes:
                raise ConflictError(f"There is no class {former} any more.")
            if name.casefold() in {other.casefold() for other in old.classes if other != former}:
                raise InputError(f"There is a class {name} already.")
            if former is None:
                self._commit(replace(old, classes=[*old.classes, name]), old)
                return
            names = {other: other for other in old.classes} | {former: name}
            labels = {path: names[label] for path, label in old.labels.items()}
            self._commit(Journal(labels, old.skipped, list(names.values())), old)
            self.refitter.wake(renamed=True)

    def state(self) -> dict[str, Any]:
        survey, journal, refitter = self.survey, self.journal, self.refitter
        labelled, guessed = Counter(journal.labels.values()), refitter.counts(journal.labels)
        return {
            "photos": len(survey.paths),
            "encoded": len(survey.encoded),
            "unreadable": len(survey.unreadable),
            "complete": survey.complete,
            "learning": refitter.busy,
            "failure": refitter.failure,
            "classes": [
                {"name": name, "labelled": labelled[name], "predicted": guessed[name]}
                for name in journal.classes
            ],
            "queue": [
                self.describe(path)
                for path in refitter.suggestions()
                if path not in journal.labels and path not in journal.skipped
            ],
            "change": refitter.change(),
        }

    def describe(self, path: Path) -> dict[str, Any]:
        guess, confidence = self.refitter.guess(path)
        return {
            "id": self._ids[path],
            "name": shown_path(path.name),
            "label": self.journal.labels.get(path),
            "skipped": path in self.journal.skipped,
            "guess": guess,
            "confidence": confidence,
        }

    def gallery(self, name: str, start: int) -> dict[str, Any]:
        """A page of one class: the model's guesses, then the person's labels."""
        labels = self.journal.labels
        paths = [path for path in self.refitter.guessed_as(name) if path not in labels]
        paths += [path for path, label in labels.items() if label == name and path in self._ids]
        page = paths[start : start + GALLERY_PAGE]
        return {"total": len(paths), "photos": list(map(self.describe, page))}

    def export(self) -> None:
        if not self.survey.complete:
            raise InputError("Some photos are not yet encoded. Try again when all are.")
        with self._exporting:
            model, files = self.survey.classifier(), [self.folder / name for name in RESULTS]
            model.save(self.folder / "model")
            write_outputs(self.survey.rows(model), files, model.classes, ["source"])

    def _commit(self, journal: Journal, before: Journal | None) -> None:
        """Disk first: what cannot be saved is not taken."""
        journal.write(self.folder, before)
        self.journal = journal
        self.survey.labels, self.survey.skipped = journal.labels, journal.skipped
        self.refitter.wake()
