"""`fsl benchmark`: the rows of a table, each trained and then scored on the same episodes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fsl.data.labels import PARTS, read_labelled
from fsl.data.manifest import Entry, read_entries
from fsl.data.part import Part
from fsl.encoding.parts import write_parts
from fsl.errors import InputError
from fsl.evaluation.accuracy import draw_episodes, measure
from fsl.evaluation.fid import Inception, frechet_distance, l1
from fsl.files import file_digest, fingerprint, read_json
from fsl.methods import METHODS
from fsl.progress import say
from fsl.reports.sheets import save_pairs
from fsl.reports.tables import Row, write_table
from fsl.training.autoencoder import DISTANCES, Autoencoder
from fsl.training.loop import train
from pipelines import paths
from pipelines.experiment import Experiment
from pipelines.options import Options, read_recipe
from pipelines.params import Params
from pipelines.processes import DVC, supervised
from pipelines.scaffold import refresh_code
from pipelines.tracking import Tracker
from pipelines.versioning import prepare_run, run_lock

RECIPE_TABLES = {
    "ablation": [
        f"{attention}-{loss}"
        for loss in ("bhs", "hesim", "kl", "cce")
        for attention in ("attention", "no-attention")
    ],
    "dbrn": ["dbrn-baseline", "dbrn-weight", "dbrn-power", "dbrn"],
}


def run_benchmark(
    options: Options, table: str, methods: list[str], repeats: int, transfer: Path | None
) -> str:
    """Returns the Markdown. No row is tuned, and none is registered."""
    if unknown := [name for name in methods if name not in METHODS]:
        raise InputError(f"No method {unknown[0]!r}. Choose from {', '.join(METHODS)}.")
    with run_lock(), TemporaryDirectory(dir=paths.state("run.lock").parent) as scratch:
        params = options.apply()
        entries = _photos(params, transfer)
        bench = Bench(entries, Path(scratch), repeats)
        if table == "reconstruction":
            rows = list(bench.reconstructions(params))
        else:
            rows = [
                bench.row(name, params.changed(values)) for name, values in _rows(table, methods)
            ]
    _log(table, params, rows)
    protocol = "novel" if params.split.by == "class" else "seen"
    caption = (
        f"{read_json(paths.SPLIT_SUMMARY)['title']}, {protocol} classes; "
        f"{params.encoder.name} at {params.encoder.side} px; "
        f"{params.train.epochs * params.train.episodes:,} training steps; {repeats} repeat(s)."
    )
    return write_table(paths.REPORTS / f"benchmark-{params.data.name}-{table}", caption, rows)


@dataclass
class Bench:
    entries: dict[str, list[Entry]]
    scratch: Path
    repeats: int

    def row(self, name: str, params: Params) -> Row:
        say(f"[{name}]")
        folder = self._arrays(params)
        experiment = Experiment.load(params, folder)
        experiment = replace(experiment, pretrained=experiment.pretrain())
        tests = {part: Part.load(folder / part) for part in self.entries if part not in PARTS[:2]}
        scores: dict[str, list[tuple[float, float]]] = {}
        training = scoring = 0.0
        for repeat in range(self.repeats):
            started = time.perf_counter()
            seeded = experiment.changed({"train.seed": params.train.seed + repeat})
            network, _ = seeded.train(resumable=False)
            training += (trained := time.perf_counter()) - started
            for part, photos in tests.items():
                episodes = draw_episodes(photos.labels, params.evaluate)
                for shots, result in measure(network, photos, episodes).items():
                    column = f"{'' if part == 'test' else f'{part} '}{shots}-shot"
                    scores.setdefault(column, []).append((result.accuracy, result.ci95))
            scoring += time.perf_counter() - trained
        row: Row = {"method": name}
        for column, results in scores.items():
            row[column], row[f"{column} ci95"] = np.mean(results, 0).round(2).tolist()
            if self.repeats > 1:
                row[f"{column} sd"] = round(float(np.std(results, 0, ddof=1)[0]), 2)
        seconds = {"train s": training, "test s": scoring}
        return row | {key: round(total / self.repeats, 1) for key, total in seconds.items()}

    def reconstructions(self, params: Params) -> Iterator[Row]:
        folder = self._arrays(params.changed({"encoder.name": "resnet12"}))
        training, validation, test = (Part.load(folder / part) for part in PARTS)
        real = test.pixels[test.spread(max(2, params.fid.images)), 0]
        inception = Inception(params.fid.weights)
        reference, versions = inception(real), [real]
        for distance in DISTANCES:
            started, figures = time.perf_counter(), []
            for repeat in range(self.repeats):
                settings = params.train.model_copy(update={"seed": params.train.seed + repeat})
                train(autoencoder := Autoencoder(distance, settings, training, validation))
                rebuilt = autoencoder.reconstruct(real)
                figures.append((frechet_distance(reference, inception(rebuilt)), l1(real, rebuilt)))
            versions.append(rebuilt)
            fid, error = np.mean(figures, 0).tolist()
            yield {
                "method": distance,
                "FID": round(fid, 1),
                "L1": round(error, 4),
                "extractor": inception.name,
                "images": len(real),
                "total s": round((time.perf_counter() - started) / self.repeats, 1),
            }
        save_pairs(paths.REPORTS / f"benchmark-{params.data.name}-reconstruction.jpg", *versions)

    def _arrays(self, params: Params) -> Path:
        scales = params.method.support_scales if params.encoder.frozen else (1.0,)
        folder = self.scratch / fingerprint(
            params.encoder.model_dump(exclude={"attention"}), scales
        )
        if not folder.exists():
            cluster = params.compute.ray_address
            write_parts(self.entries, folder, params.encoder, params.augment, scales, cluster)
        return folder


def _rows(table: str, methods: list[str]) -> list[tuple[str, dict[str, Any]]]:
    if table in RECIPE_TABLES:
        return [(name, read_recipe(name)) for name in RECIPE_TABLES[table]]
    return [
        (
            METHODS[name].title + " (transductive)" * METHODS[name].transductive,
            {"method.name": name},
        )
        for name in methods or METHODS
    ]


def _photos(params: Params, transfer: Path | None) -> dict[str, list[Entry]]:
    others = read_labelled(transfer) if transfer else []
    refresh_code()
    prepare_run(params)
    with supervised([*DVC, "repro", "--quiet", "split"]) as child:
        if child.wait():
            raise InputError("The photos could not be split; see above.")
    entries = {part: read_entries(paths.MANIFEST, part) for part in PARTS}
    if others:
        entries["transfer"] = [
            Entry(str(e.path), e.label, "test", file_digest(e.path)) for e in others
        ]
    return entries


def _log(table: str, params: Params, rows: list[Row]) -> None:
    tracker, key = Tracker(), fingerprint(time.time())
    parent = tracker.run(f"benchmark {key}", f"benchmark: {table} on {params.data.name}")
    tracker.log(parent, params=params.flat())
    for place, row in enumerate(rows):
        run = tracker.run(f"benchmark {key} row {place}", str(row["method"]), parent)
        tracker.log(run, params={"method": row["method"]}, metrics=row)
        tracker.finish(run)
    tracker.finish(parent)
