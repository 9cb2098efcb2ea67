"""The labelled samples that a model keeps, as features."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from fsl.core.errors import InputError
from fsl.core.progress import say
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.features.encode import Encode
from fsl.features.patches import EncodePatches, point_features, process_points
from fsl.features.stream import Result, process_labelled
from fsl.labels.label import LabelledSample, one_label_each
from fsl.labels.spelling import spellings
from fsl.model.cover import NO_DATA
from fsl.sources.cut import Cut
from fsl.sources.source import Sampling


@dataclass(frozen=True)
class Examples:
    features: Features  # These are the encoder's own, whatever the head makes of them.
    labels: np.ndarray  # [N] class names
    ids: np.ndarray  # [N]; those from a model of format 1 are files' checksums
    hashes: np.ndarray  # [N, HASH_BYTES]: perceptual, or zeros from a model of format 1
    aliases: frozenset[str] = frozenset()  # They are the checksums of newly read photos.
    cut: Cut = field(default_factory=Cut)

    @classmethod
    def of(cls, features: Features, labelled: list[LabelledSample], hashes: np.ndarray) -> Self:
        labels = np.array([one.label for one in labelled], str)
        ids = np.array([one.sample.id or one.sample.checksum for one in labelled], str)
        aliases = frozenset(key for one in labelled for key in one.sample.keys)
        return cls(features, labels, ids, hashes, aliases, Cut.of(one.sample for one in labelled))

    @classmethod
    def encode(
        cls, labelled: list[LabelledSample], encoder: Encoder, sampling: Sampling | None = None
    ) -> Self:
        """Copies count once. Unreadable samples, and those with two labels, are left out."""
        readable, records = [], {}
        of_points = Cut.of(one.sample for one in labelled).of_points
        job, title = Encode(encoder), "Encoding labelled photos"
        results = process_labelled(labelled, job, title, sampling)
        for one, result in _points(labelled, encoder, sampling) if of_points else results:
            if result.error:
                say(f"Left out {one.sample.describe()}: {result.error}.")
            else:
                readable.append(one)
                records[one.sample.id] = result.record
        kept = sorted(one_label_each(readable), key=lambda one: one.sample.id)
        if lost := sorted({one.label for one in labelled} - {one.label for one in kept}):
            raise InputError(f"No usable photo is left of {', '.join(lost)}. Add one to each.")
        own = [records[one.sample.id] for one in kept]
        hashes = np.stack([record["hash"] for record in own])
        features = point_features(own) if of_points else Features.stack(own, encoder.blocks)
        examples = cls.of(features, kept, hashes)
        # Labelled photos stay whole at a size in metres, but the survey's rasters are cut at it.
        asked = frozenset([sampling.tile] if sampling and sampling.tile else [])
        return replace(examples, cut=replace(examples.cut, tiles=examples.cut.tiles or asked))

    def added_to(self, older: Examples) -> Self:
        """Both sets. Where a sample is in both, its label here holds."""
        kept = ~np.isin(older.ids, [*self.ids, *self.aliases])
        names = spellings(self.labels.tolist(), older.labels.tolist())
        labels = np.append(older.labels[kept], [names[label] for label in self.labels])
        features = Features.concatenate([older.features[kept], self.features])
        ids = np.append(older.ids[kept], self.ids)
        hashes = np.vstack([older.hashes[kept], self.hashes])
        return type(self)(features, labels, ids, hashes, self.aliases, self.cut | older.cut)

    def renamed(self, names: list[str]) -> Self:
        """With a new label for each sample. Those whose label is empty are dropped."""
        labels = np.array(names, str)
        kept = labels != ""
        rows = {"features": self.features, "labels": labels, "ids": self.ids, "hashes": self.hashes}
        return replace(self, **{name: values[kept] for name, values in rows.items()})  # type: ignore[index]

    def counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self.labels.tolist()).items()))

    def numbered(self) -> tuple[list[str], np.ndarray]:
        """The classes in order of name, and each sample's place among them."""
        classes, numbers = np.unique(self.labels, return_inverse=True)
        if len(classes) < 2:
            named = f"only {classes.item()!r}" if len(classes) else "none"
            raise InputError(f"A model needs at least two classes, and has {named}. Label another.")
        if self.cut.of_points and len(classes) > NO_DATA:
            raise InputError(f"A mask can hold {NO_DATA} classes, and there are more. Merge some.")
        return classes.tolist(), numbers


def _points(
    labelled: list[LabelledSample], encoder: Encoder, sampling: Sampling | None
) -> Iterator[tuple[LabelledSample, Result]]:
    if whole := next((one for one in labelled if not one.sample.point), None):
        raise InputError(
            f"{whole.sample.describe()} has no point, though other labels do. Keep them apart."
        )
    tile = sampling.tile if sampling else ""
    points = [replace(one.sample, tile=tile or one.sample.tile) for one in labelled]
    results = process_points(points, EncodePatches(encoder))
    for one, point in zip(labelled, points, strict=True):
        yield one._replace(sample=results[point].sample), results[point]
