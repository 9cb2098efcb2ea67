"""TIFFs and 16-bit PNGs, read by GDAL, since Pillow refuses or misreads many of them."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
from PIL import Image
from rasterio import DatasetReader, MemoryFile
from rasterio.enums import ColorInterp
from rasterio.env import set_gdal_config
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from fsl.core.errors import UnreadableError
from fsl.sources.limits import MAX_UNPACKED_BYTES, USE_TILES, check_pixels
from fsl.sources.tones import ToneRange, eight_bit, tone_range

COLOURS = {
    "RGB": (ColorInterp.red, ColorInterp.green, ColorInterp.blue),
    "CMYK": (ColorInterp.cyan, ColorInterp.magenta, ColorInterp.yellow, ColorInterp.black),
}
FILL_VALUE = -9999  # This and lower values are the customary no-data, declared or not.
# GDAL would take 5% of the memory. This holds a row of tiles of a raster that is stored in strips.
BLOCK_CACHE_BYTES = 256 << 20

if "GDAL_CACHEMAX" not in os.environ:
    set_gdal_config("GDAL_CACHEMAX", BLOCK_CACHE_BYTES)
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)  # A photo need not be a map.


class Raster(NamedTuple):
    image: Image.Image  # It has 8 bits, and is transparent where there is no data.
    bands: np.ndarray  # The values that the image shows, as they were stored: [bands, H, W].


def read_raster(data: bytes, driver: str) -> Raster:
    """The driver is named because some of GDAL's formats would open other files or URLs."""
    with readable(), MemoryFile(data) as file, file.open(driver=driver) as dataset:
        check_pixels(dataset.width, dataset.height)
        check_unpacked(dataset, dataset.shape, USE_TILES)
        return read_picture(dataset)


def open_geotiff(path: Path, *, sidecars: bool = False) -> DatasetReader:
    """With `sidecars`, a world file or `.aux.xml` counts, and no pixels may be read.

    The overviews and masks that lie beside a TIFF, or that it names, can be in any format, and so
    could lead GDAL to other files or to URLs.
    """
    alone = {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR", "GDAL_PAM_ENABLED": "NO"}
    with rasterio.Env(**({} if sidecars else alone)):
        dataset = rasterio.open(path.absolute(), driver="GTiff")
        if sidecars or not dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS"):
            return dataset
        dataset.close()
        return rasterio.open(path.absolute(), driver="GTiff", OVERVIEW_LEVEL="NONE")


@contextmanager
def readable() -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise UnreadableError(
            "GDAL cannot open a path that is not valid text; rename it"
        ) from error
    except (RasterioError, CRSError) as error:  # Their messages say little to a user.
        raise UnreadableError("damaged or incomplete file: its pixels cannot be read") from error


def check_unpacked(dataset: DatasetReader, shape: tuple[int, int], remedy: str) -> None:
    pixel_bytes = dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if shape[0] * shape[1] * pixel_bytes > MAX_UNPACKED_BYTES:
        raise UnreadableError(
            f"its bands unpack to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB; {remedy}"
        )


def read_picture(dataset: DatasetReader, tones: ToneRange | None = None, **part: Any) -> Raster:
    """`part` holds rasterio's `window`, `out_shape` and `resampling`, where they apply."""
    bands, valid = read_values(dataset, **part)
    opacity, image = _opacity(dataset, valid, part), _image(dataset, bands, valid, tones)
    if opacity.min() < 255:
        image = image.convert("RGB")
        image.putalpha(Image.fromarray(opacity))
    return Raster(image, bands)


def read_values(dataset: DatasetReader, **part: Any) -> tuple[np.ndarray, np.ndarray]:
    """The bands that are shown, and where each of them has data."""
    indexes = _shown_bands(dataset)[1]
    bands, valid = dataset.read(indexes, **part), dataset.read_masks(indexes, **part) > 0
    if bands.dtype.kind != "u":
        valid &= np.isfinite(bands) & (bands > np.float32(FILL_VALUE))
    return bands, valid


def band_meanings(dataset: DatasetReader) -> tuple[ColorInterp, ...]:
    """After a failed read of any file, rasterio raises that error once more from here."""
    with suppress(Exception):
        return dataset.colorinterp
    return dataset.colorinterp


def _shown_bands(dataset: DatasetReader) -> tuple[str, list[int]]:
    """A mode of Pillow's and its bands: those that are named, else the first three, else one."""
    meanings = band_meanings(dataset)
    for mode, colours in COLOURS.items():
        if set(colours) <= set(meanings):
            return mode, [meanings.index(colour) + 1 for colour in colours]
    others = [index for index, one in enumerate(meanings, 1) if one != ColorInterp.alpha]
    return ("RGB", others[:3]) if len(others) >= 3 else ("L", [1])


def _opacity(dataset: DatasetReader, valid: np.ndarray, part: dict[str, Any]) -> np.ndarray:
    """uint8 [H, W]. GDAL's own mask ignores an alpha band beside no-data or extra bands."""
    opacity = np.where(valid.any(0), np.uint8(255), np.uint8(0))
    if ColorInterp.alpha not in band_meanings(dataset):
        return opacity
    alpha = dataset.read(band_meanings(dataset).index(ColorInterp.alpha) + 1, **part)
    if alpha.dtype != np.uint8:
        alpha = (alpha * np.float32(255 / (alpha.max() or 1))).round().astype(np.uint8)
    return np.minimum(opacity, alpha)


def _image(
    dataset: DatasetReader, bands: np.ndarray, valid: np.ndarray, tones: ToneRange | None
) -> Image.Image:
    if band_meanings(dataset)[0] == ColorInterp.palette:
        palette = np.array(list(dataset.colormap(1).values()), np.uint8)
        return Image.fromarray(palette[:, :3][bands[0]])
    if bands.dtype != np.uint8:
        bands = eight_bit(bands, valid, *(tones or tone_range(bands, valid)))
    elif bits := dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS"):
        bands = bands * np.uint8(255 // (2 ** int(bits) - 1))
    if dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE"):
        bands = 255 - bands
    return Image.merge(_shown_bands(dataset)[0], [Image.fromarray(band) for band in bands])
