"""A georeferenced raster is a sample for each tile, and so is a large photo where that is asked."""

from collections.abc import Iterator
from pathlib import Path

from fsl.core.errors import UnreadableError, file_errors
from fsl.core.files import shown_path
from fsl.sources.photo import is_tiff
from fsl.sources.sample import Sample
from fsl.sources.source import PART_SIDE, Sampling, Source, Step, sources_by_suffix

__all__ = ["Tiles"]


class Tiles(Source):
    """GDAL is slow to load and photos do not need it, so the work is imported late."""

    kind = "tile"

    def takes(self, path: Path, sampling: Sampling) -> bool:
        if (owner := sources_by_suffix().get(path.suffix.lower())) and owner.kind != "photo":
            return False
        if is_tiff(path):
            from fsl.sources.georeference import NO_PLACE_CLAIMED, georeference_of, why_unplaced

            if georeference_of(path):
                return True
            if (reason := why_unplaced(path)) != NO_PLACE_CLAIMED:
                message = f"No position for {shown_path(path)}, or for any like it: {reason}."
                sampling.say_once(message, topic=reason)
        if sampling.tile_size and sampling.tile_size.unit == "m":
            sampling.say_once(
                "Photos that are not georeferenced have no scale, so they stay whole. "
                "A size such as `--tile 256px` cuts them."
            )
        return bool(sampling.tile_size and sampling.tile_size.unit == "px")

    def columns(self, sampling: Sampling) -> list[str]:
        return ["tile", "window", *["before"] * bool(sampling.before)]

    def plan(self, paths: list[Path], sampling: Sampling) -> Iterator[Step]:
        from fsl.sources.tiling import plan_tiles

        for path in paths:
            try:
                with file_errors():
                    steps = plan_tiles(path, sampling)
            except UnreadableError as error:
                steps = [Step.of(Sample(path), str(error))]
            yield from steps

    def locate(self, sample: Sample) -> Sample:
        from fsl.sources.tiling import locate_tile

        return locate_tile(sample)

    def read(self, sample: Sample, side: int = PART_SIDE) -> bytes:
        from fsl.sources.tiling import read_tile

        return read_tile(sample, side)

    def write_example(self, folder: Path) -> tuple[Path, Sampling]:
        return write_raster(folder / "example.tif"), Sampling()


def write_raster(file: Path) -> Path:
    """Random blocks of colour, 60 m square."""
    import numpy as np
    import rasterio

    pixels = np.random.default_rng(0).integers(256, size=(3, 60, 60), dtype=np.uint8)
    place = {"crs": "EPSG:32616", "transform": rasterio.Affine(0.1, 0, 5e5, 0, -0.1, 3_330_000)}
    with rasterio.open(file, "w", "GTiff", 600, 600, 3, dtype="uint8", **place) as raster:
        raster.write(pixels.repeat(10, 1).repeat(10, 2))
    return file
