"""The interface of a kind of input."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from fsl.core.catalogue import Catalogue
from fsl.core.errors import InputError, UnreadableError
from fsl.core.progress import say
from fsl.sources.position import Position
from fsl.sources.sample import Sample
from fsl.sources.tile_size import WHOLE, TileSize

if TYPE_CHECKING:
    from fsl.sources.footprints import Footprints
    from fsl.sources.mosaic import Mosaic

PART_SIDE = 448  # Twice the default encoder's input, which leaves room for larger ones.


@dataclass(frozen=True)
class Sampling:
    """How files are cut into samples. `fsl.model.options` makes one from the user's options."""

    every: float = 1.0  # Seconds between a clip's frames.
    tile: str = ""  # A `TileSize` or `WHOLE`. Without it, each georeferenced raster gets a default.
    footprints: Footprints | None = None
    before: Mosaic | None = None
    positions: Mapping[Path, Position] = field(default_factory=dict)  # For files that hold none.
    _said: set[str] = field(default_factory=set, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not 0.001 <= self.every < float("inf"):
            raise InputError(
                f"every: {self.every} is out of range. Give the seconds between frames."
            )

    @cached_property
    def tile_size(self) -> TileSize | None:
        return None if self.tile in {"", WHOLE} else TileSize.parse(self.tile)

    def say_once(self, message: str, topic: str = "") -> None:
        """One call may plan the same files, or many files alike, more than once."""
        if (topic or message) not in self._said:
            self._said.add(topic or message)
            say(message)


class Picture(NamedTuple):
    """A sample on its way to be read."""

    sample: Sample
    data: bytes | None = None  # What `Source.read` would return, where that is already at hand.
    error: str = ""  # Why it cannot be read, where that is already known.


class Step(NamedTuple):
    """Samples that are best read together: a photo, a clip, a row of tiles or a building."""

    path: Path
    pictures: Callable[[], Iterable[Picture]]  # It may raise `UnreadableError`.
    size: int = 1  # This is its share of the progress.

    @classmethod
    def of(cls, sample: Sample, error: str = "") -> Step:
        return cls(sample.path, lambda: [Picture(sample, error=error)])


class Source(ABC):
    """Finds one kind of sample in files, and reads them."""

    suffixes: ClassVar[frozenset[str]] = frozenset()  # Without any, it cuts others' files.
    kind: ClassVar[str]  # The `Sample.kind` that it reads.

    def takes(self, path: Path, sampling: Sampling) -> bool:
        return path.suffix.lower() in self.suffixes

    def columns(self, sampling: Sampling) -> list[str]:
        """The cells, beyond a photo's, that its samples have."""
        return []

    @abstractmethod
    def plan(self, paths: list[Path], sampling: Sampling) -> Iterable[Step]:
        """The samples in some files, in a fixed order. No pixels are read yet."""

    @abstractmethod
    def read(self, sample: Sample, side: int = PART_SIDE) -> bytes:
        """One sample as the bytes of an image file. Several threads call this at once.

        A part of a file need have no more than `side` pixels. It may raise `UnreadableError`.
        """

    def locate(self, sample: Sample) -> Sample:
        """A part of a file with its present checksum, id and position, found without decoding."""
        return sample

    @abstractmethod
    def write_example(self, folder: Path) -> tuple[Path, Sampling]:
        """Write a small file of this kind, on which the contract tests try the source."""


SOURCES: Catalogue[type[Source]] = Catalogue("fsl.sources.kinds")


def identified(sample: Sample, content_digest: str, **known: object) -> Sample:
    """With its id and other fields. One that had an id must still be that sample."""
    found = sample.identified(content_digest, **known)
    if sample.id not in {"", found.id}:
        raise UnreadableError("another photo has taken its place")
    return found


@cache
def _sources() -> dict[str, Source]:
    """By name. Those that cut others' files come first."""
    names = sorted(SOURCES, key=lambda name: bool(SOURCES[name].suffixes))
    return {name: SOURCES[name]() for name in names}


@cache
def sources_by_suffix() -> dict[str, Source]:
    return {suffix: one for one in _sources().values() for suffix in one.suffixes}


def source_for(path: Path, sampling: Sampling) -> Source:
    """A file that no source claims is tried as a photo, since cameras use odd suffixes."""
    sources = _sources()
    return next((one for one in sources.values() if one.takes(path, sampling)), sources["photos"])


def source_of(sample: Sample) -> Source:
    """A whole file is read by the source of its suffix, which may say that it cannot be.

    Several sources may give one kind of sample, each from its own files.
    """
    sources = _sources()
    by_suffix = sources_by_suffix().get(sample.path.suffix.lower(), sources["photos"])
    if sample.is_whole_file or sample.kind == by_suffix.kind:
        return by_suffix
    return next(one for one in sources.values() if one.kind == sample.kind)
