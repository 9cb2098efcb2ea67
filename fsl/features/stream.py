"""Running a job over many samples: in parallel, in order, and each file's content once."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from fsl.core.errors import UnreadableError
from fsl.core.progress import track
from fsl.features.cache import Cache, Record
from fsl.features.cluster import distribute
from fsl.features.job import Compute, Job
from fsl.labels.label import LabelledSample
from fsl.sources.expansion import Expansion
from fsl.sources.reading import complete, load
from fsl.sources.sample import Sample
from fsl.sources.source import Picture, Sampling

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MOST_THREADS = 16  # Each holds a decoded photo, so this bounds the memory on a large machine.


@dataclass(frozen=True)
class Result:
    """A sample with its id and its record, or else with the reason that it is unreadable."""

    sample: Sample
    record: Record = field(default_factory=dict)
    error: str = ""
    computed: bool = False  # It is false where the record came from the cache.


def process(pictures: Iterable[Picture], job: Job, cluster: str | None = None) -> Iterator[Result]:
    """A result for each picture, with only a few batches in memory at a time."""
    compute: Compute = job.compute
    workers, batch_size = min(CORES, MOST_THREADS), job.batch_size
    if cluster:
        job = job.for_cluster()
        compute, workers, batch_size = distribute(job, cluster)
    with ExitStack() as stack:
        cache = stack.enter_context(closing(Cache(name))) if (name := job.cache_name()) else None
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        pending: deque[Future[list[Result]]] = deque()
        remaining = iter(pictures)
        while batch := list(islice(remaining, batch_size)):
            pending.append(pool.submit(_process_batch, batch, compute, cache))
            if len(pending) > 4 * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()


def process_labelled(
    labelled: list[LabelledSample], job: Job, description: str, sampling: Sampling | None = None
) -> Iterator[tuple[LabelledSample, Result]]:
    """Each labelled sample, completed, beside its result. A clip or raster gives all its parts."""
    owners: deque[LabelledSample] = deque()
    expand = Expansion([one.sample for one in labelled], sampling)

    def pictures() -> Iterator[Picture]:
        for one in track(labelled, description, len(labelled)):
            for picture in expand(one.sample):
                owners.append(one)
                yield picture

    for result in process(pictures(), job):
        yield owners.popleft()._replace(sample=result.sample), result


def _process_batch(batch: list[Picture], compute: Compute, cache: Cache | None) -> list[Result]:
    results: dict[int, Result] = {}
    missing: dict[int, tuple[Sample, bytes]] = {}
    for place, picture in enumerate(batch):
        sample = picture.sample
        # A sample that has been read before needs no file, so its card may be unplugged.
        if not (record := _cached(sample, cache)):
            try:
                sample, data = load(picture)
            except UnreadableError as error:
                results[place] = Result(sample, error=str(error))
                continue
            if not (record := _cached(sample, cache)):
                missing[place] = sample, data
                continue
        results[place] = _result(sample, record, computed=False)
    outcomes = compute([data for _, data in missing.values()]) if missing else []
    for (place, (sample, _)), outcome in zip(missing.items(), outcomes, strict=True):
        if isinstance(outcome, str):
            results[place] = Result(sample, error=outcome)
            continue
        results[place] = _result(sample, outcome, computed=True)
        if cache:
            cache.put(_key(sample), outcome)
    return [results[place] for place in range(len(batch))]


def _key(sample: Sample) -> str:
    """Not its id, because metadata can turn or move a photo without making it another one."""
    return f"{sample.checksum} {sample.time} {sample.window}{sample.outline}"


def _cached(sample: Sample, cache: Cache | None) -> Record | None:
    return cache.get(_key(sample)) if cache and sample.checksum else None


def _result(sample: Sample, record: Record, *, computed: bool) -> Result:
    position = tuple(record["position"].tolist()) or None
    try:
        found = complete(sample, record["digest"].tobytes().hex(), position)
    except UnreadableError as error:
        return Result(sample, error=str(error))
    # The cache holds only the position that is in the picture's own file.
    return Result(found, record | {"position": np.array(found.position or ())}, computed=computed)
