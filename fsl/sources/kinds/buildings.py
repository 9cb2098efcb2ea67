"""With footprints, rasters are a sample for each outline."""

import json
from collections.abc import Iterable
from pathlib import Path

from fsl.sources.kinds.tiles import write_raster
from fsl.sources.sample import Sample
from fsl.sources.source import PART_SIDE, Sampling, Source, Step

__all__ = ["Buildings"]


class Buildings(Source):
    """GDAL is slow to load and photos do not need it, so the work is imported late."""

    kind = "building"

    def takes(self, path: Path, sampling: Sampling) -> bool:
        return sampling.footprints is not None

    def columns(self, sampling: Sampling) -> list[str]:
        assert sampling.footprints
        return [*sampling.footprints.names, *["before"] * bool(sampling.before), "outline"]

    def plan(self, paths: list[Path], sampling: Sampling) -> Iterable[Step]:
        from fsl.sources.cutouts import plan_buildings

        return plan_buildings(paths, sampling)

    def locate(self, sample: Sample) -> Sample:
        from fsl.sources.cutouts import locate_building

        return locate_building(sample)

    def read(self, sample: Sample, side: int = PART_SIDE) -> bytes:
        from fsl.sources.cutouts import read_building

        return read_building(sample, side)

    def write_example(self, folder: Path) -> tuple[Path, Sampling]:
        from fsl.sources.footprints import Footprints

        rings = (
            [(5e5 + x, 3_329_990), (5e5 + x, 3_329_980), (5e5 + x + 9, 3_329_980)] for x in (9, 39)
        )
        lines = (json.dumps({"type": "Polygon", "coordinates": [ring]}) for ring in rings)
        (file := folder / "example.geojsonl").write_text("\n".join(lines), "utf-8")
        return write_raster(folder / "example.tif"), Sampling(footprints=Footprints(file))
