"""The side of a tile, on the ground or in pixels."""

import re
from contextlib import suppress
from typing import NamedTuple, Self

from fsl.core.errors import InputError

WHOLE = "none"  # In place of a size, this keeps rasters whole.
SIZE = re.compile(r"(\d{1,6}(?:\.\d{1,3})?) ?(m|px)")
FEWEST_PIXELS = 16  # This is about one of the encoder's patches.
# The default is the first of these that fills the encoder's input. It starts at a house with its
# yard, and its steps are coarse so that rasters from one sensor get one size. It was not tuned.
DEFAULT_METRES = (30, 50, 100, 200, 300, 500, *(n * 10**k for k in range(3, 8) for n in (1, 2, 5)))
DEFAULT_PIXELS = 200


class TileSize(NamedTuple):
    side: float
    unit: str  # It is "m" or "px".

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := SIZE.fullmatch(text.strip().lower())) or not float(match[1]):
            raise InputError(f"tile: {text!r} is no size. Give one such as 30m or 256px, or none.")
        size = cls(float(match[1]), match[2])
        if size.unit == "px" and (size.side < FEWEST_PIXELS or size.side % 1):
            raise InputError(f"tile: give a whole number of pixels, {FEWEST_PIXELS} or more.")
        return size

    @classmethod
    def default(cls, metres_per_pixel: float) -> Self:
        least = min(DEFAULT_PIXELS * metres_per_pixel, DEFAULT_METRES[-1])
        return cls(next(side for side in DEFAULT_METRES if side >= least), "m")

    def describe(self) -> str:
        return f"{self.side:.10g} {self.unit}"

    def __str__(self) -> str:
        return self.describe().replace(" ", "")


def is_tile_option(text: str) -> bool:
    """Whether it is a size, or `WHOLE`, just as we write one."""
    with suppress(InputError):
        return text == WHOLE or text == str(TileSize.parse(text))
    return False
