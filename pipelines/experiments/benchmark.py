"""`fsl benchmark`: the rows of a table, each trained and then scored on the same episodes."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from fsl.core.errors import InputError
from fsl.core.files import fingerprint, read_json
from fsl.core.progress import say
from fsl.datasets.arrays import SplitArrays
from fsl.datasets.embedding import write_arrays
from fsl.datasets.manifest import read_entries
from fsl.evaluation.fid import Inception, frechet_distance
from fsl.evaluation.probe import LinearProbe
from fsl.features.job import Shrink
from fsl.features.stream import process_labelled
from fsl.heads import HEADS
from fsl.heads.choice import title_of
from fsl.labels.label import PARTS, LabelledSample
from fsl.labels.labelled import read_labelled
from fsl.methods import INDUCTIVE, METHODS
from fsl.networks.autoencoder import l1
from fsl.reports.sheets import save_pairs
from fsl.reports.tables import Row, write_table
from fsl.training.accuracy import draw_episodes, measure
from fsl.training.loop import train
from fsl.training.reconstruction import DISTANCES, Reconstruction
from pipelines.experiments.experiment import Experiment
from pipelines.experiments.tuning import tune
from pipelines.project import paths
from pipelines.project.options import Options, read_recipe
from pipelines.project.params import Params
from pipelines.project.validation import Validation
from pipelines.project.versioning import reproduce_split, run_lock
from pipelines.registry.tracking import Tracker

PROBE, PROBE_TITLE = "probe", "Linear probe"
ROWS = [*HEADS, *METHODS, PROBE]
RECIPE_TABLES = {
    "ablation": [
        f"{attention}-{loss}"
        for loss in ("bhs", "hesim", "kl", "cce")
        for attention in ("attention", "no-attention")
    ],
    "dbrn": ["dbrn-baseline", "dbrn-weight", "dbrn-power", "dbrn"],
}


def run_benchmark(
    options: Options,
    table: str,
    methods: list[str],
    repeats: int,
    transfer: Path | None,
    trials: int = 0,
) -> str:
    """Returns the Markdown. Each row that is trained gets so many `trials`. None is registered."""
    offered = {**RECIPE_TABLES, "reconstruction": list(DISTANCES)}.get(table, ROWS)
    if unknown := [name for name in methods if name not in offered]:
        raise InputError(f"No method {unknown[0]!r}. Choose from {', '.join(offered)}.")
    with run_lock(), TemporaryDirectory(dir=paths.state("run.lock").parent) as scratch:
        params = options.apply()
        if PROBE in methods and params.split.by == "class":
            raise InputError("The probe knows only the training classes, and these are novel.")
        entries = _photos(params, transfer)
        bench = Bench(entries, Path(scratch), repeats, trials)
        chosen = methods or [one for one in offered if one != PROBE or params.split.by == "photo"]
        if table == "reconstruction":
            rows = list(bench.reconstructions(params, chosen))
        else:
            rows = [
                bench.row(name, params.changed(values)) for name, values in _rows(table, chosen)
            ]
    _log(table, params, rows)
    protocol = "novel" if params.split.by == "class" else "seen"
    network = f"{params.encoder.name} at {params.encoder.side} px"
    if table == "reconstruction":
        network = f"an autoencoder at {params.encoder.scratch_size} px"
    caption = (
        f"{read_json(paths.SPLIT_SUMMARY)['title']}, {protocol} classes; "
        f"{network}; "
        f"{params.train.epochs * params.train.episodes:,} training steps; {repeats} repeat(s)"
        + f"; {trials} tuning trials a row" * bool(trials)
        + "."
    )
    return write_table(paths.REPORTS / f"benchmark-{params.data.name}-{table}", caption, rows)


@dataclass
class Bench:
    entries: dict[str, list[LabelledSample]]
    scratch: Path
    repeats: int
    trials: int

    def row(self, name: str, params: Params) -> Row:
        """The first repeat is tuned, on validation episodes. The others use its values."""
        say(f"[{name}]")
        folder = self._arrays(params)
        experiment, best = Experiment.load(params, folder), None
        tests = {
            part: SplitArrays.load(folder / part) for part in self.entries if part not in PARTS[:2]
        }
        scores: dict[str, list[tuple[float, float]]] = {}
        training = scoring = 0.0
        for repeat in range(self.repeats):
            seeds = {f"{k}.seed": getattr(params, k).seed + repeat for k in ("pretrain", "train")}
            seeded = experiment.changed(dict(seeds)).with_pretraining()
            best = self._tuned(seeded) if best is None else best
            started = time.perf_counter()
            network, history = seeded.changed(dict(best)).train(resumable=False)
            probe = name == PROBE_TITLE and LinearProbe(network, seeded.training, seeded.validation)
            training += (trained := time.perf_counter()) - started
            for part in ["test"] if probe else tests:
                score = probe.measure if probe else partial(measure, network)
                episodes = draw_episodes(tests[part].labels, params.evaluate)
                for shots, result in score(tests[part], episodes).items():
                    column = f"{'' if part == 'test' else f'{part} '}{shots}-shot"
                    scores.setdefault(column, []).append((result.accuracy, result.ci95))
            scoring += time.perf_counter() - trained
        row: Row = {"method": name, "trained": "yes" if probe or history[1:] else "no"}
        for column, results in scores.items():
            row[column], row[f"{column} ci95"] = np.mean(results, 0).round(2).tolist()
            if self.repeats > 1:
                row[f"{column} sd"] = round(float(np.std(results, 0, ddof=1)[0]), 2)
        seconds = {"train s": training, "test s": scoring}
        row |= {key: round(total / self.repeats, 1) for key, total in seconds.items()}
        return row | {key.rpartition(".")[2]: float(f"{v:.3g}") for key, v in (best or {}).items()}

    def _tuned(self, experiment: Experiment) -> dict[str, float]:
        if not self.trials or not experiment.learns_from_episodes:
            return {}
        return tune(experiment.changed({"tune.trials": self.trials}))[0]

    def reconstructions(self, params: Params, distances: list[str]) -> Iterator[Row]:
        folder = self._arrays(params.changed({"encoder.name": "resnet12"}))
        training, validation, test = (SplitArrays.load(folder / part) for part in PARTS)
        real = test.pixels[test.spread(min(max(2, params.fid.images), len(training))), 0]
        inception = Inception(params.fid.weights)
        reference, versions = inception(real), [real]
        others = inception(training.pixels[training.spread(len(real)), 0])
        beside = round(frechet_distance(reference, others), 1)
        for distance in distances:
            started, figures = time.perf_counter(), []
            for repeat in range(self.repeats):
                settings = params.train.model_copy(update={"seed": params.train.seed + repeat})
                train(autoencoder := Reconstruction(distance, settings, training, validation))
                rebuilt = autoencoder.reconstruct(real)
                figures.append((frechet_distance(reference, inception(rebuilt)), l1(real, rebuilt)))
            versions.append(rebuilt)
            fid, error = np.mean(figures, 0).tolist()
            yield {
                "method": distance,
                "FID": round(fid, 2),
                "FID of other photos": beside,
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
            write_arrays(self.entries, folder, params.encoder, params.augment, scales, cluster)
        return folder


def _rows(table: str, methods: list[str]) -> list[tuple[str, dict[str, Any]]]:
    if table in RECIPE_TABLES:
        return [(name, read_recipe(name)) for name in methods]
    transductive = METHODS.keys() - INDUCTIVE.keys()
    return [
        (PROBE_TITLE, {"method.name": "simpleshot"})  # It trains nothing, and brings the encoder.
        if name == PROBE
        else (title_of(name) + " (transductive)" * (name in transductive), {"method.name": name})
        for name in methods
    ]


def _photos(params: Params, transfer: Path | None) -> dict[str, list[LabelledSample]]:
    others = read_labelled(transfer) if transfer else []
    reproduce_split(params)
    if not Validation.of(params).has_episodes:
        raise InputError(
            read_json(paths.SPLIT_SUMMARY)["shortage"] or "Benchmarks take plain photos."
        )
    entries = {part: read_entries(paths.MANIFEST, part) for part in PARTS}
    if others:
        read = process_labelled(others, Shrink(1), "Reading the transfer photos")
        entries["transfer"] = [one for one, result in read if not result.error]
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
