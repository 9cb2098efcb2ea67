"""Running a job over many samples: in parallel, in order, and each file's content once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from itertools import batched

import numpy as np

from fsl.core.errors import UnreadableError
from fsl.core.progress import track
from fsl.features.cache import Cache, Record
from fsl.features.cluster import distribute
from fsl.features.job import Compute, ImageFile, Job
from fsl.labels.label import LabelledSample
from fsl.sources.expansion import Expansion
from fsl.sources.reading import complete, load
from fsl.sources.sample import Sample
from fsl.sources.source import Picture, Sampling

CORES = os.process_cpu_count() or 1
MOST_THREADS = 16  # Each holds a decoded photo, so this bounds the memory on a large machine.
# Fetching a record for a file under this size is mostly Python's own work. Threads then only wait
# for each other, and took 1.6 times as long on AIDER's photos. Larger ones are hashed in parallel.
SMALL_FILE_BYTES = 250_000
SETTLED = "logits"  # A screen that gives a record this cell has answered for it.


@dataclass(frozen=True)
class Result:
    """A sample with its id and its record, or else with the reason that it is unreadable."""

    sample: Sample
    record: Record = field(default_factory=dict)
    error: str = ""
    computed: bool = False  # It is false where the record came from the cache.


@dataclass(frozen=True)
class Screen:
    """A cheap job that sees every picture first, and may spare the main job some of them."""

    job: Job
    # It gives each result's new cells. One with `SETTLED` among them needs no more.
    judge: Callable[[list[Result]], Iterable[Record]] = lambda results: [{}] * len(results)


def process(
    pictures: Iterable[Picture], job: Job, cluster: str | None = None, screen: Screen | None = None
) -> Iterator[Result]:
    """A result for each picture, with only a few batches in memory at a time."""
    with ExitStack() as stack:
        first = screen and stack.enter_context(closing(_Runner(screen.job, cluster)))
        main = stack.enter_context(closing(_Runner(job, cluster)))
        pool = ThreadPoolExecutor(main.workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        is_light = False

        def process_batch(batch: list[_Pending], run: _Run = _Runner.run) -> list[Result]:
            if not first or not screen:
                return run(main, batch)
            results = run(first, batch)
            rows = [row for row, result in enumerate(results) if not result.error]
            for row, cells in zip(rows, screen.judge([results[k] for k in rows]), strict=True):
                results[row].record.update(cells)
            rows = [row for row in rows if SETTLED not in results[row].record]
            for row, result in zip(rows, run(main, [batch[k] for k in rows]), strict=True):
                results[row] = replace(result, record=results[row].record | result.record)
            return results

        def in_thread(batch: list[_Pending]) -> list[Result]:
            nonlocal is_light
            results = process_batch(batch)
            is_light = _is_light(batch, results)
            return results

        def start(batch: list[_Pending]) -> Callable[[], list[Result]]:
            """After a batch that was light work, the next is first looked up in this thread."""
            nonlocal is_light
            if is_light:
                is_light = False
                with suppress(_NotCachedError):
                    results = process_batch(batch, _Runner.look_up)
                    is_light = _is_light(batch, results)
                    return lambda: results
            return pool.submit(in_thread, batch).result

        pending: deque[Callable[[], list[Result]]] = deque()
        size = max(main.batch_size, first.batch_size if first else 0)
        for batch in batched(map(_Pending, pictures), size, strict=False):
            pending.append(start(list(batch)))
            if len(pending) > 4 * main.workers:
                yield from pending.popleft()()
        while pending:
            yield from pending.popleft()()


def process_labelled(
    labelled: list[LabelledSample],
    job: Job,
    description: str,
    sampling: Sampling | None = None,
    screen: Screen | None = None,
) -> Iterator[tuple[LabelledSample, Result]]:
    """Each labelled sample, completed, beside its result. A clip or raster gives all its parts."""
    owners: deque[LabelledSample] = deque()
    expand = Expansion([one.sample for one in labelled], sampling)

    def pictures() -> Iterator[Picture]:
        for one in track(labelled, description, len(labelled)):
            for picture in expand(one.sample):
                owners.append(one)
                yield picture

    for result in process(pictures(), job, screen=screen):
        yield owners.popleft()._replace(sample=result.sample), result


class _Pending:
    """A picture, which is loaded at most once, however many jobs need it."""

    def __init__(self, picture: Picture) -> None:
        self.picture, self.sample = picture, picture.sample
        self._file: ImageFile | None = None

    def file(self) -> ImageFile:
        """Loading also gives its sample a checksum."""
        if not self._file:
            self.sample, data = load(self.picture)
            self._file = ImageFile(data)
        return self._file

    @property
    def loaded_bytes(self) -> int:
        return len(self._file.data) if self._file else 0


class _NotCachedError(Exception):
    """A picture has yet to be computed."""


class _Runner:
    """Runs one job on batches, here or on a cluster, and keeps its records in the cache."""

    def __init__(self, job: Job, cluster: str | None) -> None:
        self.compute: Compute = job.compute
        self.workers, self.batch_size = min(CORES, MOST_THREADS), job.batch_size
        if cluster:
            job = job.for_cluster()
            self.compute, self.workers, self.batch_size = distribute(job, cluster)
        self.cache = Cache(name) if (name := job.cache_name()) else None

    def look_up(self, batch: list[_Pending]) -> list[Result]:
        results = []
        for one in batch:
            if not (result := self._known(one)):
                raise _NotCachedError
            results.append(result)
        return results

    def run(self, batch: list[_Pending]) -> list[Result]:
        results = [self._known(one) for one in batch]
        missing = [one for one, result in zip(batch, results, strict=True) if not result]
        outcomes = iter(self.compute([one.file() for one in missing]) if missing else [])
        return [
            result or self._keep(one.sample, next(outcomes))
            for one, result in zip(batch, results, strict=True)
        ]

    def close(self) -> None:
        if self.cache:
            self.cache.close()

    def _known(self, one: _Pending) -> Result | None:
        # A sample that has been read before needs no file, so its card may be unplugged.
        if not (record := self._cached(one.sample)):
            try:
                one.file()
            except UnreadableError as error:
                return Result(one.sample, error=str(error))
            record = self._cached(one.sample)
        return _result(one.sample, record, computed=False) if record else None

    def _cached(self, sample: Sample) -> Record | None:
        return self.cache.get(_key(sample)) if self.cache and sample.checksum else None

    def _keep(self, sample: Sample, outcome: Record | str) -> Result:
        if isinstance(outcome, str):
            return Result(sample, error=outcome)
        if self.cache:
            self.cache.put(_key(sample), outcome)
        return _result(sample, outcome, computed=True)


type _Run = Callable[[_Runner, list[_Pending]], list[Result]]


def _is_light(batch: list[_Pending], results: list[Result]) -> bool:
    are_small = all(one.loaded_bytes < SMALL_FILE_BYTES for one in batch)
    return are_small and not any(result.computed or result.error for result in results)


def _key(sample: Sample) -> str:
    """Not its id, because metadata can turn or move a photo without making it another one."""
    return f"{sample.checksum} {sample.time} {sample.window}{sample.outline}"


def _result(sample: Sample, record: Record, *, computed: bool) -> Result:
    position = tuple(record["position"].tolist()) or None
    try:
        found = complete(sample, record["digest"].tobytes().hex(), position)
    except UnreadableError as error:
        return Result(sample, error=str(error))
    # The cache holds only the position that is in the picture's own file.
    return Result(found, record | {"position": np.array(found.position or ())}, computed=computed)
