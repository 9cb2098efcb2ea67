"""Encoding and refitting in the background, off the path from one label to the next."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from fsl.review.learner import Outlook
from fsl.review.survey import Survey

SUGGESTIONS = 20
RECENT_LABELS = 10


class Refitter:
    """Answers from the latest outlook, which may lag a label or two behind the survey."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.failure = survey, ""
        self._outlook = Outlook.empty()
        self._rows: dict[Path, int] = {}
        self._past: list[tuple[int, Outlook]] = []  # By their number of labels.
        self._fitting = False
        self._changed, self._stop = threading.Event(), threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        jobs = (lambda: self.survey.encode(self._stop), self._keep_fitting)
        threads = [threading.Thread(target=self._reported, args=[job]) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stop.set()
            for thread in threads:
                thread.join()

    def wake(self, *, renamed: bool = False) -> None:
        """Call when the survey's labels or skips have changed."""
        if renamed:
            self._past = []
        self._changed.set()

    @property
    def busy(self) -> bool:
        return self._changed.is_set() or self._fitting

    def suggestions(self) -> list[Path]:
        return [self.survey.encoded[row] for row in self._outlook.suggestions]

    def guess(self, path: Path) -> tuple[str, float] | tuple[None, None]:
        outlook, row = self._outlook, self._rows.get(path)
        if row is None or row >= len(outlook.guesses):
            return None, None
        return outlook.classes[outlook.guesses[row]], float(outlook.confidence[row])

    def counts(self, labelled: Iterable[Path]) -> Counter[str]:
        """How many of the other photos are guessed to be of each class."""
        outlook = self._outlook
        sizes = np.bincount(outlook.guesses, minlength=len(outlook.classes)).tolist()
        counts = Counter(dict(zip(outlook.classes, sizes, strict=True)))
        return counts - Counter(name for name, _ in map(self.guess, labelled) if name)

    def guessed_as(self, name: str) -> list[Path]:
        """Least sure first."""
        outlook = self._outlook
        rows = np.flatnonzero(np.array(outlook.classes, str)[outlook.guesses] == name)
        return [self.survey.encoded[row] for row in rows[np.argsort(outlook.confidence[rows])]]

    def change(self) -> dict[str, int] | None:
        """How many guesses the latest labels changed. Accuracy on chosen photos would mislead."""
        if len(past := self._past) < 2:
            return None
        (earlier, old), (latest, new) = past[0], past[-1]
        shared = min(len(old.guesses), len(new.guesses))
        before, after = (np.array(one.classes)[one.guesses[:shared]] for one in (old, new))
        return {"labels": latest - earlier, "changed": int((before != after).sum()), "of": shared}

    def _keep_fitting(self) -> None:
        fitted_at = None
        while not self._stop.is_set():
            progress = (len(self.survey.encoded), self.survey.complete)
            if self._changed.wait(0.5) or progress != fitted_at:
                self._fitting, fitted_at = True, progress
                self._changed.clear()
                self._fit()
                self._fitting = False

    def _fit(self) -> None:
        labels, outlook = len(self.survey.labels), self.survey.outlook(SUGGESTIONS)
        for path in self.survey.encoded[len(self._rows) :]:
            self._rows[path] = len(self._rows)
        self._outlook = outlook
        if len(outlook.guesses):
            recent = range(labels - RECENT_LABELS, labels)
            self._past = [*(one for one in self._past if one[0] in recent), (labels, outlook)]

    def _reported(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self.failure = f"{error} Your labels are saved; start `fsl review` again."
            raise
