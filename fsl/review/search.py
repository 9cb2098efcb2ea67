"""Searching a survey by example photos, or by words."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fsl.core.errors import InputError
from fsl.core.progress import track
from fsl.core.vectors import normalize
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.encoders.text import embed_text
from fsl.features.encode import Encode
from fsl.features.ranking import Ranking
from fsl.features.stream import process
from fsl.review.index import SurveyIndex
from fsl.settings import EncoderSettings
from fsl.sources.sample import Sample
from fsl.sources.source import Picture

PROMPT = "a photo of {}."  # Other templates, and their means, did no better on development photos.
WITH_SIGLIP = {"best", "siglip"}  # These encoders' last block is SigLIP's embedding.


class Search:
    """Scores the first `count` samples of an index."""

    def __init__(self, index: SurveyIndex, count: int) -> None:
        if not count:
            raise InputError("No photo has been read, so there is nothing to search.")
        self.index, self.features = index, index.features(count).without_tokens()
        self.ranking = Ranking.of(self.features)
        self._lock = threading.Lock()

    def scores(self, like: Sequence[Sample] = (), text: str | None = None) -> np.ndarray:
        """Higher is better. Only their order means anything."""
        if bool(like) == bool(text and text.strip()):
            raise InputError("Search either by example photos or by words.")
        if like:
            found = self.index.look_up(like)
            if lost := [sample for sample in like if sample.id not in found]:
                if self.index.job.encoder.settings.layers:
                    raise InputError(
                        f"{lost[0].describe()} lacks an outline or its ground before. "
                        "Give the id of one of the survey's samples."
                    )
                raise InputError(f"{lost[0].describe()} cannot be read. Choose another example.")
            return self.ranking.like(Features.concatenate([one.features for one in found.values()]))
        with self._lock:
            words, (rows, images) = embed_text(PROMPT.format(text)), self._siglip
        return self.ranking.spread(images @ normalize(words), rows)

    @cached_property
    def _siglip(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their SigLIP embeddings. With another encoder, only the anchors get one."""
        features = self.features
        settings = self.index.job.encoder.settings
        if settings.name in WITH_SIGLIP and not settings.layers:
            return np.arange(len(features)), features.vectors[:, -features.blocks[-1].width :]
        rows, job = self.ranking.anchors(), Encode(Encoder.pretrained(EncoderSettings.of("siglip")))
        results = process((Picture(self.index.samples[row]) for row in rows), job)
        pairs = zip(rows, track(results, "Encoding photos for words", len(rows)), strict=True)
        if not (
            read := {row: result.record["vector"] for row, result in pairs if not result.error}
        ):
            raise InputError("The photos can no longer be read. Put them back, and search again.")
        return np.array(list(read)), np.stack(list(read.values()))
