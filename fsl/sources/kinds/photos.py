"""A photo is one sample."""

from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from fsl.sources.photo import RAW_SUFFIXES, read_file
from fsl.sources.sample import Sample
from fsl.sources.source import PART_SIDE, Sampling, Source, Step

__all__ = ["Photos"]


class Photos(Source):
    suffixes = RAW_SUFFIXES | {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp"),
        *(".bmp", ".gif", ".heic", ".heif", ".hif", ".avif"),
    }
    kind = "photo"

    def plan(self, paths: list[Path], sampling: Sampling) -> Iterable[Step]:
        return (Step.of(Sample(path)) for path in paths)

    def read(self, sample: Sample, side: int = PART_SIDE) -> bytes:
        return read_file(sample.path)

    def write_example(self, folder: Path) -> tuple[Path, Sampling]:
        Image.radial_gradient("L").save(file := folder / "example.jpg")
        return file, Sampling()
