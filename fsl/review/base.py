"""What every survey does: it encodes files once, keeps labels, and makes a model of them."""

import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fsl.core.errors import InputError
from fsl.core.files import StrPath
from fsl.core.progress import say
from fsl.heads import DEFAULT_HEAD
from fsl.heads.choice import head_class
from fsl.labels.label import LabelledSample, clean_label
from fsl.labels.labelled import Labelled
from fsl.labels.record import Record
from fsl.labels.store import RecordStore, check_kind
from fsl.model.classifier import Classifier
from fsl.model.options import head_for, sampling_of
from fsl.model.prediction import as_table, columns
from fsl.reports.sample_tables import samples_table
from fsl.review.engine import Engine
from fsl.review.index import SurveyIndex
from fsl.review.landmarks import FROM_THE_SURVEY
from fsl.settings import EncoderSettings
from fsl.sources.cut import Cut
from fsl.sources.listing import Photos, list_files, part_columns
from fsl.sources.sample import Sample
from fsl.sources.source import Sampling

if TYPE_CHECKING:
    import pandas as pd


class BaseSurvey[Item](ABC):
    """Encodes photos, clips and rasters once, suggests what to label, and predicts the rest.

    An `Item` is how a caller names a sample.
    With `folder`, labels are kept in that review folder, as the page keeps them. `start` is a
    model whose encoder, classes and examples to begin with. With `encode=False`, call `encode`
    yourself, perhaps in a thread: all else works meanwhile, on the samples encoded so far.
    With `cascade=False`, its model gets none, which saves a tenth of the encoding.
    The options from `every` to `positions` are those of `Classifier.predict`.
    """

    labelled_as: ClassVar[Cut] = Cut()  # It is empty where the files decide what gets a label.
    index_class: ClassVar[type[SurveyIndex]] = SurveyIndex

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
        cascade: bool = True,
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
        base, self.encoder = Classifier.starting_point(start, encoder, sampling, self.labelled_as)
        head = head_for(self.encoder.settings, self.labelled_as, head)
        if keep_tokens and base and base.examples.features.tokens is None:
            raise InputError(f"The starting model kept no tokens for {head}. Use the linear head.")
        store = RecordStore(None if folder is None else Path(folder))
        points = self.labelled_as.of_points
        check_kind(store.record.labels.values(), sampling, f"The labels in {folder}", points=points)
        sampling = _as_labelled(store.record, sampling)
        if base:
            sampling = base.sampling(sampling)
            classes = [*base.class_order, *base.classes]
            store.update(lambda old: old.with_classes(map(old.class_name, classes)))
        if labels:
            store.import_labels(labels, sampling, points=points)
            sampling = _as_labelled(store.record, sampling)
        self.index = self.index_class(
            self.paths,
            self.encoder,
            sampling,
            keep_tokens=keep_tokens,
            teaches=cascade and not points,
        )
        self.engine = Engine(self.index, store, base, head)
        self.columns = part_columns(self.paths, sampling)  # Only some samples have these.
        for key, rival in self.record.disputed.items():
            sample, label, *_ = self.record.labels[key]
            say(f"{sample.describe()} is labelled both {label} and {rival}. Label it once more.")
        if encode:
            self.encode()

    def encode(self, stop: threading.Event | None = None) -> None:
        def note_the_first_few() -> None:
            if len(self.index.scanned) == FROM_THE_SURVEY:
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
        return Cut.of(self.index.scanned[:])

    @property
    def samples(self) -> pd.DataFrame:
        """A row for each readable sample, or in a cover survey for each frame."""
        pictures = self.index.in_file_order()
        return samples_table([one.sample for one in pictures if not one.error], self.columns)

    @property
    def labels(self) -> dict[Item, str]:
        """The labels whose samples are at hand. See also `missing`."""
        labels = self.record.labels
        found = self.index.look_up(one.sample for one in labels.values())
        return {self.item(found[k].sample): one.label for k, one in labels.items() if k in found}

    @property
    def missing(self) -> list[LabelledSample]:
        """The labels that are kept for samples which cannot be found or read."""
        labels = self.record.labels
        found = self.index.look_up(one.sample for one in labels.values())
        return [one for key, one in labels.items() if key not in found]

    def suggest(self, count: int = 5) -> list[Item]:
        """The samples whose labels would help most, best first."""
        return [self.item(self.index.samples[row]) for row in self.engine.update(count).suggestions]

    def label(self, item: Item | str, label: str) -> None:
        """Takes an item or an id. A label that is new makes a class."""
        sample, name = self.find(item), clean_label(label)
        self.engine.change(lambda record: record.with_answer(sample, name))

    def skip(self, item: Item | str) -> None:
        """Never suggest this sample again."""
        sample = self.find(item)
        self.engine.change(lambda old: old.with_answer(sample, old.label_of(sample), skipped=True))

    def predict(self) -> pd.DataFrame:
        """A row for each sample. Its `source` says whether a person or the model gave the label."""
        model = self.classifier() if len(self.engine.examples().counts()) > 1 else None
        names = model.columns(self.columns) if model else columns([], self.columns)
        table = as_table(self.engine.rows(model), names)
        table.attrs["cautions"] = self.engine.cautions()
        for caution in table.attrs["cautions"]:
            say(caution)
        return table

    def classifier(self) -> Classifier:
        return self.engine.classifier()

    @abstractmethod
    def find(self, item: Item | str) -> Sample:
        """The sample that an item or an id means."""

    @abstractmethod
    def item(self, sample: Sample) -> Item: ...

    def _by_id(self, sample_id: str) -> Sample:
        known = self.record.labels.get(sample_id)
        if sample := self.index.find(sample_id) or (known and known.sample):
            return sample
        raise InputError(f"This survey has no sample with the id {sample_id}.")


def _as_labelled(record: Record, sampling: Sampling) -> Sampling:
    """Tiles of another size would be other samples, and have none of the labels."""
    return Cut.of(one.sample for one in record.labels.values()).repeated(sampling)
