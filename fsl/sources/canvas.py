"""Large pictures that are read a window at a time."""

import math
import threading
from abc import ABC, abstractmethod
from functools import cached_property
from itertools import pairwise, product
from pathlib import Path

import numpy as np
from PIL import Image
from rasterio.enums import ColorInterp, Resampling

from fsl.core.files import per_version
from fsl.sources.raster import (
    band_meanings,
    check_unpacked,
    open_geotiff,
    read_picture,
    read_values,
    readable,
)
from fsl.sources.sample import Window
from fsl.sources.tones import SAMPLED_PIXELS, ToneRange, tone_range

Size = tuple[int, int]  # Width and height.
BICUBIC_REACH = 2  # A resampled pixel depends on those this far from it.
BAND_PIXELS = 1 << 20  # A larger picture is read in bands, since reading makes several copies.
OPEN_FILES = 64  # This is well below any system's limit.


class Canvas(ABC):
    """Several threads may read one at once. Reading may raise `UnreadableError`."""

    size: Size

    @abstractmethod
    def read(self, window: Window, size: Size) -> Image.Image:
        """As RGBA of that size, which is transparent where there is no data."""

    def warp(self, mesh: np.ndarray, size: Size) -> Image.Image:
        """Draw a picture from the columns and rows, [M, M, 2], under an even grid of its points."""
        if not np.isfinite(mesh).all():
            return Image.new("RGBA", size)
        cells = len(mesh) - 1
        # How many of its own pixels make one of the picture's, in the finer direction.
        spans = np.linalg.norm([mesh[0, -1] - mesh[0, 0], mesh[-1, 0] - mesh[0, 0]], axis=1)
        coarseness = max(1, (spans / size).min())
        reach = BICUBIC_REACH * coarseness
        start = np.floor(mesh.min((0, 1)) - reach).clip(0, self.size).astype(int)
        stop = np.ceil(mesh.max((0, 1)) + reach).clip(0, self.size).astype(int)
        if (stop <= start).any():
            return Image.new("RGBA", size)
        width, height = np.ceil((stop - start) / coarseness).astype(int).tolist()
        part = self.read((*start.tolist(), *stop.tolist()), (width, height))
        points = (mesh - start) * part.size / (stop - start)
        xs, ys = (np.linspace(0, side, cells + 1).round().astype(int).tolist() for side in size)
        quads = [
            (
                (xs[x], ys[y], xs[x + 1], ys[y + 1]),
                points[[y, y + 1, y + 1, y], [x, x, x + 1, x + 1]].ravel().tolist(),
            )
            for x, y in product(range(cells), repeat=2)
            if xs[x] < xs[x + 1] and ys[y] < ys[y + 1]
        ]
        return part.transform(size, Image.Transform.MESH, quads, Image.Resampling.BICUBIC)


class ImageCanvas(Canvas):
    """One that is held in memory."""

    def __init__(self, image: Image.Image) -> None:
        self.image, self.size = image, image.size

    def read(self, window: Window, size: Size) -> Image.Image:
        return self.image.crop(window).resize(size, Image.Resampling.BICUBIC).convert("RGBA")


class TiffCanvas(Canvas):
    """A TIFF of any size, in the order in which its rows are stored."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        with readable():
            self._dataset = dataset = open_geotiff(path)
        check_unpacked(dataset, dataset.block_shapes[0], "save it as a tiled GeoTIFF")
        self.size = dataset.width, dataset.height
        self.has_overviews = bool(dataset.overviews(1))
        self._is_paletted = band_meanings(dataset)[0] == ColorInterp.palette

    def read(self, window: Window, size: Size) -> Image.Image:
        left, top, right, bottom = window
        image = Image.new("RGBA", (min(size[0], right - left), min(size[1], bottom - top)))
        scale, step = (bottom - top) / image.height, max(1, BAND_PIXELS // image.width)
        for start, stop in pairwise([*range(0, image.height, step), image.height]):
            with self._lock, readable():
                band = read_picture(
                    self._dataset,
                    self._tones,
                    window=((top + round(start * scale), top + round(stop * scale)), (left, right)),
                    out_shape=(stop - start, image.width),
                    resampling=Resampling.nearest if self._is_paletted else Resampling.average,
                )
            image.paste(band.image, (0, start))
        return image if image.size == size else image.resize(size, Image.Resampling.BICUBIC)

    @cached_property
    def _tones(self) -> ToneRange | None:
        """One range serves all its windows, so that a dark tile stays darker than a bright one."""
        if self._dataset.dtypes[0] == "uint8":
            return None
        width, height = fitted(self.size, math.isqrt(SAMPLED_PIXELS))
        return tone_range(*read_values(self._dataset, out_shape=(height, width)))


@per_version(OPEN_FILES)
def tiff_canvas(path: Path) -> TiffCanvas:
    return TiffCanvas(path)


def fitted(size: tuple[float, float], longest: float) -> Size:
    """The same shape, with no side longer than that."""
    scale = min(1, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def grid(cells: int) -> np.ndarray:
    """The corners of so many cells each way, as fractions across and down: [M, M, 2]."""
    return np.stack(np.meshgrid(*[np.linspace(0, 1, cells + 1)] * 2), -1)
