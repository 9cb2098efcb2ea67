"""The unit of work: whatever gets a label."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from fsl.core.files import digest, shown_path

# The letter keeps a spreadsheet from reading an id as a number. A point's id ends in its x and y.
ID_PATTERN = re.compile(r"(s[0-9a-f]{20})(?:-(\d{1,9})-(\d{1,9}))?")
MOST_SECONDS = 10_000_000  # No clip lasts for months.
PART_COLUMNS = ("time", "tile", "window", "point", "before", "outline")  # See `part_cells`.
PATH_SEPARATOR = "|"  # It stands between the paths in one cell. Windows allows it in no name.
NO_OUTLINE = "POLYGON EMPTY"
DEGREE_DECIMALS = 7  # This is about a centimetre.
_DEGREES = r"(-?\d{1,3}(?:\.\d+)?(?:e-\d+)?)"
VERTEX = re.compile(rf"(?<![\d.e-]){_DEGREES} {_DEGREES}")
# Neighbours look alike, and buildings show in each other's pictures, so they are grouped in blocks.
# These hold a few tiles, or about 100 m of a street. They are a judgement, and were not tuned.
GROUP_PIXELS, GROUP_DEGREES = 1024, 0.001

Kind = Literal["photo", "frame", "tile", "building", "point"]
Window = tuple[int, int, int, int]  # Left, top, right and bottom, in pixels.
Attributes = tuple[tuple[str, str | int | float | bool], ...]


@dataclass(frozen=True, slots=True)
class Sample:
    """A photo, or a part of a file: a video frame, a tile, a building, or a point in a picture.

    Its `id` comes from its content, time, window, outline and point. The path only says where it
    was last seen. The id, checksum, position and corners are empty until the file has been read.
    """

    path: Path
    time: float | None = None  # Seconds from the start of a clip.
    window: Window | None = None
    id: str = ""
    checksum: str = ""  # The SHA-256 of all that its picture is read from, metadata included.
    position: tuple[float, float] | None = None  # Latitude and longitude.
    outline: str = ""  # A building's, as WKT in longitude and latitude.
    corners: str = ""  # A tile's or a whole raster's, in the same form.
    tile: str = ""  # The size at which its raster was cut, such as "30m".
    before: tuple[Path, ...] = ()  # The rasters that show its ground before the event.
    attributes: Attributes = field(default=(), compare=False)  # Its outline's own, where not empty.
    point: tuple[int, int] | None = None  # A pixel of the whole upright picture: x, then y.

    @classmethod
    def from_cells(cls, path: Path, cells: Mapping[str, str]) -> Self:
        """From a table's `id` and `PART_COLUMNS`, where it has them. May raise `ValueError`."""
        time, window = None, None
        if text := cells.get("time"):
            time = float(text.replace(",", "."))
            if not 0 <= time < MOST_SECONDS:
                raise ValueError(text)
        if text := cells.get("window"):
            left, top, right, bottom = map(int, text.split())
            window = left, top, right, bottom
        before = tuple(map(Path, filter(None, cells.get("before", "").split(PATH_SEPARATOR))))
        outline, tile = cells.get("outline", ""), cells.get("tile", "")
        sample = cls(
            path, time, window, cells.get("id", ""), outline=outline, tile=tile, before=before
        )
        return sample.at(*map(int, text.split())) if (text := cells.get("point")) else sample

    @property
    def kind(self) -> Kind:
        if self.point:
            return "point"
        if self.outline:
            return "building"
        return "tile" if self.window else "photo" if self.time is None else "frame"

    @property
    def is_whole_file(self) -> bool:
        return self.kind == "photo"

    @property
    def geometry(self) -> str:
        """The ground that it covers, as WKT in longitude and latitude. It is empty if unknown."""
        return "" if self.outline == NO_OUTLINE else self.outline or self.corners

    @property
    def place(self) -> tuple[Path, *tuple[object, ...]]:
        """Where it was last seen. Another sample may be there by now."""
        return self.path, self.time, self.window, self.outline, self.point

    @property
    def picture_id(self) -> str:
        """For a point, the id of the whole picture that it is in."""
        return self.id.partition("-")[0]

    @property
    def group(self) -> str:
        """Samples of one group overlap or adjoin, so a split keeps them on one side."""
        if vertices := self._vertices():  # By the ground, which several rasters may show.
            return str([round(step / 10**DEGREE_DECIMALS / GROUP_DEGREES) for step in vertices[0]])
        if self.window and self.corners:
            return f"{self.path} {[start // GROUP_PIXELS for start in self.window[:2]]}"
        return self.id if self.is_whole_file else self.checksum

    @property
    def keys(self) -> tuple[str, ...]:
        """Its id, and the checksum by which models and ledgers of format 1 know a photo."""
        return (self.id, self.checksum) if self.is_whole_file else (self.id,)

    @property
    def name(self) -> str:
        return shown_path(self.path.name) + self._part()

    def describe(self) -> str:
        """Where to find it, for a message."""
        return shown_path(self.path) + self._part()

    def part_cells(self) -> dict[str, float | str]:
        """What tells it from its file's other samples, as the cells of a table."""
        if self.is_whole_file and not (self.tile or self.before):
            return {}  # Most are, and the rest of this took a third of a large search's time.
        window, point = (one and " ".join(map(str, one)) for one in (self.window, self.point))
        before = PATH_SEPARATOR.join(shown_path(path.as_posix()) for path in self.before)
        values = self.time, self.tile, window, point, before, self.outline
        cells = zip(PART_COLUMNS, values, strict=True)
        return {column: cell for column, cell in cells if cell is not None and cell != ""}

    def identified(self, content_digest: str, **known: Any) -> Self:
        """With its id, and fields that are no part of that.

        Ids are stored in users' files, so this formula must never change.
        """
        time = None if self.time is None else float(self.time)
        outline = [self._vertices()] if self.outline else []
        identity = json.dumps([content_digest, time, self.window, *outline])
        found = replace(self, id=f"s{digest(identity.encode())[:20]}", **known)
        return found.at(*self.point) if self.point else found

    def at(self, x: int, y: int) -> Self:
        """A point in this whole picture."""
        return replace(self, point=(x, y), id=self.id and f"{self.picture_id}-{x}-{y}")

    def __str__(self) -> str:
        return self.id

    def _vertices(self) -> list[tuple[int, ...]]:
        """Sorted, because formats differ in where a ring starts and in which way it runs."""
        pairs = VERTEX.findall(self.outline)
        return sorted({tuple(round(float(x) * 10**DEGREE_DECIMALS) for x in xy) for xy in pairs})

    def _part(self) -> str:
        if corner := VERTEX.search(self.outline):
            return f" at {float(corner[2]):.5f}, {float(corner[1]):.5f}"
        time = "" if self.time is None else f" at {self.time:g} s"
        if self.point:
            return f"{time}, pixel {self.point[0]}, {self.point[1]}"
        return time + ("" if self.window is None else f" in {self.window}")
