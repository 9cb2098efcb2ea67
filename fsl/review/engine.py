"""What a survey's samples and the record of its labels say together, for Python and the page."""

import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fsl.core.errors import InputError
from fsl.encoders.features import Features
from fsl.evaluation.counts import Row, estimate
from fsl.features.perceptual import HASH_BYTES
from fsl.labels.label import LabelledSample
from fsl.labels.record import Record
from fsl.labels.store import RecordStore
from fsl.model.cautions import CAUTIONS, other_kind
from fsl.model.classifier import Classifier
from fsl.model.examples import Examples
from fsl.model.fitting import flaws
from fsl.model.prediction import DECIMALS, Prediction
from fsl.review.census import audit_of, population
from fsl.review.index import SurveyIndex
from fsl.review.landmarks import with_whereabouts
from fsl.review.learner import Learner, Update
from fsl.review.search import Search
from fsl.sources.cut import Cut
from fsl.sources.sample import Sample

ENOUGH_TO_JUDGE = 50  # On development photos, no sound model failed the test from here on.


class Engine:
    """It works on the samples encoded so far. Rows are those of `index`."""

    def __init__(
        self, index: SurveyIndex, store: RecordStore, start: Classifier | None, head: str
    ) -> None:
        self.index, self.store, self.start, self.head = index, store, start, head
        self._learner: Learner | None = None
        self._search: Search | None = None
        self._learning, self._indexing = threading.Lock(), threading.Lock()

    @property
    def record(self) -> Record:
        return self.store.record

    def change(self, change: Callable[[Record], Record] = lambda record: record) -> None:
        """Every change also notes where the labelled samples are now."""
        self.store.update(lambda record: with_whereabouts(change(record), self.index))

    def examples(self) -> Examples:
        """Those of the starting model, and every label whose sample is at hand."""
        record = self.record
        found = self.index.look_up(one.sample for one in record.labels.values())
        encoded = [found[key] for key in sorted(found)]
        examples = Examples.of(
            Features.concatenate([self.index.features(0), *(one.features for one in encoded)]),
            [LabelledSample(one.sample, record.labels[one.sample.id].label) for one in encoded],
            np.array([one.hash for one in encoded], np.uint8).reshape(-1, HASH_BYTES),
        )
        if not self.start:
            return examples
        older = self.start.examples
        return examples.added_to(older.renamed(list(map(record.class_name, older.labels.tolist()))))

    def update(self, suggestions: int = 0) -> Update:
        """Refit on the labels so far."""
        if not (learner := self._current_learner()):
            return Update()
        skips, examples = self.record.skipped, self.examples()
        known, samples = set(examples.ids.tolist()), self.index.samples[: len(learner.features)]
        labelled = [row for row, one in enumerate(samples) if not known.isdisjoint(one.keys)]
        skipped = [row for row, one in enumerate(samples) if one.id in skips]
        return learner.update(examples, labelled, skipped, suggestions)

    def classifier(self) -> Classifier:
        examples, learner = self.examples(), self._current_learner()
        graph = learner.survey(len(examples.numbered()[0])) if learner else None
        encoder, transfer = self.index.job.encoder, self.index.transfer.build()
        model = Classifier.from_examples(encoder, examples, graph, self.head, self.start, transfer)
        return replace(model, class_order=self.record.classes)

    def rows(self, model: Classifier | None) -> Iterator[Prediction]:
        record, results = self.record, self.index.results()
        rows = model.judge(results) if model else map(Prediction.unscored, results)
        return (row.overruled(record.label_of(row.sample)) for row in rows)

    def cautions(self) -> list[str]:
        """What speaks against trusting the predictions so far."""
        record, examples, learner = self.record, self.examples(), self._current_learner()
        if not learner or len(classes := examples.counts()) < 2:
            return []
        found = flaws(examples, learner.survey(len(classes)))
        # The first suggestions are the hardest photos, on which a sound model may seem to guess.
        too_early = (
            len(examples.ids) < ENOUGH_TO_JUDGE and record.labels.keys() - record.imported.keys()
        )
        cautions = [CAUTIONS[key] for key in found if not (key == "guessing" and too_early)]
        return cautions + other_kind(examples.cut, Cut.of(self.index.samples[:]))

    def search(self, like: Sequence[Sample], text: str | None) -> list[tuple[Sample, float]]:
        """Every sample with its score, best first."""
        with self._indexing:
            if not self._search or len(self._search.features) < len(self.index.samples):
                self._search = Search(self.index, len(self.index.samples))
        scores = self._search.scores(like, text).astype(float).round(DECIMALS)
        order = np.argsort(-scores, kind="stable")
        return list(
            zip((self.index.samples[row] for row in order), scores[order].tolist(), strict=True)
        )

    def draw_checks(self, count: int, update: Update, seed: int | None = None) -> list[Sample]:
        if not self.index.complete:
            raise InputError(
                "Checks are drawn from all the photos. Try again when all are encoded."
            )
        everyone, rows = population(self.index.samples, self.record, self.examples(), update), []

        def draw(record: Record) -> Record:
            rows.extend((audit := audit_of(record, seed)).draw(count, everyone))
            return replace(record, audit=audit.pack())

        self.change(draw)
        return [self.index.samples[row] for row in rows]

    def counts(self, update: Update) -> list[Row]:
        everyone = population(self.index.samples[:], record := self.record, self.examples(), update)
        return estimate(audit_of(record), everyone).rows() if everyone.classes else []

    def _current_learner(self) -> Learner | None:
        """While samples arrive, it is rebuilt each time that they have grown by half."""
        with self._learning:
            complete, count = self.index.complete, len(self.index.samples)
            known = len(self._learner.features) if self._learner else 0
            if count > 1.5 * known or (complete and count > known):
                self._learner = Learner(self.index.features(count), self.head)
            return self._learner
