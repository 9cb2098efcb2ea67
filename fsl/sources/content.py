"""Digests of what a photo shows, which geotagging and other edits of metadata leave alone.

Stored labels depend on these digests, so what is hashed here must never change.
"""

import hashlib
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image

from fsl.core.files import file_digest, per_version
from fsl.sources.jpeg import END_OF_IMAGE, Jpeg

CHUNK_BYTES = 1 << 24


@per_version(4096)
def file_checksum(path: Path) -> str:
    """A clip or a raster is hashed once, and not for each of its samples."""
    return file_digest(path)


def jpeg_digest(jpeg: Jpeg) -> str:
    """Of a JPEG's compressed picture, since decoders may round its pixels differently."""
    hasher = hashlib.sha256(jpeg.tables)
    # What follows the end marker, such as a drone's preview, is not the picture.
    end = jpeg.data.find(END_OF_IMAGE, jpeg.stop)
    hasher.update(memoryview(jpeg.data)[jpeg.start : end if end > 0 else None])
    return hasher.hexdigest()


def pixel_digest(image: Image.Image) -> str:
    """Of any other photo, as it was decoded."""
    hasher = hashlib.sha256(f"{image.mode} {image.size} {image.getpalette()}".encode())
    hasher.update(image.tobytes())
    return hasher.hexdigest()


def bands_digest(bands: np.ndarray) -> str:
    """Of a raster whose values Pillow cannot hold, before they are scaled."""
    hasher = hashlib.sha256(f"{bands.dtype.name} {bands.shape}".encode())
    hasher.update(np.ascontiguousarray(bands).data)
    return hasher.hexdigest()


def blocks_digest(file: BinaryIO, tags: Image.Exif) -> str:
    """Of a TIFF's compressed blocks, which new overviews or a new projection leave alone."""
    tag, remaining = ExifTags.Base, file.seek(0, 2)
    hasher = hashlib.sha256(f"{tags[tag.ImageWidth]} {tags[tag.ImageLength]}".encode())
    offsets = np.ravel(tags.get(tag.TileOffsets) or tags[tag.StripOffsets]).tolist()
    lengths = np.ravel(tags.get(tag.TileByteCounts) or tags[tag.StripByteCounts]).tolist()
    for offset, length in zip(offsets, lengths, strict=False):
        file.seek(offset)
        # Blocks that overlap must not make this longer than one pass over the file.
        while chunk := file.read(min(length, remaining, CHUNK_BYTES)):
            hasher.update(chunk)
            length, remaining = length - len(chunk), remaining - len(chunk)
    return hasher.hexdigest()
