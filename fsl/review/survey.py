"""A folder of photos that a person and a model sort together."""

import os
import threading
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fsl.classifier import Classifier
from fsl.data.labels import Labelled, check_spelling, clean_label, read_labelled
from fsl.data.listing import Photos, list_photos
from fsl.encoding.encoder import Encoder
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.errors import InputError
from fsl.examples import Examples
from fsl.files import StrPath
from fsl.heads.space import describe
from fsl.prediction import Prediction, as_table
from fsl.progress import say, track
from fsl.review.learner import Learner, Outlook
from fsl.settings import EncoderSettings

if TYPE_CHECKING:
    import pandas as pd


class Survey:
    """Encodes photos once, suggests which to label, takes labels, and predicts the rest.

    With `encode=False`, call `encode` yourself, perhaps in a thread: all else works meanwhile,
    on the photos encoded so far.
    """

    def __init__(
        self,
        photos: Photos,
        labels: Labelled | None = None,
        *,
        encoder: EncoderSettings | None = None,
        encode: bool = True,
    ) -> None:
        self.paths = list_photos(photos)
        self._by_place = {_place(path): path for path in self.paths}
        given = read_labelled(labels) if labels else []
        self.labels = {self.own(example.path): example.label for example in given}
        self.skipped: set[Path] = set()
        self.encoder = Encoder.pretrained(encoder or EncoderSettings())
        self.encoded: list[Path] = []  # In the order of their vectors.
        self.complete = False
        self.unreadable: dict[Path, str] = {}
        self._features: dict[Path, tuple[str, np.ndarray]] = {}  # Hash and vector.
        self._vectors = np.empty((0, 0), np.float32)
        self._learner: Learner | None = None
        self._learning = threading.Lock()
        if encode:
            self.encode()

    def encode(self, stop: threading.Event | None = None) -> None:
        """In random order, so that the photos so far are always a fair sample."""
        order = np.random.default_rng(0).permutation(len(self.paths))
        pictures = process((Picture(self.paths[row]) for row in order), Encode(self.encoder))
        for picture in track(pictures, "Encoding the survey", len(order)):
            if stop and stop.is_set():
                return
            if picture.error:
                self.unreadable[picture.path] = picture.error
                continue
            vector = describe(picture.record["tokens"])
            if not self.encoded:
                self._vectors = np.empty((len(order), len(vector)), np.float32)
            self._vectors[len(self.encoded)] = vector
            self._features[picture.path] = (picture.digest, self._vectors[len(self.encoded)])
            self.encoded.append(picture.path)
        self.complete = True

    def own(self, path: StrPath) -> Path:
        """The survey's spelling of a path. One from elsewhere is made absolute."""
        return self._by_place.get(place := _place(path), place)

    def suggest(self, count: int = 5) -> list[Path]:
        """The photos whose labels would help most, best first."""
        return [self.encoded[row] for row in self.outlook(count).suggestions]

    def label(self, path: StrPath, label: str) -> None:
        """A label that has not been used before makes a new class."""
        photo, name = self._photo(path), clean_label(label)
        check_spelling([*(old for other, old in self.labels.items() if other != photo), name])
        self.labels[photo] = name
        self.skipped.discard(photo)

    def skip(self, path: StrPath) -> None:
        """Never suggest this photo again."""
        self.skipped.add(self._photo(path))

    def outlook(self, count: int) -> Outlook:
        """Its rows are places in `encoded`."""
        labels, skipped = dict(self.labels), set(self.skipped)
        if not (learner := self._current_learner()):
            return Outlook.empty()
        examples = self._examples(labels)
        known, paths = set(examples.digests.tolist()), self.encoded[: len(learner.vectors)]
        labelled_rows = [row for row, path in enumerate(paths) if self._features[path][0] in known]
        skipped_rows = [row for row, path in enumerate(paths) if path in skipped]
        return learner.update(examples, labelled_rows, skipped_rows, count)

    def classifier(self) -> Classifier:
        examples, learner = self._examples(dict(self.labels)), self._current_learner()
        classes, _ = examples.numbered()
        survey = learner.survey(len(classes)) if learner else None
        return Classifier.from_examples(self.encoder, examples, survey)

    def predict(self) -> "pd.DataFrame":
        """A row for each photo. Its `source` says whether a person or the model gave the label."""
        model = self.classifier()
        return as_table(self.rows(model), model.classes, ["source"])

    def rows(self, model: Classifier) -> Iterator[Prediction]:
        labels = dict(self.labels)
        for path, row in zip(self.paths, model.stream(self.paths), strict=True):
            if (label := labels.get(path)) and row.label:
                note = "labelled by a person"
                yield replace(
                    row, label=label, confidence=1.0, status="ok", note=note, source="person"
                )
            else:
                yield row

    def _photo(self, path: StrPath) -> Path:
        if not Path(path).is_file():
            raise InputError(f"{path}: no such photo. Give a path as `suggest` does.")
        return self.own(path)

    def _current_learner(self) -> Learner | None:
        """While photos arrive, it is rebuilt each time that they have grown by half."""
        with self._learning:
            complete, count = self.complete, len(self.encoded)
            known = len(self._learner.vectors) if self._learner else 0
            if count > 1.5 * known or (complete and count > known):
                self._learner = Learner(self._vectors[:count])
            return self._learner

    def _examples(self, labels: dict[Path, str]) -> Examples:
        missing = labels.keys() - self._features.keys() - self.unreadable.keys()
        for picture in process(map(Picture, missing), Encode(self.encoder)) if missing else ():
            if picture.error:
                say(f"Not learning from {picture.path}: {picture.error}.")
                self.unreadable[picture.path] = picture.error
            else:
                self._features[picture.path] = (picture.digest, describe(picture.record["tokens"]))
        # Of two labels for one picture, the later one holds.
        latest = {self._features[path][0]: path for path in labels if path in self._features}
        paths = [latest[digest] for digest in sorted(latest)]
        vectors = [self._features[path][1] for path in paths]
        return Examples(
            np.stack(vectors) if vectors else self._vectors[:0],
            np.array([labels[path] for path in paths], str),
            np.array(sorted(latest), str),
        )


def _place(path: StrPath) -> Path:
    """One spelling for each file, whichever links lead to its folder."""
    folder, name = os.path.split(path)
    return Path(os.path.realpath(folder), name)
