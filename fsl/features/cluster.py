"""Running a job's batches on a Ray cluster. Files travel as bytes, so nodes need no shared disk."""

import logging
import os
from types import ModuleType

from fsl.core.errors import InputError
from fsl.features.cache import Record
from fsl.features.job import Compute, ImageFile, Job

BATCH_SIZE = 16  # This many photos make a task's overhead small beside its work.
_jobs: dict[str, Job] = {}  # In a worker, this holds the job that it has loaded.


def connect(address: str) -> ModuleType:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError("A cluster needs Ray. Install this package's `ray` extra.") from error
    if not ray.is_initialized():
        try:
            ray.init(address, logging_level=logging.WARNING)
        except ConnectionError as error:
            raise InputError(f"No Ray cluster answers at {address}. Check `ray status`.") from error
    return ray


def distribute(job: Job, address: str) -> tuple[Compute, int, int]:
    """A stand-in for `job.compute`, how many calls keep the cluster busy, and their batch size."""
    ray = connect(address)
    shared = ray.put(job)
    # Ray runs a batch again, on any node, when its worker dies.
    remote = ray.remote(num_cpus=1, max_retries=5)(_compute)
    calls = 2 * int(ray.cluster_resources().get("CPU", 1))
    return lambda files: ray.get(remote.remote([shared], files)), calls, BATCH_SIZE


def _compute(shared: list, files: list[ImageFile]) -> list[Record | str]:
    import ray

    (reference,) = shared  # Inside a list, Ray passes it on without loading it for each batch.
    if reference.hex() not in _jobs:
        _jobs.clear()
        _jobs[reference.hex()] = ray.get(reference)
    return _jobs[reference.hex()].compute(files)
