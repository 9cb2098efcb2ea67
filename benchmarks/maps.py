"""The memory that a large orthomosaic takes, and how time grows with the number of outlines."""

import json
import resource
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rasterio
from rasterio.windows import Window

from benchmarks import photos
from benchmarks.timing import FSL, timed
from fsl import Survey
from fsl.datasets import scenes
from fsl.reports.tables import Row, markdown
from fsl.settings import EncoderSettings

WORK = photos.WORK / "maps"
CRS, WEST, NORTH, BLOCK = "EPSG:32616", 600_000, 3_330_000, 2048
SUFFIXES = ("csv", "html", "geojson", "gpkg", "kmz", "gpx")


def orthomosaic(side: int, metres_per_pixel: float) -> Path:
    """Synthetic scenes side by side, as a tiled JPEG GeoTIFF without overviews."""
    if (file := WORK / f"{side}-{metres_per_pixel}.tif").exists():
        return file
    WORK.mkdir(parents=True, exist_ok=True)
    pictures = [
        np.asarray(scenes.scene(label, 0).image.resize((BLOCK, BLOCK))).transpose(2, 0, 1)
        for label in scenes.EVENTS
    ]
    place = rasterio.Affine(metres_per_pixel, 0, WEST, 0, -metres_per_pixel, NORTH)
    layout = {"tiled": True, "compress": "jpeg", "photometric": "ycbcr", "bigtiff": "yes"}
    rng, draft = np.random.default_rng(0), file.with_suffix(".partial")
    with rasterio.open(draft, "w", "GTiff", side, side, 3, CRS, place, "uint8", **layout) as raster:
        for top, left in np.ndindex(*[-(-side // BLOCK)] * 2):
            window = Window(left * BLOCK, top * BLOCK, BLOCK, BLOCK).crop(side, side)
            pixels = pictures[rng.integers(len(pictures))][:, : window.height, : window.width]
            raster.write(pixels ^ rng.integers(8, size=pixels.shape, dtype=np.uint8), window=window)
    return draft.rename(file)


def outlines(count: int, metres: float) -> Path:
    corners = np.random.default_rng(count).uniform(0, metres - 10, (count, 1, 2)) * (1, -1)
    rings = corners + np.array([(0, 0), (10, 0), (10, -8), (0, -8), (0, 0)]) + (WEST, NORTH)
    lines = (json.dumps({"type": "Polygon", "coordinates": [ring]}) for ring in rings.tolist())
    (file := WORK / f"{count}.geojsonl").write_text("\n".join(lines), "utf-8")
    return file


def predict(title: str, survey: Survey, *arguments: object) -> Row:
    """With a model from some of the survey's samples, a cold cache, and every kind of output."""
    for number, item in enumerate(survey.suggest(20)):
        survey.label(item, ("intact", "damaged")[number % 2])
    survey.classifier().save(WORK / "model")
    shutil.rmtree(out := WORK / "out", ignore_errors=True)
    outputs = [word for suffix in SUFFIXES for word in ("-o", out / f"rows.{suffix}")]
    started = resource.getrusage(resource.RUSAGE_CHILDREN)
    with TemporaryDirectory() as cache:
        cost = timed(FSL, "predict", WORK / "model", *arguments, *outputs, FSL_CACHE=cache)
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = ended.ru_utime + ended.ru_stime - started.ru_utime - started.ru_stime
    return {
        "input": title,
        "rows": f"{len((out / 'rows.csv').read_bytes().splitlines()) - 1:,}",
        "CPU time": f"{seconds:,.0f} s",
        "memory": f"{cost.megabytes:,.0f} MB",
        "page": f"{(out / 'rows.html').stat().st_size / 1e6:.0f} MB",
    }


def tiles(encoder: EncoderSettings | None) -> Iterator[Row]:
    survey = Survey(orthomosaic(4_000, 0.05), encoder=encoder)
    yield predict("40,000 x 40,000 px of 5 cm", survey, orthomosaic(40_000, 0.05))


def buildings(encoder: EncoderSettings | None) -> Iterator[Row]:
    raster = orthomosaic(10_000, 0.5)
    for count in (5_000, 50_000):
        survey = Survey(raster, footprints=outlines(100, 5_000), encoder=encoder)
        yield predict(f"{count:,} outlines", survey, raster, "--footprints", outlines(count, 5_000))


def main() -> None:
    options = photos.parser(__doc__)
    options.add_argument("cases", nargs="*", default=["tiles", "buildings"])
    options.add_argument("--size", type=int, help="the encoder's input size; a small one is quick")
    arguments = options.parse_args()
    encoder = EncoderSettings(size=arguments.size) if arguments.size else None
    cases = [case for case in (tiles, buildings) if case.__name__ in arguments.cases]
    print(markdown([row for case in cases for row in case(encoder)]))


if __name__ == "__main__":
    main()
