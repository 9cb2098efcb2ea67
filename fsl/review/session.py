"""One review: answers go to disk at once, while encoding and refitting go on in the background."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fsl.data.labels import check_spelling, clean_label
from fsl.data.listing import shown_path
from fsl.errors import InputError
from fsl.files import fingerprint
from fsl.reports.outputs import write_outputs
from fsl.review.journal import Journal
from fsl.review.learner import Outlook
from fsl.review.survey import Survey

QUEUE = 20
RECENT_LABELS = 10
GALLERY_PAGE = 60
RESULTS = ("predictions.csv", "predictions.geojson", "predictions.html")


class ConflictError(InputError):
    """The page acted on a state that another tab has since changed."""


class Session:
    def __init__(self, survey: Survey, folder: Path) -> None:
        self.survey, self.folder = survey, folder
        # An id outlasts a restart, even if photos were added, so an open tab stays right.
        self.photos = {fingerprint(str(path.absolute())): path for path in survey.paths}
        self._ids = {path: key for key, path in self.photos.items()}
        self._outlook = Outlook([], [], np.empty(0, int), np.empty(0))
        self._rows: dict[Path, int] = {}
        self._past: deque[tuple[int, Outlook]] = deque(maxlen=RECENT_LABELS + 1)
        self._failure, self._busy = "", False
        self._writing, self._exporting = threading.Lock(), threading.Lock()
        self._changed, self._stop = threading.Event(), threading.Event()
        saved = Journal.read(folder)
        labels = survey.labels | {survey.own(path): label for path, label in saved.labels.items()}
        check_spelling(labels.values())
        classes = list(dict.fromkeys([*saved.classes, *sorted(set(labels.values()))]))
        self._commit(Journal(labels, set(map(survey.own, saved.skipped)), classes), None)

    @contextmanager
    def running(self) -> Iterator[None]:
        jobs = (lambda: self.survey.encode(self._stop), self._keep_learning)
        threads = [threading.Thread(target=self._reported, args=[job]) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()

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
            classes = [name if other == former else other for other in old.classes]
            labels = {
                path: name if label == former else label for path, label in old.labels.items()
            }
            self._commit(Journal(labels, old.skipped, classes if former else [*classes, name]), old)
            if former:
                self._past.clear()

    def state(self) -> dict[str, Any]:
        survey, journal, outlook = self.survey, self.journal, self._outlook
        labelled = Counter(journal.labels.values())
        guessed = Counter(
            dict(
                zip(
                    outlook.classes,
                    np.bincount(outlook.guesses[self._open(outlook)]).tolist(),
                    strict=False,
                )
            )
        )
        suggested = (survey.encoded[row] for row in outlook.suggestions)
        return {
            "photos": len(survey.paths),
            "encoded": len(survey.encoded),
            "unreadable": len(survey.unreadable),
            "complete": survey.complete,
            "learning": self._changed.is_set() or self._busy,
            "failure": self._failure,
            "classes": [
                {"name": name, "labelled": labelled[name], "predicted": guessed[name]}
                for name in journal.classes
            ],
            "queue": [
                self.describe(path)
                for path in suggested
                if path not in journal.labels and path not in journal.skipped
            ],
            "change": self._change(),
        }

    def describe(self, path: Path) -> dict[str, Any]:
        outlook, row = self._outlook, self._rows.get(path)
        guessed = row is not None and row < len(outlook.guesses)
        return {
            "id": self._ids[path],
            "name": shown_path(path.name),
            "label": self.journal.labels.get(path),
            "skipped": path in self.journal.skipped,
            "guess": outlook.classes[outlook.guesses[row]] if guessed else None,
            "confidence": float(outlook.confidence[row]) if guessed else None,
        }

    def gallery(self, name: str, start: int) -> dict[str, Any]:
        """A page of one class: the model's guesses, least sure first, then the person's labels."""
        outlook, labels = self._outlook, self.journal.labels
        place = outlook.classes.index(name) if name in outlook.classes else -1
        rows = np.flatnonzero((outlook.guesses == place) & self._open(outlook))
        paths = [self.survey.encoded[row] for row in rows[np.argsort(outlook.confidence[rows])]]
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
        self._changed.set()

    def _open(self, outlook: Outlook) -> np.ndarray:
        """Marks the guesses for photos that have no label."""
        mask = np.ones(len(outlook.guesses), bool)
        mask[
            [
                row
                for path in self.journal.labels
                if (row := self._rows.get(path, len(mask))) < len(mask)
            ]
        ] = False
        return mask

    def _change(self) -> dict[str, int] | None:
        """How many guesses the latest labels changed. Accuracy on chosen photos would mislead."""
        if len(past := list(self._past)) < 2:
            return None
        (latest, new) = past[-1]
        count, old = next(
            (one for one in reversed(past) if one[0] <= latest - RECENT_LABELS), past[0]
        )
        shared = min(len(old.guesses), len(new.guesses))
        renumbered = np.array(
            [new.classes.index(c) if c in new.classes else -1 for c in old.classes]
        )
        changed = int((renumbered[old.guesses[:shared]] != new.guesses[:shared]).sum())
        return {"labels": latest - count, "changed": changed, "of": shared}

    def _keep_learning(self) -> None:
        seen = None
        while not self._stop.is_set():
            progress = (len(self.survey.encoded), self.survey.complete)
            if not self._changed.wait(0.5) and progress == seen:
                continue
            self._busy, seen = True, progress
            self._changed.clear()
            count = len(self.journal.labels)
            outlook = self.survey.outlook(QUEUE)
            fresh = self.survey.encoded[len(self._rows) :]
            self._rows.update(zip(fresh, range(len(self._rows), len(self.photos)), strict=False))
            with self._writing:
                while self._past and self._past[-1][0] >= count:
                    self._past.pop()
                if len(outlook.guesses):
                    self._past.append((count, outlook))
            self._outlook, self._busy = outlook, False

    def _reported(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._failure = f"{error} Your labels are saved; start `fsl review` again."
            raise
