"""Running a computation over many pictures: in parallel, in order, and each content once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

from fsl.data.listing import is_video
from fsl.data.photo import read_bytes
from fsl.encoding.cache import Cache, Record
from fsl.errors import UnreadableError
from fsl.files import digest

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Picture:
    """A photo or a video frame on its way through a job."""

    path: Path
    time: float | None = None
    data: bytes | None = None  # Given where the bytes are not those of the file at `path`.
    digest: str = ""
    record: Record = field(default_factory=dict)
    error: str = ""  # Why it is unreadable.
    computed: bool = False  # False where the record came from the cache.


class Job:
    """A computation in two steps: `prepare` sees one file's bytes, `finish` a whole batch."""

    batch_size = 1

    def cache_name(self) -> str | None:
        """Jobs of one name must give equal records. Without a name, nothing is kept."""
        return None

    def for_cluster(self) -> Self:
        """This job as it runs on a cluster's CPUs, whatever this machine has."""
        return self

    def prepare(self, data: bytes) -> Record:
        raise NotImplementedError

    def finish(self, records: list[Record]) -> None:
        """Complete the records in place."""

    def compute(self, files: list[bytes]) -> list[Record | str]:
        """Each file's record, or the reason that it is unreadable."""
        results: list[Record | str] = []
        for data in files:
            try:
                results.append(self.prepare(data))
            except UnreadableError as error:
                results.append(str(error))
        if records := [result for result in results if isinstance(result, dict)]:
            self.finish(records)
        return results


Compute = Callable[[list[bytes]], list[Record | str]]


def pictures_in(paths: Iterable[Path], every: float = 1.0) -> Iterator[Picture]:
    """One picture for each photo, and one each `every` seconds for each video."""
    for path in paths:
        if not is_video(path):
            yield Picture(path)
            continue
        from fsl.data.video import read_frames

        try:
            yield from (Picture(path, time, data) for time, data in read_frames(path, every))
        except UnreadableError as error:
            yield Picture(path, error=str(error))


def process(pictures: Iterable[Picture], job: Job, cluster: str | None = None) -> Iterator[Picture]:
    """Yield the pictures with their records or errors, holding only a few batches in memory."""
    compute: Compute = job.compute
    workers, batch_size = min(CORES, 16), job.batch_size
    if cluster:
        from fsl.encoding.cluster import distribute

        job = job.for_cluster()
        compute, workers, batch_size = distribute(job, cluster)
    with ExitStack() as stack:
        cache = stack.enter_context(closing(Cache(name))) if (name := job.cache_name()) else None
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        pending: deque[Future[list[Picture]]] = deque()
        remaining = iter(pictures)
        while batch := list(islice(remaining, batch_size)):
            pending.append(pool.submit(partial(_process_batch, batch, compute, cache)))
            if len(pending) > 4 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def _process_batch(batch: list[Picture], compute: Compute, cache: Cache | None) -> list[Picture]:
    missing, files = [], []
    for picture in batch:
        if picture.error:
            continue
        try:
            data = read_bytes(picture.path) if picture.data is None else picture.data
        except UnreadableError as error:
            picture.error = str(error)
            continue
        picture.digest, picture.data = digest(data), None
        picture.record = (cache and cache.get(picture.digest)) or {}
        if not picture.record:
            missing.append(picture)
            files.append(data)
    for picture, result in zip(missing, compute(files) if files else [], strict=True):
        if isinstance(result, str):
            picture.error = result
            continue
        picture.record, picture.computed = result, True
        if cache:
            cache.put(picture.digest, result)
    return batch
