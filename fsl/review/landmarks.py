"""How a review knows its survey again, whatever its folder and files are called by then."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from fsl.core.errors import InputError
from fsl.core.files import real_path
from fsl.labels.record import Landmark, Record
from fsl.labels.review_folder import STATE, ReviewFolder
from fsl.review.index import SurveyIndex
from fsl.sources.reading import identify
from fsl.sources.sample import Sample
from fsl.sources.source import source_of

# These many survive the deletion of most of a flight, and are still quick to look for.
FROM_THE_SURVEY, FROM_THE_LABELS, MOST_LANDMARKS = 16, 32, 64
ENOUGH_FOUND = 0.25  # One photo that two flights share must not make them one review.
# Only files of about a landmark's size are opened, and only so many that the page soon starts.
METADATA_BYTES = 1 << 17
MOST_BYTES, MOST_FILES = 1 << 29, 2_000


def with_whereabouts(record: Record, index: SurveyIndex) -> Record:
    """The record with its samples' present paths, and with some of them as landmarks."""
    found = {key: one for key in (*record.labels, *record.skipped) if (one := index.find(key))}
    labelled = [found[key] for key in record.labels if key in found]
    landmarks = {one.sample.id: one for one in record.landmarks}
    for sample in [*index.scanned[:FROM_THE_SURVEY], *labelled[-FROM_THE_LABELS:]]:
        with suppress(OSError):  # Its card may have been unplugged.
            landmark = Landmark(replace(sample, before=()), sample.path.stat().st_size)
            landmarks.pop(sample.id, None)
            landmarks[sample.id] = landmark
    latest = tuple(landmarks.values())[-MOST_LANDMARKS:]
    return replace(record.with_places(found), landmarks=latest)


def default_folder(photos: Path, paths: list[Path], ending: str = "review") -> Path:
    """The review of these files in the working folder, or else a name for a new one."""
    name = f"{photos.resolve().name}-{ending}"
    states = [*Path().glob(f"*-{ending}/{STATE}"), *Path().glob(f"*-{ending}-[0-9]*/{STATE}")]
    reviews = {}
    for folder in sorted((state.parent for state in states), key=lambda f: (f.name != name, f)):
        try:
            reviews[folder] = ReviewFolder(folder).landmarks()
        except InputError:
            if folder.name == name:
                raise
    if reviews and (known := _recognise(reviews, paths)):
        return known
    names = (Path(name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in names if not reviews.get(folder))


def _recognise(reviews: dict[Path, list[Landmark]], paths: list[Path]) -> Path | None:
    here = set(map(real_path, paths))
    for folder, landmarks in reviews.items():
        in_place = [sample for sample, _ in landmarks if sample.path in here]
        if any(any(identify([sample])) for sample in in_place):
            return folder
    everyone = [one for landmarks in reviews.values() for one in landmarks if one.sample.id]
    found = {sample.id for sample in identify(_candidates(everyone, paths)) if sample}
    shares = {
        folder: sum(sample.id in found for sample, _ in landmarks) / max(len(landmarks), 1)
        for folder, landmarks in reviews.items()
    }
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= ENOUGH_FOUND else None


def _candidates(landmarks: list[Landmark], paths: list[Path]) -> Iterator[Sample]:
    """What may be a landmark under another name, the likeliest first."""
    sizes = {}
    for path in paths:
        with suppress(OSError):
            sizes[path] = path.stat().st_size
    clips = [path for path in sizes if source_of(Sample(path)).kind == "frame"]
    for sample, size in landmarks:
        if not sample.is_whole_file:
            yield from (replace(sample, path=path) for path in sizes if sizes[path] == size)
    wanted = np.array([size for sample, size in landmarks if sample.is_whole_file])
    names = {sample.path.name for sample, _ in landmarks}
    gaps = {
        path: 0 if path.name in names else np.abs(wanted - sizes[path]).min(initial=MOST_BYTES)
        for path in sizes.keys() - clips
    }
    spent = 0
    for path in sorted(gaps, key=lambda path: (gaps[path], path))[:MOST_FILES]:
        if gaps[path] > METADATA_BYTES or (spent := spent + sizes[path]) > MOST_BYTES:
            return
        yield Sample(path)
