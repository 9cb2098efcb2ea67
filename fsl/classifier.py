"""An encoder, a head and labelled examples: fit, predict, save, load."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from fsl.data.labels import Labelled, read_labelled
from fsl.data.listing import Photos, list_photos
from fsl.encoding.encoder import Encoder
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, pictures_in, process
from fsl.errors import InputError
from fsl.examples import Examples
from fsl.files import StrPath
from fsl.heads.linear import LinearHead
from fsl.heads.logistic import softmax
from fsl.heads.novelty import Novelty
from fsl.heads.space import POOL, Landscape, big_enough, describe, sample_rows
from fsl.prediction import Prediction, as_table, time_column
from fsl.progress import say, track
from fsl.settings import EncoderSettings

if TYPE_CHECKING:
    import pandas as pd

    from fsl.heads.trained import MethodHead

ROWS_AT_A_TIME = 32


@dataclass(frozen=True, repr=False)
class Classifier:
    """Sorts photos into classes. A photo's result never depends on the others in a call."""

    encoder: Encoder
    classes: list[str]
    head: "LinearHead | MethodHead"
    novelty: Novelty
    examples: Examples
    trained_on: frozenset[str] = field(default_factory=frozenset)  # SHA-256 of each file

    @classmethod
    def fit(
        cls,
        labelled: Labelled,
        *,
        unlabelled: Photos | None = None,
        start: "Classifier | StrPath | None" = None,
        replace: bool | None = None,
        encoder: EncoderSettings | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Fit to class folders, a label CSV or a mapping of path to label.

        `unlabelled` is the survey to be sorted, which the model then learns from too. `start` is
        a model whose encoder is used. Its classes are kept, except those that are labelled anew,
        unless `replace` is true. By default it is true only for a whole new set of classes.
        """
        given = read_labelled(labelled)
        paths = [] if unlabelled is None else list_photos(unlabelled, videos=True)
        if start is not None and encoder:
            raise InputError("A model to start from brings its own encoder. Give only one of them.")
        base = start if start is None or isinstance(start, Classifier) else cls.load(start)
        ready = base.encoder if base else Encoder.pretrained(encoder or EncoderSettings())
        examples = Examples.encode(given, ready)
        if base and replace is None and (replace := _is_new_task(examples, base.classes)):
            say(f"These classes replace {', '.join(base.classes)}. To keep those too, use --add.")
        if base and not replace:
            examples = examples.over(base.examples)
        classes, _ = examples.numbered()
        survey = _landscape(paths, ready, len(classes), cluster) if paths else None
        return cls.from_examples(ready, examples, survey, base.trained_on if base else frozenset())

    @classmethod
    def from_examples(
        cls,
        encoder: Encoder,
        examples: Examples,
        survey: Landscape | None = None,
        trained_on: frozenset[str] = frozenset(),
    ) -> Self:
        classes, labels = examples.numbered()
        head = LinearHead.fit(examples.vectors, labels, survey)
        novelty = Novelty.fit(examples.vectors, labels, survey)
        seen = trained_on | set(examples.digests.tolist())
        return cls(encoder, classes, head, novelty, examples, seen)

    def predict(
        self, photos: Photos, *, every: float = 1.0, cluster: str | None = None
    ) -> "pd.DataFrame":
        """A row for each photo, and for a frame of each video `every` seconds."""
        paths = list_photos(photos, videos=True)
        rows = self.stream(paths, every=every, cluster=cluster)
        return as_table(rows, self.classes, time_column(paths))

    def stream(
        self, paths: list[Path], *, every: float = 1.0, cluster: str | None = None
    ) -> Iterator[Prediction]:
        """The files' rows, as they become ready."""
        if not every >= 0.001:
            raise InputError(f"every: {every} is too short. Give the seconds between frames.")
        pictures = pictures_in(track(paths, "Sorting photos", len(paths)), every)
        return self.judge(process(pictures, Encode(self.encoder), cluster))

    def judge(self, pictures: Iterable[Picture]) -> Iterator[Prediction]:
        """The rows of pictures that have been encoded."""
        remaining = iter(pictures)
        while batch := list(islice(remaining, ROWS_AT_A_TIME)):
            results: Iterator[tuple[np.ndarray, float]] = iter(())
            if readable := [picture.record["tokens"] for picture in batch if not picture.error]:
                tokens = np.stack(readable)
                results = zip(
                    self.probabilities(tokens), self.novelty(describe(tokens)), strict=True
                )
            for picture in batch:
                if picture.error:
                    yield Prediction.unreadable(picture)
                else:
                    yield Prediction.of(picture, self.classes, *next(results))

    def probabilities(self, tokens: np.ndarray) -> np.ndarray:
        return softmax(self.head.logits(tokens).astype(np.float64))

    def save(self, folder: StrPath) -> None:
        from fsl.model_folder import write_model

        write_model(self, Path(folder))

    @staticmethod
    def load(folder: StrPath) -> "Classifier":
        from fsl.model_folder import read_model

        return read_model(Path(folder))

    def __repr__(self) -> str:
        return f"Classifier(encoder={self.encoder.settings.name!r}, classes={self.classes})"


def _is_new_task(examples: Examples, former: list[str]) -> bool:
    """As many classes as before, and none in common: the former would only steal their photos."""
    names = {label.casefold() for label in examples.labels}
    return len(names) >= max(3, len(former)) and names.isdisjoint(map(str.casefold, former))


def _landscape(
    paths: list[Path], encoder: Encoder, classes: int, cluster: str | None
) -> Landscape | None:
    paths = [paths[row] for row in sample_rows(len(paths), POOL)]
    pictures = pictures_in(track(paths, "Encoding the survey", len(paths)))
    encoded = process(pictures, Encode(encoder), cluster)
    vectors = {one.digest: describe(one.record["tokens"]) for one in encoded if not one.error}
    if not big_enough(len(vectors), classes):
        say(f"{len(vectors)} unlabelled photos are too few to learn from; using the labels alone.")
        return None
    return Landscape.of(np.stack([vectors[digest] for digest in sorted(vectors)]), classes)
