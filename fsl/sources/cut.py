"""How some samples were cut from their files. A model remembers this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from fsl.sources.sample import Sample
from fsl.sources.source import Sampling
from fsl.sources.tile_size import WHOLE, TileSize

NAMES = {"photo": "whole photos", "tile": "tiles", "building": "buildings", "point": "points"}


@dataclass(frozen=True)
class Cut:
    kinds: frozenset[str] = frozenset()  # They are keys of `NAMES`. A frame is a whole photo here.
    tiles: frozenset[str] = frozenset()  # Each is a `Sampling.tile`.
    before: bool = False

    @classmethod
    def of(cls, samples: Iterable[Sample]) -> Self:
        traits = {(_kind(sample), sample.tile, bool(sample.before)) for sample in samples}
        kinds, tiles, befores = zip(*traits, strict=True) if traits else ((), (), ())
        return cls(frozenset(kinds), frozenset(filter(None, tiles)), any(befores))

    def __or__(self, other: Cut) -> Cut:
        return Cut(self.kinds | other.kinds, self.tiles | other.tiles, self.before or other.before)

    def repeated(self, sampling: Sampling) -> Sampling:
        """With its size of tile, if it has just one and the sampling names none."""
        if sampling.tile or sampling.footprints or len(self.tiles) != 1:
            return sampling
        return replace(sampling, tile=min(self.tiles))

    def covers(self, other: Cut) -> bool:
        if self.of_points:
            return self.tiles >= other.tiles or not self.tiles
        sizes_fit = not self.tiles or other.tiles - {WHOLE} <= self.tiles
        return other.kinds <= self.kinds and sizes_fit

    @property
    def of_points(self) -> bool:
        """A model that learned from points maps cover."""
        return "point" in self.kinds

    @property
    def noun(self) -> str:
        """What to call the samples in a count."""
        return f"{min(self.kinds)}s" if len(self.kinds) == 1 else "samples"

    def describe(self) -> str:
        sizes = sorted(TileSize.parse(tile) for tile in self.tiles - {WHOLE})
        of_sizes = f" of {' or '.join(size.describe() for size in sizes)}" if sizes else ""
        endings = {"tile": of_sizes, "point": of_sizes and f" in tiles{of_sizes}"}
        kinds = (name + endings.get(kind, "") for kind, name in NAMES.items() if kind in self.kinds)
        return " and ".join(kinds) + ", with the ground before" * self.before

    def pack(self) -> dict[str, Any]:
        """Its keys are a stored format, and must stay."""
        return {"kinds": sorted(self.kinds), "tiles": sorted(self.tiles), "before": self.before}

    @classmethod
    def unpack(cls, stored: Mapping[str, Any] | None) -> Self:
        """A model that stores none was made when every sample was a whole photo."""
        if stored is None:
            return cls(frozenset({"photo"}))
        return cls(frozenset(stored["kinds"]), frozenset(stored["tiles"]), bool(stored["before"]))


POINTS = Cut(frozenset({"point"}))


def _kind(sample: Sample) -> str:
    """A small raster or photo may be a single tile."""
    if sample.tile and not sample.point:
        return "photo" if sample.tile == WHOLE else "tile"
    return sample.kind if sample.kind in NAMES else "photo"
