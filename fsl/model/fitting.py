"""From examples, and perhaps a survey, to the contents of a model."""

from pathlib import Path

import numpy as np

from fsl.core.progress import track
from fsl.core.vectors import sample_rows, signatures
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.features.encode import Encode
from fsl.features.graph import MOST_NODES, SurveyGraph
from fsl.features.stream import process
from fsl.heads.checks import Moments, is_no_better_than_guessing, is_shifted
from fsl.heads.head import Head
from fsl.heads.novelty import Novelty
from fsl.model.cascade import TransferSet, TransferSetBuilder
from fsl.model.contents import Contents
from fsl.model.examples import Examples
from fsl.sources.reading import plan, take
from fsl.sources.source import Sampling

OWN_LABELS = 10  # So many labels of a survey's own are enough to tie a model to it.


def assemble(
    encoder: Encoder,
    examples: Examples,
    head: Head,
    survey: SurveyGraph | None = None,
    trained_on: frozenset[str] = frozenset(),
) -> Contents:
    """Give a fitted head its novelty score, and note what speaks against it."""
    classes, labels = examples.numbered()
    predicted = None
    if survey and not head.needs_tokens:
        predicted = survey.features, head.logits(survey.features).argmax(1)
    # A frame's patches are all alike, so every frame with no click would pass for a missing class.
    find_crowds = not examples.cut.of_points
    novelty = Novelty.fit(examples.features, labels, predicted, find_crowds=find_crowds)
    trained_on = trained_on.union(examples.ids.tolist())
    return Contents(encoder, classes, head, novelty, examples, trained_on, flaws(examples, survey))


def flaws(examples: Examples, survey: SurveyGraph | None) -> tuple[str, ...]:
    """Keys of `CAUTIONS`."""
    (classes, labels), vectors = examples.numbered(), examples.features.vectors
    points = survey.place(vectors) if survey else vectors
    found = {"guessing": is_no_better_than_guessing(points, labels)}
    # Labels from the survey itself cannot be foreign to it, however few of its kinds they cover.
    own = np.isin(signatures(vectors), signatures(survey.features.vectors)).sum() if survey else 0
    if survey and own < OWN_LABELS:
        call = Moments.of(survey.features.vectors)
        found["foreign labels"] = is_shifted(call, vectors, len(classes))
    return tuple(key for key, holds in found.items() if holds)


def encode_survey(
    paths: list[Path], encoder: Encoder, sampling: Sampling, cluster: str | None
) -> tuple[Features, TransferSet | None]:
    """Its distinct samples, in an order that their names do not affect."""
    steps = plan(paths, sampling)
    steps = [steps[row] for row in sample_rows(len(steps), MOST_NODES)]
    shown = track(steps, "Encoding the survey", len(steps))
    pictures = (picture for step in shown for picture in take(step, sampling))
    builder, vectors = TransferSetBuilder(encoder, steps), {}
    for result in process(pictures, Encode(encoder), cluster, builder.screen):
        if not result.error:
            vectors[result.sample.id] = result.record["vector"]
            builder.add(result)
    features = Features(np.array([vectors[key] for key in sorted(vectors)]), encoder.blocks)
    return features, builder.build()
