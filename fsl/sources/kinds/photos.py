"""A photo is one sample."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.sources.limits import MAX_BYTES
from fsl.sources.sample import Sample
from fsl.sources.source import PART_SIDE, Sampling, Source, Step

__all__ = ["Photos"]

RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".rw2"})


class Photos(Source):
    suffixes = RAW_SUFFIXES | {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp"),
        *(".bmp", ".gif", ".heic", ".heif", ".hif", ".avif"),
    }
    kind = "photo"

    def plan(self, paths: list[Path], sampling: Sampling) -> Iterable[Step]:
        return (Step.of(Sample(path)) for path in paths)

    def read(self, sample: Sample, side: int = PART_SIDE) -> bytes:
        if sample.path.suffix.lower() in RAW_SUFFIXES:
            raise UnreadableError("a camera RAW file; export it as JPEG or TIFF")
        if sample.path.stat().st_size > MAX_BYTES:
            raise UnreadableError(f"larger than the limit of {MAX_BYTES >> 30} GiB")
        return sample.path.read_bytes()

    def write_example(self, folder: Path) -> tuple[Path, Sampling]:
        Image.radial_gradient("L").save(file := folder / "example.jpg")
        return file, Sampling()
