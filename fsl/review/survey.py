"""A folder of photos that a person and a model sort together."""

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from fsl.core.errors import InputError
from fsl.core.files import StrPath, real_path
from fsl.core.progress import say
from fsl.heads import DEFAULT_HEAD, default_head
from fsl.heads.choice import head_class
from fsl.labels.label import LabelledSample, clean_label
from fsl.labels.labelled import Labelled
from fsl.labels.record import Record
from fsl.labels.store import RecordStore, check_kind
from fsl.model.classifier import Classifier
from fsl.model.options import sampling_of
from fsl.model.prediction import as_table, columns
from fsl.reports.sample_tables import samples_table
from fsl.review.engine import Engine
from fsl.review.index import SurveyIndex
from fsl.review.landmarks import FROM_THE_SURVEY
from fsl.settings import EncoderSettings
from fsl.sources.cut import Cut
from fsl.sources.listing import Photos, list_files, part_columns
from fsl.sources.reading import read_sample
from fsl.sources.sample import ID_PATTERN, Sample
from fsl.sources.source import Sampling

if TYPE_CHECKING:
    import pandas as pd

Item = Path | Sample  # A whole photo is its path. For anything else, `str(item)` is its id.


class Survey:
    """Encodes photos and clips once, suggests which to label, takes labels, and predicts the rest.

    With `folder`, labels are kept in that review folder, as the page keeps them. `start` is a
    model whose encoder, classes and examples to begin with. With `encode=False`, call `encode`
    yourself, perhaps in a thread: all else works meanwhile, on the samples encoded so far.
    The options from `every` to `positions` are those of `Classifier.predict`.
    """

    def __init__(
        self,
        photos: Photos,
        labels: Labelled | None = None,
        *,
        folder: StrPath | None = None,
        start: Classifier | StrPath | None = None,
        encoder: EncoderSettings | str | None = None,
        head: str | None = None,
        every: float = 1.0,
        tile: str | None = None,
        footprints: StrPath | None = None,
        before: Photos | None = None,
        positions: StrPath | None = None,
        encode: bool = True,
    ) -> None:
        self.paths = list_files(photos)
        keep_tokens = head_class(head or DEFAULT_HEAD).needs_tokens
        sampling = sampling_of(
            self.paths,
            every=every,
            tile=tile,
            footprints=footprints,
            before=before,
            positions=positions,
        )
        base, self.encoder = Classifier.starting_point(start, encoder, sampling)
        if keep_tokens and base and base.examples.features.tokens is None:
            raise InputError(f"The starting model kept no tokens for {head}. Use the linear head.")
        store = RecordStore(None if folder is None else Path(folder))
        check_kind(store.record.labels.values(), sampling, f"The labels in {folder}")
        sampling = _as_labelled(store.record, sampling)
        if base:
            sampling = base.sampling(sampling)
            classes = [*base.class_order, *base.classes]
            store.update(lambda old: old.with_classes(map(old.class_name, classes)))
        if labels:
            store.import_labels(labels, sampling)
            sampling = _as_labelled(store.record, sampling)
        self.index = SurveyIndex(self.paths, self.encoder, sampling, keep_tokens=keep_tokens)
        self.engine = Engine(self.index, store, base, head or default_head(self.encoder.settings))
        self.columns = part_columns(self.paths, sampling)  # Only some samples have these.
        for key, rival in self.record.disputed.items():
            sample, label, *_ = self.record.labels[key]
            say(f"{sample.describe()} is labelled both {label} and {rival}. Label it once more.")
        if encode:
            self.encode()

    def encode(self, stop: threading.Event | None = None) -> None:
        def note_the_first_few() -> None:
            if len(self.index.samples) == FROM_THE_SURVEY:
                self.engine.change()

        self.index.encode(stop, note_the_first_few)
        self.engine.change()
        if self.index.complete and (missing := self.missing):
            first = missing[0].sample.describe()
            say(f"Keeping {len(missing):,} label(s) whose photos were not found, such as {first}.")

    @property
    def record(self) -> Record:
        return self.engine.record

    @property
    def cut(self) -> Cut:
        return Cut.of(self.index.samples[:])

    @property
    def samples(self) -> "pd.DataFrame":
        """A row for each readable sample."""
        pictures = self.index.in_file_order()
        return samples_table([one.sample for one in pictures if not one.error], self.columns)

    @property
    def labels(self) -> dict[Item, str]:
        """The labels whose samples are at hand. See also `missing`."""
        labels = self.record.labels
        found = self.index.look_up(one.sample for one in labels.values())
        return {_item(found[key].sample): one.label for key, one in labels.items() if key in found}

    @property
    def missing(self) -> list[LabelledSample]:
        """The labels that are kept for samples which cannot be found or read."""
        labels = self.record.labels
        found = self.index.look_up(one.sample for one in labels.values())
        return [one for key, one in labels.items() if key not in found]

    def suggest(self, count: int = 5) -> list[Item]:
        """The samples whose labels would help most, best first."""
        return [_item(self.index.samples[row]) for row in self.engine.update(count).suggestions]

    def label(self, item: Item | str, label: str) -> None:
        """Takes an item, a path or an id. A label that is new makes a class."""
        sample, name = self.find(item), clean_label(label)
        self.engine.change(lambda record: record.with_answer(sample, name))

    def skip(self, item: Item | str) -> None:
        """Never suggest this sample again."""
        sample = self.find(item)
        self.engine.change(lambda old: old.with_answer(sample, old.label_of(sample), skipped=True))

    def search(
        self, *, like: Item | str | Iterable[Item | str] = (), text: str | None = None
    ) -> "pd.DataFrame":
        """Every readable sample with its `score`, best match first. It needs no labels."""
        examples = [like] if isinstance(like, str | Path | Sample) else like
        ranked = self.engine.search([self.find(item) for item in examples], text)
        table = samples_table((sample for sample, _ in ranked), self.columns)
        return table.assign(score=[score for _, score in ranked])

    def audit(self, count: int = 100, *, seed: int | None = None) -> list[Item]:
        """Random checks. Label or skip each in turn; you may stop at any point.

        `seed` makes a survey's first checks repeatable.
        """
        return list(map(_item, self.engine.draw_checks(count, self.engine.update(), seed)))

    def estimate(self) -> "pd.DataFrame":
        """Each class's `count`, from `low` to `high` at 95%, with the recall and precision.

        Without checks, `basis` says that the count is the model's guess.
        """
        import pandas as pd

        rows = self.engine.counts(self.engine.update())
        return pd.DataFrame(rows, columns=None if rows else ["label", "count", "low", "high"])

    def predict(self) -> "pd.DataFrame":
        """A row for each sample. Its `source` says whether a person or the model gave the label."""
        model = self.classifier() if len(self.engine.examples().counts()) > 1 else None
        names = columns(model.classes if model else [], self.columns)
        table = as_table(self.engine.rows(model), names)
        table.attrs["cautions"] = self.engine.cautions()
        for caution in table.attrs["cautions"]:
            say(caution)
        return table

    def classifier(self) -> Classifier:
        return self.engine.classifier()

    def find(self, item: Item | str) -> Sample:
        if isinstance(item, Sample):
            return item
        if isinstance(item, str) and ID_PATTERN.fullmatch(item):
            known = self.record.labels.get(item)
            if sample := self.index.find(item) or (known and known.sample):
                return sample
            raise InputError(f"This survey has no sample with the id {item}.")
        if not Path(item).is_file():
            raise InputError(f"{item}: no such photo. Give an item as `suggest` does, or its id.")
        return read_sample(Sample(real_path(item)), 1)[0]


def _as_labelled(record: Record, sampling: Sampling) -> Sampling:
    """Tiles of another size would be other samples, and have none of the labels."""
    return Cut.of(one.sample for one in record.labels.values()).repeated(sampling)


def _item(sample: Sample) -> Item:
    return sample.path if sample.is_whole_file else sample
