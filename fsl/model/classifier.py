"""An encoder, a head and labelled examples: fit, predict, save, load."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from fsl.core.errors import InputError
from fsl.core.files import StrPath
from fsl.core.progress import say
from fsl.core.vectors import softmax
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.features.encode import Encode
from fsl.features.graph import SurveyGraph, big_enough
from fsl.features.patches import EncodePatches, process_frames
from fsl.features.perceptual import is_copy
from fsl.features.stream import SETTLED, Result, Screen, process
from fsl.heads import DEFAULT_HEAD
from fsl.heads.checks import Moments, is_shifted
from fsl.heads.choice import head_class
from fsl.heads.compiled import CompiledHead
from fsl.labels.labelled import Labelled, read_labelled, without_test_part
from fsl.model.cascade import Cascade, TransferSet, combined_novelty
from fsl.model.cautions import CAUTIONS, other_kind
from fsl.model.contents import Contents
from fsl.model.cover import Scored, covers
from fsl.model.examples import Examples
from fsl.model.fitting import assemble, encode_survey
from fsl.model.folder import read_model, write_model
from fsl.model.options import COVER_ALONE, check_layers, head_for, layered, sampling_of
from fsl.model.prediction import Prediction, as_table, columns
from fsl.settings import EncoderSettings
from fsl.sources.cut import Cut
from fsl.sources.listing import Photos, list_files, part_columns
from fsl.sources.reading import scan
from fsl.sources.sample import Sample
from fsl.sources.source import Sampling

if TYPE_CHECKING:
    import pandas as pd

ROWS_AT_A_TIME = 128  # With 32, scoring against a large survey took a third more work.


class Classifier(Contents):
    """Sorts photos into classes. A photo's result never depends on the others in a call."""

    @classmethod
    def fit(
        cls,
        labelled: Labelled,
        *,
        unlabelled: Photos | None = None,
        start: Classifier | StrPath | None = None,
        replace: bool = False,
        encoder: EncoderSettings | str | None = None,
        head: str | None = None,
        every: float = 1.0,
        tile: str | None = None,
        footprints: StrPath | None = None,
        before: Photos | None = None,
        positions: StrPath | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Fit to class folders, a label CSV or a mapping of path to label.

        `unlabelled` is the survey to be sorted, which the model then learns from too. `start` is
        a model whose encoder is used, and whose examples and survey are kept unless `replace` is
        true. The options from `every` to `positions` say how files become samples, as in `predict`.
        """
        given = without_test_part(read_labelled(labelled))
        paths = [] if unlabelled is None else list_files(unlabelled)
        head_class(head or DEFAULT_HEAD)  # A wrong name should fail before any photo is encoded.
        sampling = sampling_of(
            paths, every=every, tile=tile, footprints=footprints, before=before, positions=positions
        )
        cut = Cut.of(one.sample for one in given)
        base, ready = cls.starting_point(start, encoder, sampling, cut)
        if cut.of_points and paths:
            say("Did not use the survey: a cover model learns from its points alone.")
            paths = []
        chosen = head_for(ready.settings, cut, head)
        if paths:
            check_layers(ready.settings, sampling)
        sampling = (cut | base.cut if base and not replace else cut).repeated(sampling)
        examples = Examples.encode(given, ready, sampling)
        survey, transfer = encode_survey(paths, ready, sampling, cluster) if paths else (None, None)
        if base and not replace:
            examples = examples.added_to(base.examples)
            if survey is None and len(kept := base.novelty.survey_vectors):
                survey = Features(kept, examples.features.blocks)
                transfer = base.cascade.transfer if base.cascade else None
        graph, classes = None, len(examples.numbered()[0])
        if survey is not None and big_enough(len(survey), classes):
            graph = SurveyGraph.of(survey, classes)
        model = cls.from_examples(ready, examples, graph, chosen, base, transfer)
        for message in [*_use_of_survey(survey, graph, model), *model.cautions()]:
            say(message)
        return model

    @classmethod
    def starting_point(
        cls,
        start: Classifier | StrPath | None,
        encoder: EncoderSettings | str | None,
        sampling: Sampling,
        given: Cut | None = None,
    ) -> tuple[Classifier | None, Encoder]:
        """The model to start from, if any, and the encoder for this sampling and these labels."""
        if start is None:
            return None, Encoder.pretrained(layered(EncoderSettings.of(encoder), sampling, given))
        if encoder:
            raise InputError("A model to start from brings its own encoder. Give only one of them.")
        base = start if isinstance(start, Classifier) else cls.load(start)
        if base.maps_cover != bool(given and given.of_points):
            raise InputError(
                f"The starting model learned from {base.cut.describe()}. "
                "A cover model can start only from another, with --cover or with labels of points."
            )
        check_layers(base.encoder.settings, sampling, given)
        return base, base.encoder

    @classmethod
    def from_examples(
        cls,
        encoder: Encoder,
        examples: Examples,
        survey: SurveyGraph | None = None,
        head: str = DEFAULT_HEAD,
        base: Classifier | None = None,
        transfer: TransferSet | None = None,
    ) -> Self:
        fitted = head_class(head).fit(examples.features, examples.numbered()[1], survey)
        trained_on = base.trained_on if base else frozenset()
        return cls.of(assemble(encoder, examples, fitted, survey, trained_on)).with_cascade(
            transfer
        )

    @classmethod
    def of(cls, contents: Contents) -> Self:
        return cls(**vars(contents))

    def predict(
        self,
        photos: Photos,
        *,
        every: float = 1.0,
        tile: str | None = None,
        footprints: StrPath | None = None,
        before: Photos | None = None,
        positions: StrPath | None = None,
        cluster: str | None = None,
    ) -> pd.DataFrame:
        """A row for each photo, and for a frame of each clip `every` so many seconds.

        Rasters give a row for each `tile`, such as "30m", which by default is the model's own, or
        for each outline in the vector file `footprints`. `before` shows their ground before the
        event. `positions` is a table for photos that hold none.

        Any reasons to distrust the whole table are printed, and kept in its `attrs["cautions"]`.
        """
        paths, call = list_files(photos), Moments()
        sampling = sampling_of(
            paths, every=every, tile=tile, footprints=footprints, before=before, positions=positions
        )
        sampling = self.sampling(sampling)
        rows = self.stream(paths, sampling, cluster, call)
        table = as_table(rows, self.columns(part_columns(paths, sampling)))
        table.attrs["cautions"] = self.cautions(call)
        for caution in table.attrs["cautions"]:
            say(caution)
        return table

    def with_cascade(self, transfer: TransferSet | None) -> Self:
        """It gets one only where a student proves able to stand in for it."""
        cascade = Cascade.fit(transfer, self.encoder, self.head, self.novelty) if transfer else None
        return dataclasses.replace(self, cascade=cascade)

    def without_cascade(self) -> Self:
        """The same model, which gives every photo to its large encoder."""
        return self.with_cascade(None)

    def compiled(self) -> Self:
        """The same model, with its networks as ONNX graphs, so that it predicts without torch."""
        encoder, head = self.encoder.compiled(), self.head
        if head.needs_tokens and not isinstance(head, CompiledHead):
            side, channels = encoder.settings.side, encoder.settings.channels
            tokens = encoder.on_cpu()(np.zeros((1, side, side, channels), np.uint8)).tokens
            head = CompiledHead.of(head, np.asarray(tokens))
        return dataclasses.replace(self, encoder=encoder, head=head)

    def screen(self, *, cached: bool = True) -> Screen | None:
        """What `process` needs, beside `Encode(self.encoder)`, to encode as little as it can."""
        return self.cascade.screen(cached=cached) if self.cascade else None

    def columns(self, parts: Sequence[str] = ()) -> list[str]:
        return columns(self.classes, parts, cover=self.maps_cover)

    def sampling(self, given: Sampling | None = None) -> Sampling:
        """Completed by how the model's own samples were cut. It asks for what it cannot know."""
        check_layers(self.encoder.settings, sampling := given or Sampling())
        if self.maps_cover and (sampling.footprints or sampling.before):
            raise InputError(COVER_ALONE)
        return self.cut.repeated(sampling)

    def check_sorts(self, action: str) -> None:
        if self.maps_cover:
            raise InputError(f"This model cannot be {action}: it gives a class to every pixel.")

    def check_takes_photos(self, action: str) -> None:
        self.check_sorts(action)
        if self.encoder.settings.layers:
            raise InputError(
                f"This model cannot be {action}: it needs more than a photo, "
                f"since it was made from {self.cut.describe()}."
            )

    def stream(
        self,
        paths: list[Path],
        sampling: Sampling | None = None,
        cluster: str | None = None,
        call: Moments | None = None,
    ) -> Iterator[Prediction]:
        """The files' rows, as they become ready. Their vectors are added to `call`."""
        pictures = scan(paths, self.sampling(sampling), "Sorting")
        if self.maps_cover:
            return self.judge(process_frames(pictures, EncodePatches(self.encoder), cluster), call)
        return self.judge(process(pictures, Encode(self.encoder), cluster, self.screen()), call)

    def judge(self, results: Iterable[Result], call: Moments | None = None) -> Iterator[Prediction]:
        """The rows of encoded samples. One that the model was given a label for has that label."""
        if self.maps_cover:
            return self._map(results, call)
        return (row.overruled(self.given_label(row.sample)) for row in self.score(results, call))

    def score(self, results: Iterable[Result], call: Moments | None = None) -> Iterator[Prediction]:
        """The model's own answers for encoded samples."""
        remaining = iter(results)
        while batch := list(islice(remaining, ROWS_AT_A_TIME)):
            scores: Iterator[tuple[np.ndarray, float]] = iter(())
            readable = [result for result in batch if not result.error]
            if records := [one.record for one in readable if SETTLED not in one.record]:
                features = _exact(Features.stack(records, self.encoder.blocks))
                probabilities = self.probabilities(features)
                novelty = self.novelty(features, probabilities.argmax(1))
                scores = zip(
                    probabilities, map(combined_novelty, novelty, records, strict=True), strict=True
                )
                if call:
                    call.add(features.vectors)
            if call:
                call.familiar += len(readable) - len(records)
                call.cut |= Cut.of(result.sample for result in readable)
            for result in batch:
                if result.error:
                    yield Prediction.unscored(result)
                elif SETTLED in (record := result.record):
                    answer = softmax(record[SETTLED]), float(record["novelty"])
                    yield Prediction.of(result, self.classes, *answer)
                else:
                    yield Prediction.of(result, self.classes, *next(scores))

    def probabilities(self, features: Features) -> np.ndarray:
        return softmax(self.head.logits(_exact(features)).astype(np.float64))

    def cautions(self, call: Moments | None = None) -> list[str]:
        """What speaks against trusting this model, and against trusting it on a call's photos."""
        shifted = call is not None and is_shifted(call, self.novelty.seen, len(self.classes))
        misfit = other_kind(self.cut, call.cut) if call else []
        return [
            CAUTIONS[key] for key in (*self.flaws, *["shift"] * (shifted and not misfit))
        ] + misfit

    def given_label(self, sample: Sample) -> str | None:
        return next((self._given[key] for key in sample.keys if key in self._given), None)

    def has_learned_from(self, result: Result) -> bool:
        """From this sample, or from a copy of it that was saved again."""
        is_known = not self.trained_on.isdisjoint(result.sample.keys)
        return is_known or is_copy(result.record["hash"], self.examples.hashes)

    def save(self, folder: StrPath) -> None:
        write_model(self, Path(folder))

    @classmethod
    def load(cls, folder: StrPath) -> Self:
        return cls.of(read_model(Path(folder)))

    def __repr__(self) -> str:
        return f"Classifier(encoder={self.encoder.settings.name!r}, classes={self.classes})"

    def _map(self, frames: Iterable[Result], call: Moments | None) -> Iterator[Prediction]:
        for scored, cover in covers(Scored.of(one, self.head, self.novelty) for one in frames):
            if call and cover:
                call.cut |= Cut.of([scored.result.sample])
            yield Prediction.of_cover(scored, self.classes, cover)

    @cached_property
    def _given(self) -> dict[str, str]:
        return dict(zip(self.examples.ids.tolist(), self.examples.labels.tolist(), strict=True))


def _exact(features: Features) -> Features:
    """In float64, where the rounding that depends on a batch is too small to show."""
    return dataclasses.replace(features, vectors=features.vectors.astype(np.float64, copy=False))


def _use_of_survey(
    survey: Features | None, graph: SurveyGraph | None, model: Contents
) -> list[str]:
    if survey is None:
        return []
    if (head := model.head).used_survey:
        said = [f"Used the survey: learned from {len(survey):,} unlabelled photos too."]
        if model.cascade:
            share = 1 - model.cascade.student.passed
            said.append(
                f"On flights like it, a small encoder will sort about {share:.0%} of the photos."
            )
        return said
    if graph is None:
        return [f"Did not use the survey: {len(survey)} photos are too few to learn from."]
    if not head.learns_from_survey:
        return [f"Did not use the survey: {head.title} learns from labels alone."]
    return ["Did not use the survey: held-out labels were predicted better without it."]
