"""A cascade: a small encoder answers first, and passes what it doubts to the large one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from fsl.core.errors import InputError
from fsl.core.progress import say
from fsl.core.tensor_file import Arrays, checksum, prefixed, under
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.encoders.small import SmallEncoder
from fsl.features.cache import Record
from fsl.features.encode import EncodeSmall
from fsl.features.stream import SETTLED, Result, Screen
from fsl.heads.head import Head
from fsl.heads.novelty import NoveltyScore
from fsl.heads.student import FEWEST_PHOTOS, MOST_PHOTOS, Student
from fsl.sources.source import Step, sources_by_suffix

# The student's unfamiliarity has this say in a passed photo's novelty. On development photos, that
# won back most of the missing class that the student lets through, with no more false alarms.
UNFAMILIARITY_WEIGHT = 0.5


@dataclass(frozen=True)
class TransferSet:
    """What a student learns from: some of a survey's photos, as both encoders see them."""

    encoder: SmallEncoder
    sketches: np.ndarray  # [M, d]
    vectors: np.ndarray  # float16 [M, D]
    members: np.ndarray  # These are the `_numbers` of all the survey's samples, sorted.

    def pack(self) -> Arrays:
        own = {"sketches": self.sketches, "vectors": self.vectors, "members": self.members}
        return own | prefixed("encoder", self.encoder.arrays)

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        encoder = SmallEncoder(small := under("encoder", arrays), checksum(small))
        return cls(encoder, arrays["sketches"], arrays["vectors"], arrays["members"])


class TransferSetBuilder:
    """Collects a `TransferSet` from results that have passed its `screen`."""

    def __init__(self, encoder: Encoder, steps: list[Step]) -> None:
        """It has no screen where there can be no student."""
        self._kept: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._ids: list[str] = []
        self._small, kinds = None, sources_by_suffix()
        has_clips = any(
            kinds.get(step.path.suffix.lower(), kinds[".jpg"]).kind == "frame" for step in steps
        )
        is_large = has_clips or sum(step.size for step in steps) >= FEWEST_PHOTOS
        if is_large and encoder.is_slow and not encoder.settings.layers:
            try:
                self._small = SmallEncoder.pretrained()
            except InputError as error:
                say(f"The model will have no cascade, and so be slower. {error}")

    @property
    def screen(self) -> Screen | None:
        return Screen(EncodeSmall(self._small)) if self._small else None

    def add(self, result: Result) -> None:
        """Ids are hashes, so the least are a fair draw that no order or name affects."""
        if self._small:
            self._ids.append(result.sample.id)
            self._kept[result.sample.id] = result.record["sketch"], result.record["vector"]
            if len(self._kept) > 2 * MOST_PHOTOS:
                self._kept = dict(sorted(self._kept.items())[:MOST_PHOTOS])

    def build(self) -> TransferSet | None:
        if not self._small or len(kept := dict(self._kept)) < FEWEST_PHOTOS:
            return None
        sketches, vectors = zip(*map(kept.__getitem__, sorted(kept)[:MOST_PHOTOS]), strict=True)
        members = np.unique(_numbers(self._ids[:]))
        return TransferSet(self._small, np.stack(sketches), np.array(vectors, np.float16), members)


@dataclass(frozen=True)
class Cascade:
    """Its own survey always goes to the large encoder, so a model gives the rows of its review."""

    transfer: TransferSet
    student: Student

    @classmethod
    def fit(
        cls, transfer: TransferSet, teacher: Encoder, head: Head, novelty: NoveltyScore
    ) -> Self | None:
        if head.needs_tokens or head.needs_positions:
            return None
        features = Features(transfer.vectors.astype(np.float32), teacher.blocks)
        logits = head.logits(features)
        student = Student.fit(transfer.sketches, logits, novelty(features, logits.argmax(1)))
        return cls(transfer, student) if student else None

    def screen(self, *, cached: bool = True) -> Screen:
        return Screen(EncodeSmall(self.transfer.encoder, cached=cached), self._judge)

    def pack(self) -> Arrays:
        return self.transfer.pack() | prefixed("student", self.student.pack())

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        transfer = TransferSet.unpack(arrays)
        return cls(transfer, Student.unpack(under("student", arrays), transfer.sketches))

    def _judge(self, results: list[Result]) -> Iterator[Record]:
        is_new = [
            number not in self._members
            for number in _numbers(one.sample.id for one in results).tolist()
        ]
        sketches = [one.record["sketch"] for one, new in zip(results, is_new, strict=True) if new]
        answers = self.student(np.stack(sketches)) if sketches else None
        rows = (
            zip(answers.sure(self.student.least_gap), *answers, strict=True)
            if answers
            else iter(())
        )
        for new in is_new:
            if not new:
                yield {}
                continue
            sure, logits, novelty, unfamiliarity = next(rows)
            yield (
                {SETTLED: logits, "novelty": novelty} if sure else {"unfamiliarity": unfamiliarity}
            )

    @cached_property
    def _members(self) -> frozenset[int]:
        return frozenset(self.transfer.members.tolist())


def combined_novelty(novelty: float, record: Record) -> float:
    """The large encoder's, raised where the small one also finds the photo unfamiliar."""
    unfamiliarity = float(record.get("unfamiliarity", novelty))
    return max(novelty, novelty + UNFAMILIARITY_WEIGHT * (unfamiliarity - novelty))


def _numbers(ids: Iterable[str]) -> np.ndarray:
    """The first 64 bits of each id."""
    return np.array([int(one[1:17], 16) for one in ids], np.uint64)
