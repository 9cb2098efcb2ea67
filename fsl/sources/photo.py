"""The one decoder of image files that training, prediction and serving share."""

import io
import logging
import math
import struct
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.PngImagePlugin import PngInfo

from fsl.core.errors import UnreadableError
from fsl.core.files import per_version
from fsl.sources.content import (
    bands_digest,
    blocks_digest,
    file_checksum,
    jpeg_digest,
    pixel_digest,
)
from fsl.sources.jpeg import Jpeg
from fsl.sources.limits import MAX_BYTES, MAX_PIXELS, TOO_MANY_PIXELS, check_pixels
from fsl.sources.position import Position, as_xmp, read_position

DECODER_VERSION = 3  # Raise this when a file's pixels or position change, to void cached features.
FORMATS = ("JPEG", "PNG", "HEIF", "TIFF", "WEBP", "BMP", "GIF", "AVIF")
RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"})
TIFF, BIG_TIFF = (b"II*\0", b"MM\0*"), (b"II+\0", b"MM\0+")
PNG, PNG_DEPTH = b"\x89PNG", slice(24, 25)
# A building's PNG holds its other pictures, as PNGs, in these private chunks. Viewers skip them.
LAYER_CHUNKS = {"mask": b"ouTl", "before": b"beFr"}
BLANK = "nothing in the picture: it is all one colour, or has no data"
_T = Image.Transpose
TURNS = {2: _T.FLIP_LEFT_RIGHT, 3: _T.ROTATE_180, 4: _T.FLIP_TOP_BOTTOM, 5: _T.TRANSPOSE}
TURNS |= {6: _T.ROTATE_270, 7: _T.TRANSVERSE, 8: _T.ROTATE_90}
SIDEWAYS = {TURNS[orientation] for orientation in (5, 6, 7, 8)}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
# Pillow logs an error for each TIFF with many bands, though GDAL goes on to read it.
logging.getLogger("PIL.TiffImagePlugin").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Photo:
    """An upright RGB picture, with its latitude and longitude where the camera had a fix."""

    image: Image.Image
    position: Position | None = None
    digest: str = ""  # Of its content, without its metadata.
    mask: Image.Image | None = None  # It is 255 under a building's outline, and 0 elsewhere.
    before: Image.Image | None = None  # It shows the same ground before the event.
    size: tuple[int, int] = (0, 0)  # Its upright width and height in the file, which may be larger.

    def png(self, *, compress: bool = False) -> bytes:
        """With its position, its mask and its picture from before, as `decode` reads them."""
        chunks, buffer = PngInfo(), io.BytesIO()
        for name, chunk in LAYER_CHUNKS.items():
            if layer := getattr(self, name):
                chunks.add(chunk, Photo(layer).png(compress=compress))
        if self.position:
            chunks.add_itxt("XML:com.adobe.xmp", as_xmp(self.position))
        self.image.save(buffer, "PNG", pnginfo=chunks, compress_level=6 * compress)
        return buffer.getvalue()

    def pixels(self, side: int) -> np.ndarray:
        """The whole picture squashed to a square: uint8 [side, side, 3]."""
        return np.asarray(self.image.resize((side, side), Image.Resampling.BICUBIC))

    def jpeg(self, longest_side: int, quality: int = 70) -> bytes:
        small, buffer = self.image.copy(), io.BytesIO()
        small.thumbnail((longest_side, longest_side), Image.Resampling.BILINEAR)
        small.save(buffer, "JPEG", quality=quality, comment=b"")
        return buffer.getvalue()


class _Stored(NamedTuple):
    """What a file holds, before its picture is turned upright."""

    image: Image.Image
    digest: str
    exif: Image.Exif
    xmp: bytes
    size: tuple[int, int] | None = None  # It is given where the image was decoded smaller.


def read_file(path: Path) -> bytes:
    if path.suffix.lower() in RAW_SUFFIXES:
        raise UnreadableError("a camera RAW file; export it as JPEG or TIFF")
    if path.stat().st_size > MAX_BYTES:
        raise UnreadableError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
    return path.read_bytes()


def decode(data: bytes, side: int) -> Photo:
    """Decode a file's bytes as cheaply as leaves `side` pixels in each direction."""
    if not data:
        raise UnreadableError("empty file")
    try:
        stored = _read(data, side)
        colour, layers = _rgb(stored.image), _layers(stored.image)
    except UnreadableError:
        raise
    except Image.DecompressionBombError as error:
        raise UnreadableError(TOO_MANY_PIXELS) from error
    except UnidentifiedImageError as error:
        raise UnreadableError("not a picture in a known format") from error
    except Exception as error:  # Decoders raise many kinds of error on damaged files.
        raise UnreadableError(f"damaged or incomplete file: {error}") from error
    if _is_blank(colour):
        raise UnreadableError(BLANK)
    if (factor := min(colour.size) // (2 * side)) > 1:
        colour = colour.reduce(factor)
        layers = {name: layer.reduce(factor) for name, layer in layers.items()}
    turn, position = _turn(stored.exif), read_position(stored.exif, stored.xmp)
    upright = colour if turn is None else colour.transpose(turn)
    width, height = stored.size or stored.image.size
    size = (height, width) if turn in SIDEWAYS else (width, height)
    return Photo(upright, position, stored.digest, size=size, **layers)


def content_digest(data: bytes) -> str:
    """What `decode` gives as the digest. A JPEG need not be decoded for it."""
    return jpeg_digest(jpeg) if (jpeg := Jpeg.find(data)) else decode(data, 1).digest


@per_version(4096)
def tiff_identity(path: Path) -> tuple[str, Position | None]:
    """The digest on which the ids of a TIFF's parts rest, and where its camera was."""
    with path.open("rb") as file:
        tags, xmp = _tiff_metadata(file)
        position = read_position(tags, xmp)
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            if not (tags.bigtiff and tags.endian == ">"):  # Pillow misreads the tags of these.
                return blocks_digest(file, tags), position
    return file_checksum(path), position


def is_tiff(path: Path) -> bool:
    """It is named as one, and is not another kind of photo. Most files need not be opened."""
    if path.suffix.lower() not in {".tif", ".tiff"}:
        return False
    with suppress(OSError), path.open("rb") as file:
        return file.read(4) in TIFF + BIG_TIFF or not looks_like_photo(path)
    return True


def looks_like_photo(path: Path) -> bool:
    return longest_side(path) > 0


def longest_side(path: Path) -> float:
    """From its header alone. It is 0 for a file that is no photo."""
    try:
        with Image.open(path, formats=FORMATS) as image:
            return max(image.size)
    except Image.DecompressionBombError:
        return math.inf
    except OSError, ValueError:
        return 0


def _read(data: bytes, side: int) -> _Stored:
    if data.startswith(TIFF + BIG_TIFF):
        return _Stored(*_read_raster(data, "GTiff"), *_tiff_metadata(io.BytesIO(data)))
    image = _open(data)
    if data.startswith(PNG) and data[PNG_DEPTH] == bytes([16]):
        return _Stored(*_read_raster(data, "PNG"), *_metadata(image))
    if (jpeg := Jpeg.find(data)) and (whole := jpeg.whole()) is not data:
        image = _open(whole)
    size = image.size
    image.draft("RGB", (side, side))
    image.load()
    digest = jpeg_digest(jpeg) if jpeg else pixel_digest(image)
    return _Stored(image, digest, *_metadata(image), size if jpeg else None)


def _open(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=FORMATS)
    check_pixels(*image.size)
    return image


def _read_raster(data: bytes, driver: str) -> tuple[Image.Image, str]:
    from fsl.sources.raster import read_raster  # GDAL is slow to load, and JPEGs do not need it.

    image, bands = read_raster(data, driver)
    # Stored ids rest on Pillow's reading of these files, so it gives the digest wherever it sees
    # a picture. Its wheels cannot read WebP in a TIFF, and would print that.
    with suppress(Exception):
        if (seen := _open(data)).info.get("compression") != "webp" and not _is_blank(seen):
            return image, pixel_digest(seen)
    return image, bands_digest(bands)


def _metadata(image: Image.Image) -> tuple[Image.Exif, bytes]:
    exif = Image.Exif()
    with suppress(Exception):  # Damaged metadata must not cost the picture.
        exif = image.getexif()
    return exif, image.info.get("xmp") or b""


def _tiff_metadata(file: BinaryIO) -> tuple[Image.Exif, bytes]:
    """A TIFF's own tags are its EXIF, and Pillow can read those even where it cannot open it."""
    exif, xmp, data = Image.Exif(), None, file.read(16)
    exif.bigtiff, exif.endian = data.startswith(BIG_TIFF), "<" if data.startswith(b"II") else ">"
    with suppress(Exception):
        (first,) = struct.unpack_from(exif.endian + ("8xQ" if exif.bigtiff else "4xL"), data)
        exif.load_from_fp(file, first)
        xmp = exif.get(ExifTags.Base.XMLPacket)
    return exif, xmp if isinstance(xmp, bytes) else str(xmp or "").encode()


def _layers(image: Image.Image) -> dict[str, Image.Image]:
    chunks = {name: data for name, data, *_ in getattr(image, "private_chunks", ())}
    return {
        name: _open(chunks[chunk]).convert("L" if name == "mask" else "RGB")
        for name, chunk in LAYER_CHUNKS.items()
        if chunk in chunks
    }


def _rgb(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _is_blank(image: Image.Image) -> bool:
    """A few pixels settle it for almost any photo, so they are looked at first."""
    few = image.resize((4, 4), Image.Resampling.NEAREST)
    return all((pixels == pixels[0, 0]).all() for pixels in map(np.asarray, (few, image)))


def _turn(exif: Image.Exif) -> Image.Transpose | None:
    """`ImageOps.exif_transpose` also rewrites the EXIF, and fails on tags that it finds odd."""
    with suppress(Exception):
        return TURNS.get(exif.get(ExifTags.Base.Orientation, 1))
    return None
