"""The interface of a computation over samples' pictures."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import PIL

from fsl.core.errors import UnreadableError
from fsl.core.files import fingerprint
from fsl.features.cache import Record
from fsl.sources.photo import DECODER_VERSION, Photo, decode


class ImageFile:
    """A file's bytes, which two jobs that want one size decode only once."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._decoded: dict[tuple[object, int], Photo] = {}

    def photo(self, job: Job) -> Photo:
        if (key := (type(job).decode, job.side)) not in self._decoded:
            self._decoded[key] = job.decode(self.data)
        return self._decoded[key]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data,)


Compute = Callable[[list[ImageFile]], list[Record | str]]


class Job(ABC):
    """A computation in two steps: `prepare` sees one photo, and `finish` a whole batch."""

    side: int  # Photos are decoded no smaller than this.
    batch_size = 1

    def cache_key(self) -> tuple[object, ...] | None:
        """All that its records depend on, besides the decoded photo. With None, none are kept."""
        return None

    def for_cluster(self) -> Self:
        """This job as it runs on a cluster's CPUs, whatever this machine has."""
        return self

    def decode(self, data: bytes) -> Photo:
        return decode(data, self.side)

    @abstractmethod
    def prepare(self, photo: Photo) -> Record:
        """It may raise `UnreadableError`."""

    def finish(self, records: list[Record]) -> None:  # noqa: B027  Most jobs have no second step.
        """Complete the records in place."""

    def cache_name(self) -> str | None:
        if (key := self.cache_key()) is None:
            return None
        preprocessing = DECODER_VERSION, PIL.__version__, self.side
        return f"{type(self).__name__.lower()}-{fingerprint(key, preprocessing)}"

    def compute(self, files: list[ImageFile]) -> list[Record | str]:
        """Each file's record, with its `digest` and `position`, or why it is unreadable."""
        results: list[Record | str] = []
        for file in files:
            try:
                record = self.prepare(photo := file.photo(self))
            except UnreadableError as error:
                results.append(str(error))
                continue
            digest = np.frombuffer(bytes.fromhex(photo.digest), np.uint8)
            position = np.array(photo.position or (), np.float64)
            results.append(record | {"digest": digest, "position": position})
        if records := [result for result in results if isinstance(result, dict)]:
            self.finish(records)
        return results


class Shrink(Job):
    """Records hold a `picture`: the photo as a small square."""

    batch_size = 16

    def __init__(self, side: int) -> None:
        self.side = side

    def prepare(self, photo: Photo) -> Record:
        return {"picture": photo.pixels(self.side)}
