"""Sorting with nothing in the cache, where the encoder takes most of the time."""

import json
import sys
from collections.abc import Iterator
from itertools import product

from benchmarks import cover
from benchmarks.timing import FSL, line, timed
from benchmarks.workspace import COUNTS, SIZES, Workspace
from fsl import EncoderSettings, Survey
from fsl.reports.tables import Row

PEER_MAPS = (sys.executable, "-m", "benchmarks.peer_maps")
SCENES, FRAMES = 10, 100
PRECISIONS = {"int8": [], "float32": ["--float32"]}  # In float32 it is as if int8 gained nothing.
FIRST_FLIGHTS = [("all", (), "dinov2"), ("short", ("--encoder=best",), "siglip")]


def later_flight(space: Workspace) -> Iterator[Row]:
    """The model learns from AIDER's other photos."""
    first = space.copy("first flight", space.aider[COUNTS["ordinary"] :])
    for precision, options in PRECISIONS.items():
        model = space.work / f"cascade {precision}"
        timed(FSL, "fit", space.folder("labelled"), "--unlabelled", first, "-o", model, *options)
        for size, name in SIZES.items():
            space.empty_cache()
            cost, f1 = space.timed_predict(size, model), space.macro_f1()
            space.timed_predict(size, model, "--no-cascade")
            note = f"macro F1 {f1:.1f}; without the cascade, {space.macro_f1():.1f}"
            yield line(f"A later flight of {name}, in {precision}", cost, space.peer(size), note)


def first_flight(space: Workspace) -> Iterator[Row]:
    fit = FSL, "fit", space.folder("labelled"), "-o", (model := space.work / "survey model")
    for (size, encoder, peer), precision in product(FIRST_FLIGHTS, PRECISIONS.values()):
        options = [*encoder, *precision]
        timed(*fit, *options, "--unlabelled", space.folder("one"))  # It prepares the encoder.
        space.empty_cache()
        cost = timed(*fit, *options, "--unlabelled", space.folder(size))
        cost += space.timed_predict(size, model)
        name = f"`{' '.join(['fit --unlabelled', *options])}`, then `predict`, {COUNTS[size]:,}"
        yield line(name, cost, space.peer(size, peer), f"macro F1 {space.macro_f1():.1f}")


def maps(space: Workspace) -> Iterator[Row]:
    yield from _buildings(space)
    points = cover.write_flight(space.data, frames := space.work / "cover frames/all", FRAMES)
    peer = timed(*PEER_MAPS, "cover", frames.parent)
    for precision, options in PRECISIONS.items():
        timed(FSL, "fit", points, "-o", model := space.work / "cover model", *options)
        space.empty_cache()
        cost = timed(FSL, "predict", model, frames, "-o", space.work / "cover.csv")
        yield line(f"Cover maps of {FRAMES} frames, in {precision}", cost, peer)


def _buildings(space: Workspace) -> Iterator[Row]:
    xbd, outlines = space.data / "xbd", space.work / "buildings.geojson"
    rasters = sorted((xbd / "after").glob("*.tif"))[:SCENES]
    scenes = [raster.stem for raster in rasters]
    collection = json.loads((xbd / "buildings.geojson").read_text())
    kept = [one for one in collection["features"] if one["properties"]["scene"] in scenes]
    outlines.write_text(json.dumps(collection | {"features": kept}))
    options = "--footprints", outlines, "--before", xbd / "before"
    peer = timed(*PEER_MAPS, "buildings", xbd, *scenes)
    for precision in PRECISIONS:
        encoder = EncoderSettings.model_validate({"precision": precision})
        survey = Survey(rasters[:1], footprints=outlines, before=xbd / "before", encoder=encoder)
        for number, item in enumerate(survey.suggest(10)):
            survey.label(item, "ab"[number % 2])  # The time does not depend on the labels.
        survey.classifier().save(model := space.work / "buildings model")
        space.empty_cache()
        cost = timed(FSL, "predict", model, *rasters, *options, "-o", space.work / "buildings.csv")
        yield line(f"{len(kept):,} buildings, with before pictures, in {precision}", cost, peer)
