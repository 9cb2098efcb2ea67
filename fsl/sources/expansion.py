"""From the rows of a label file to the samples that they mean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from fsl.core.errors import UnreadableError
from fsl.sources.reading import scan
from fsl.sources.sample import Sample
from fsl.sources.source import Picture, Sampling, source_for, source_of


class Expansion:
    """A row that names a clip or a raster means all its samples, or with an id just that one."""

    def __init__(self, named: Sequence[Sample], sampling: Sampling | None = None) -> None:
        self._named, self._sampling = named, sampling or Sampling()
        self._by_id = cache(self._parts_by_id)

    def __call__(self, sample: Sample) -> Iterable[Picture]:
        if not self._is_cut(sample):
            return [Picture(self._with_before(sample))]
        if sample.id and source_of(sample).kind != "frame":
            return [Picture(self._by_id(sample.path).get(sample.id, sample))]
        return self._parts(sample.path)

    def _is_cut(self, sample: Sample) -> bool:
        if not sample.is_whole_file or (sample.tile and not self._sampling.footprints):
            return False
        return source_for(sample.path, self._sampling).kind != "photo"

    def _parts(self, path: Path) -> Iterable[Picture]:
        if not self._sampling.footprints:
            return scan([path], self._sampling)
        return self._buildings.get(path) or [Picture(Sample(path), error="no outline lies on it")]

    def _parts_by_id(self, path: Path) -> dict[str, Sample]:
        parts = {}
        for picture in self._parts(path):
            with suppress(UnreadableError, OSError):
                part = source_of(picture.sample).locate(picture.sample)
                parts[part.id] = part
        return parts

    @cached_property
    def _buildings(self) -> dict[Path, list[Picture]]:
        """They are placed on all the rasters at once, since each outline has only one."""
        paths = dict.fromkeys(sample.path for sample in self._named if self._is_cut(sample))
        buildings = defaultdict(list)
        for picture in scan(paths, self._sampling):
            buildings[picture.sample.path].append(picture)
        return buildings

    def _with_before(self, sample: Sample) -> Sample:
        """Rasters that are given now take the place of those that its row names."""
        if not self._sampling.before or sample.kind not in {"tile", "building"}:
            return sample
        with suppress(UnreadableError):  # Reading it will say why.
            return replace(sample, before=self._sampling.before.behind(sample), checksum="")
        return sample
