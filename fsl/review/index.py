"""A survey's samples and their features, which grow while it is being encoded."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fsl.core.progress import track
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features, position_of
from fsl.features.cache import Record
from fsl.features.encode import Encode
from fsl.features.stream import Result, process
from fsl.model.cascade import TransferSetBuilder
from fsl.sources.reading import plan, take
from fsl.sources.sample import Sample
from fsl.sources.source import Picture, Sampling


class Encoded(NamedTuple):
    sample: Sample
    features: Features  # It has one row.
    hash: np.ndarray


class SurveyIndex:
    """One thread encodes while others read. A sample's row never changes."""

    job_class = Encode

    def __init__(
        self,
        paths: list[Path],
        encoder: Encoder,
        sampling: Sampling,
        *,
        keep_tokens: bool,
        teaches: bool,
    ) -> None:
        self.paths, self.job, self.sampling = paths, self.job_class(encoder), sampling
        self.blocks = encoder.blocks
        self.scanned: list[Sample] = []  # All that the files gave, and could be read.
        self.samples: list[Sample] = []  # Those that may be suggested. Here they are the same.
        self.rows: dict[str, int] = {}  # By id. Of a photo's copies, it holds the first.
        self.unreadable: list[Result] = []
        self.complete = False
        self._steps = plan(paths, sampling)
        self._begun, self._expected = 0, sum(step.size for step in self._steps)
        self._sample_steps: list[int] = []  # These two say which step gave each.
        self._unreadable_steps: list[int] = []
        self._vectors, self._hashes = _GrowingArray(self._expected), _GrowingArray(self._expected)
        self._positions = _GrowingArray(self._expected)
        self._tokens = _GrowingArray(self._expected) if keep_tokens else None
        self._others: dict[Sample, Result] = {}
        self.transfer = TransferSetBuilder(encoder, self._steps if teaches else [])

    @property
    def progress(self) -> tuple[int, int]:
        """How many files, tiles and buildings have been reached, and how many there are."""
        return self._expected if self.complete else self._begun, self._expected

    def encode(self, stop: threading.Event | None, on_sample: Callable[[], None]) -> None:
        """In random order, so that the samples so far are always a fair draw."""
        order, origins = np.random.default_rng(0).permutation(len(self._steps)), deque[int]()

        def pictures() -> Iterator[Picture]:
            for number in track(order.tolist(), "Encoding the survey", len(order)):
                for picture in take(self._steps[number], self.sampling):
                    origins.append(number)
                    yield picture

        last = None
        for result in self.process(pictures()):
            if stop and stop.is_set():
                return
            if (step := origins.popleft()) != last:
                self._begun, last = self._begun + self._steps[step].size, step
            (self._unreadable_steps if result.error else self._sample_steps).append(step)
            if result.error:
                self.unreadable.append(result)
                continue
            self.scanned.append(result.sample)
            self._take(result)
            on_sample()
        self.complete = True

    def process(self, pictures: Iterable[Picture]) -> Iterator[Result]:
        return process(pictures, self.job, screen=self.transfer.screen)

    def _take(self, result: Result) -> None:
        self._add(result.sample, result.record)
        self.transfer.add(result)

    def _add(self, sample: Sample, record: Record) -> None:
        self._vectors.append(record["vector"])
        self._hashes.append(record["hash"])
        self._positions.append(position_of(record))
        if self._tokens:
            self._tokens.append(record["tokens"])
        self.samples.append(sample)
        self.rows.setdefault(sample.id, len(self.samples) - 1)

    def find(self, sample_id: str) -> Sample | None:
        return self.samples[self.rows[sample_id]] if sample_id in self.rows else None

    def features(self, count: int) -> Features:
        """Of the first `count` samples."""
        tokens = self._tokens.first(count) if self._tokens else None
        return Features(
            self._vectors.first(count), self.blocks, tokens, self._positions.first(count)
        )

    def look_up(self, samples: Iterable[Sample]) -> dict[str, Encoded]:
        """By id, those that are in the survey so far, or else still where they were last seen."""
        wanted = [sample for sample in samples if sample.id]
        others = [sample for sample in wanted if sample.id not in self.rows]
        if new := [sample for sample in others if sample not in self._others]:
            self._others.update(zip(new, process(map(Picture, new), self.job), strict=True))
        found = {}
        for sample in wanted:
            if (row := self.rows.get(sample.id)) is not None:
                own = self.features(row + 1)[row:], self._hashes.first(row + 1)[row]
                found[sample.id] = Encoded(self.samples[row], *own)
            elif not (result := self._others[sample]).error:
                features = Features.stack([result.record], self.blocks)
                found[sample.id] = Encoded(result.sample, features, result.record["hash"])
        return found

    def in_file_order(self) -> list[Picture]:
        """Every sample and every unreadable file, in the order of `fsl predict`."""
        failures = (Picture(result.sample, error=result.error) for result in self.unreadable)
        numbered = [
            *zip(self._sample_steps, map(Picture, self.scanned), strict=False),
            *zip(self._unreadable_steps, failures, strict=False),
        ]
        numbered.sort(key=lambda pair: (pair[0], (pair[1].sample.window or (0, 0))[1::-1]))
        return [picture for _, picture in numbered]

    def results(self) -> Iterator[Result]:
        """Their records, which the cache has, so the files need not be read again."""
        pictures = self.in_file_order()
        return self.process(track(pictures, "Sorting", len(pictures)))


class _GrowingArray:
    def __init__(self, expected: int) -> None:
        self._expected, self._count = expected, 0
        self._array = np.empty((0, 0), np.float32)

    def append(self, row: np.ndarray) -> None:
        if self._count == len(self._array):
            larger = np.empty((max(self._expected, 2 * self._count), *row.shape), row.dtype)
            if self._count:
                larger[: self._count] = self._array
            self._array = larger
        self._array[self._count] = row
        self._count += 1

    def first(self, count: int) -> np.ndarray:
        return self._array[:count]
