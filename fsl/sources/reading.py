"""Reading samples through their sources, and learning who they are."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from fsl.core.errors import UnreadableError, file_errors
from fsl.core.files import digest
from fsl.core.progress import track
from fsl.sources.photo import Photo, content_digest, decode
from fsl.sources.points import picture_digest
from fsl.sources.sample import Sample
from fsl.sources.source import (
    PART_SIDE,
    Picture,
    Sampling,
    Step,
    identified,
    source_for,
    source_of,
)


def plan(paths: Iterable[Path], sampling: Sampling) -> list[Step]:
    runs = groupby(paths, lambda path: source_for(path, sampling))
    return [step for source, run in runs for step in source.plan(list(run), sampling)]


def take(step: Step, sampling: Sampling) -> Iterator[Picture]:
    """A step's samples. Where its file fails, a picture with the error stands for it."""
    try:
        with file_errors():
            for picture in step.pictures():
                if not picture.sample.position and (given := sampling.positions.get(step.path)):
                    picture = picture._replace(sample=replace(picture.sample, position=given))
                yield picture
    except UnreadableError as error:
        yield Picture(Sample(step.path), error=str(error))


def scan(
    paths: Iterable[Path], sampling: Sampling | None = None, description: str = ""
) -> Iterator[Picture]:
    """The samples in some files. With a description, the progress is shown."""
    sampling = sampling or Sampling()
    steps = plan(paths, sampling)
    shown = track(steps, description, len(steps)) if description else steps
    return (picture for step in shown for picture in take(step, sampling))


def load(picture: Picture, side: int = PART_SIDE) -> tuple[Sample, bytes]:
    """The sample with its present checksum, and its picture as an image file's bytes."""
    sample, data, failure = picture
    if failure:
        raise UnreadableError(failure)
    if sample.point:
        raise UnreadableError("a point, which only a cover model learns from")
    source = source_of(sample)
    with file_errors():
        sample = source.locate(sample)
        data = source.read(sample, side) if data is None else data
    return replace(sample, checksum=digest(data)) if sample.is_whole_file else sample, data


def complete(sample: Sample, photo_digest: str, position: tuple[float, float] | None) -> Sample:
    """A loaded sample, with the id and position that a whole photo gets from its picture."""
    if not sample.is_whole_file:
        return sample
    position = sample.position if sample.corners else position or sample.position
    return identified(sample, photo_digest, position=position)


def read_sample(sample: Sample, side: int) -> tuple[Sample, Photo]:
    """The completed sample, and its picture with at least `side` pixels, if it has so many."""
    try:
        loaded, data = load(Picture(sample), max(side, PART_SIDE))
        photo = decode(data, side)
        return complete(loaded, photo.digest, photo.position), photo
    except UnreadableError as error:
        raise UnreadableError(f"{sample.describe()}: {error}") from error


def read_photo(path: Path, side: int) -> Photo:
    return read_sample(Sample(path), side)[1]


def identify(samples: Iterable[Sample]) -> list[Sample | None]:
    """Each sample with its id, or None where it is unreadable or no longer at its path."""
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(_identify, samples))


def _identify(sample: Sample) -> Sample | None:
    try:
        if sample.point:
            return identified(sample, picture_digest(sample))
        loaded, data = load(Picture(sample))
        return complete(loaded, content_digest(data), None)
    except UnreadableError:
        return None
