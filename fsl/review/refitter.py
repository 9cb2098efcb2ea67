"""Encoding and refitting in the background, off the path from one label to the next."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fsl.evaluation.counts import Row
from fsl.labels.record import Record
from fsl.review.base import BaseSurvey
from fsl.review.learner import Update
from fsl.sources.sample import Sample

SUGGESTIONS = 20  # These last a quick person until the next refit is done.
RECENT_LABELS = 10
NO_CLASS = -1


@dataclass(frozen=True)
class _Guesses:
    """An update, reduced to each sample's best class."""

    labels: int  # It was fitted to this many.
    classes: np.ndarray
    predicted: np.ndarray  # [N] places in `classes`
    confidence: np.ndarray  # [N]

    @classmethod
    def of(cls, update: Update, labels: int) -> _Guesses:
        scores = update.probabilities
        return cls(labels, np.array(update.classes, str), scores.argmax(1), scores.max(1))


@dataclass(frozen=True)
class Sorting:
    """The class of each of a survey's N samples: the person's label, or else the model's guess."""

    samples: list[Sample]
    classes: tuple[str, ...]
    places: np.ndarray  # [N] places in `classes`, or NO_CLASS
    by_person: np.ndarray  # [N]
    confidence: np.ndarray  # [N], the model's

    def counts(self, *, by_person: bool) -> list[int]:
        places = self.places[(self.by_person == by_person) & (self.places != NO_CLASS)]
        return np.bincount(places, minlength=len(self.classes)).tolist()

    def members(self, name: str) -> list[Sample]:
        """The model's guesses, least sure first, and then the person's labels."""
        if name not in self.classes:
            return []
        rows = np.flatnonzero(self.places == self.classes.index(name))
        order = np.lexsort((self.confidence[rows], self.by_person[rows]))
        return [self.samples[row] for row in rows[order]]


class Refitter:
    """Answers from the latest update, which may lag a label or two behind the survey."""

    def __init__(self, survey: BaseSurvey) -> None:
        self.survey, self.index, self.failure = survey, survey.index, ""
        self.update = Update()
        self.suggestions: list[Sample] = []
        self.cautions: list[str] = []
        self.estimate: list[Row] = []  # It is empty until there are checks.
        self.revision = ""  # It changes with the labels and the guesses, and no run repeats one.
        self._guesses = _Guesses.of(Update(), 0)
        self._recent: list[_Guesses] = []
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
            self._recent = []
        self.revision = secrets.token_hex(8)
        self._changed.set()

    @property
    def busy(self) -> bool:
        return self._changed.is_set() or self._fitting

    def guess(self, sample: Sample) -> tuple[str, float] | tuple[None, None]:
        """By the class's present name, which may be newer than the latest update."""
        guesses, row = self._guesses, self.index.rows.get(sample.id)
        if row is None or row >= len(guesses.predicted):
            return None, None
        name = self.survey.record.class_name(str(guesses.classes[guesses.predicted[row]]))
        return (name, float(guesses.confidence[row])) if name else (None, None)

    def sorting(self, record: Record) -> Sorting:
        guesses, samples = self._guesses, self.index.samples[:]
        place_of = {name: place for place, name in enumerate(record.classes)}
        now = [place_of.get(record.class_name(name), NO_CLASS) for name in guesses.classes.tolist()]
        guessed, confidence = np.full(len(samples), NO_CLASS), np.zeros(len(samples))
        guessed[: len(guesses.predicted)] = np.array(now, int)[guesses.predicted]
        confidence[: len(guesses.predicted)] = guesses.confidence
        labels = {key: place_of[one.label] for key, one in record.labels.items()}
        given = np.array([labels.get(sample.id, NO_CLASS) for sample in samples], int)
        by_person = given != NO_CLASS
        places = np.where(by_person, given, guessed)
        return Sorting(samples, record.classes, places, by_person, confidence)

    def change(self) -> dict[str, int] | None:
        """How many guesses the latest labels changed. Accuracy on chosen photos would mislead."""
        if len(recent := self._recent) < 2:
            return None
        old, new = recent[0], recent[-1]
        shared = min(len(old.predicted), len(new.predicted))
        before, after = (one.classes[one.predicted[:shared]] for one in (old, new))
        changed = int((before != after).sum())
        return {"labels": new.labels - old.labels, "changed": changed, "of": shared}

    def _keep_fitting(self) -> None:
        fitted_at = None
        while not self._stop.is_set():
            progress = (len(self.index.samples), self.index.complete)
            if self._changed.wait(0.5) or progress != fitted_at:
                self._fitting, fitted_at = True, progress
                self._changed.clear()
                self._fit()
                self._fitting = False

    def _fit(self) -> None:
        labels, update = len(self.survey.record.labels), self.survey.engine.update(SUGGESTIONS)
        self.suggestions = [self.index.samples[row] for row in update.suggestions]
        self.update, self._guesses = update, _Guesses.of(update, labels)
        self.revision = secrets.token_hex(8)
        if len(update.probabilities):
            recent = range(labels - RECENT_LABELS, labels)
            self._recent = [*(one for one in self._recent if one.labels in recent), self._guesses]
        if self.survey.record.audit and self.index.complete:
            self.estimate = [row for row in self.survey.engine.counts(update) if row["checks"]]
        self.cautions = self.survey.engine.cautions()

    def _reported(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self.failure = f"{error} Your labels are saved; start `fsl review` again."
            raise
