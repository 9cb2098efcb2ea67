"""`make bench`: each path beside its peer, in one run. Name groups to run only those."""

import base64
import csv
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import requests
from PIL import Image
from sklearn.metrics import f1_score

from benchmarks import cover, episodes, interfaces, photos, scratch
from benchmarks.timing import FSL, Cost, line, timed
from fsl.core.files import remove
from fsl.datasets.manifest import read_entries
from fsl.labels.label import LabelledSample
from fsl.reports.tables import Row, markdown
from fsl.sources.sample import Sample
from pipelines.project import paths
from pipelines.project.processes import supervised

HERE = Path(__file__).parent
SIZES = {"ordinary": "1,000 ordinary JPEGs", "large": "200 JPEGs of 12 MP"}


class Bench:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        self.aider = photos.aider(data)
        np.random.default_rng(7).shuffle(self.aider)
        self.project = work / "project"
        self.folder, self.peer = cache(self._folder), cache(self._peer)

    def predict(self) -> Iterator[Row]:
        for size, name in SIZES.items():
            self._empty_cache()
            yield line(f"`fsl predict`, cold, {name}", self._predict(size), self.peer(size))
        self._predict("ordinary")
        yield line("The 1,000 again", self._predict("ordinary"), self.peer("ordinary"))
        other = self.work / "other model"
        refit = timed(FSL, "fit", self.folder("relabelled"), "-o", other)
        both = refit + self._predict("ordinary", other)
        yield line("The 1,000 with other labels: `fit` and `predict`", both, self.peer("ordinary"))
        self._empty_cache()
        yield line("`fsl predict`, one photo", self._predict("one"), self.peer("one"))
        yield line("`fsl --help`", min(timed(FSL, "--help") for _ in range(3)))

    def cascade(self) -> Iterator[Row]:
        """The model learns from AIDER's other photos, so the 1,000 are a later flight."""
        first, later = self._copy("first flight", self.aider[1000:]), self.folder("ordinary")
        for title, options in (("int8", []), ("float32", ["--float32"])):
            model = self.work / f"cascade {title}"
            timed(FSL, "fit", self.folder("labelled"), "--unlabelled", first, "-o", model, *options)
            self._empty_cache()
            cost, f1 = self._predict("ordinary", model), self._macro_f1()
            timed(FSL, "predict", model, later, "--no-cascade", "-o", self.work / "out.csv")
            note = f"macro F1 {f1:.1f}; without the cascade, {self._macro_f1():.1f}"
            name = f"`fsl predict`, cold, a later flight of 1,000, in {title}"
            yield line(name, cost, self.peer("ordinary"), note)

    def scale(self) -> Iterator[Row]:
        """Copies of 1,000 photos, so this times all but the encoder, whose cost is linear."""
        self._predict("ordinary")
        for copies in (3, 30, 100):
            for copy in range(copies):
                shutil.copytree(
                    self.folder("ordinary"), self.work / f"{copies}k/{copy}", copy_function=os.link
                )
            outputs = [f"--output={self.work}/out.{kind}" for kind in ("csv", "geojson", "html")]
            cost = timed(FSL, "predict", self.model, self.work / f"{copies}k", *outputs)
            yield line(f"`fsl predict` to all outputs, {copies},000 cached photos", cost)
        example, most = self.aider[0].path, self.work / "100k"
        cost = timed(FSL, "search", most, "--like", example, "-o", self.work / "ranked.csv")
        yield line("`fsl search`, 100,000 cached photos", cost)
        yield from interfaces.large_survey(most, self.folder("labelled"))

    def pipeline(self) -> Iterator[Row]:
        cost = self.trained
        test = json.loads((self.project / paths.METRICS).read_text())["test"]
        figures = f"{test['1shot']['accuracy']} / {test['5shot']['accuracy']}"
        yield line("The whole pipeline on AIDER", cost, note=figures)
        yield line("`fsl run` with nothing to do", timed(FSL, "run", cwd=self.project))
        for stage in ("split", "report"):
            cost = timed(sys.executable, "-m", "pipelines.stages", stage, cwd=self.project)
            yield line(f"The {stage} stage again", cost)
        yield from self._serving()

    def edge(self) -> Iterator[Row]:
        assert self.trained
        parts = {}
        for part in ("train", "test"):
            entries = read_entries(self.project / paths.MANIFEST, part)
            parts[part] = self._copy(
                part, [LabelledSample(Sample(self.project / e.path), e.label) for e in entries]
            )
        teacher, student = self.project / paths.MODEL, self.work / "edge.onnx"
        cost = timed(FSL, "export", teacher, "-o", student, "--edge", "--photos", parts["train"])
        timed(
            sys.executable,
            HERE / "edge_predict.py",
            student,
            parts["test"],
            out := self.work / "edge.csv",
        )
        files, guesses = zip(*csv.reader(out.read_text().splitlines()), strict=True)
        f1 = 100 * f1_score([Path(file).parent.name for file in files], guesses, average="macro")
        taught = json.loads((self.project / paths.METRICS).read_text())["test"]["macro_f1"]
        note = (
            f"{student.stat().st_size / 1e6:.1f} MB; macro F1 {f1:.1f}, its teacher's {taught:.1f}"
        )
        yield line("`fsl export --edge`", cost, note=note)
        for size, name in SIZES.items():
            cost = timed(sys.executable, HERE / "edge_predict.py", student, self.folder(size), out)
            yield line(f"The edge model, {name}", cost, self.peer(size))

    def cover(self) -> Iterator[Row]:
        points = cover.write_flight(self.data, frames := self.work / "frames", 1000)
        yield from interfaces.cover(frames, points, self.work / "cover")

    def groups(self) -> dict[str, Callable[[], Iterator[Row]]]:
        return {
            "predict": self.predict,
            "cascade": self.cascade,
            "scale": self.scale,
            "pipeline": self.pipeline,
            "edge": self.edge,
            "cover": self.cover,
            "episodes": lambda: episodes.speed(self.data),
            "scratch": lambda: scratch.speed(self.data),
            "review": lambda: interfaces.review(
                self.data, self.folder("labelled"), self.work / "review"
            ),
        }

    @cached_property
    def model(self) -> Path:
        timed(FSL, "fit", self.folder("labelled"), "-o", self.work / "model")
        return self.work / "model"

    @cached_property
    def trained(self) -> Cost:
        timed(FSL, "init", self.project)
        self._empty_cache()
        return timed(
            FSL, "run", "--dataset", "aider", "--images", self.data / "aider", cwd=self.project
        )

    def _serving(self) -> Iterator[Row]:
        address = f"http://127.0.0.1:{interfaces.PORT}"
        serve = "models serve -m models:/disaster-fsl@champion --env-manager local"
        serve += f" --port {interfaces.PORT}"
        images = [base64.b64encode(e.path.read_bytes()).decode() for e in self.aider[:100]]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with supervised([str(FSL.with_name("mlflow")), *serve.split()], cwd=self.project, **quiet):
            for _ in range(240):
                with suppress(requests.ConnectionError):
                    requests.get(f"{address}/ping", timeout=60)
                    break
                time.sleep(0.5)
            for count in (1, 100):
                body = {"inputs": {"image": images[:count]}}
                replies = [
                    requests.post(f"{address}/invocations", json=body, timeout=60) for _ in range(5)
                ]
                assert all(reply.ok for reply in replies)
                seconds = statistics.median(reply.elapsed.total_seconds() for reply in replies)
                yield line(f"HTTP request, {count} photo(s)", Cost(seconds))

    def _predict(self, size: str, model: Path | None = None) -> Cost:
        return timed(
            FSL, "predict", model or self.model, self.folder(size), "-o", self.work / "out.csv"
        )

    def _macro_f1(self) -> float:
        """Of the latest predictions."""
        rows = pd.read_csv(self.work / "out.csv")
        truth = [Path(path).parent.name for path in rows.path]
        return 100 * f1_score(truth, rows.label, average="macro")

    def _peer(self, size: str) -> Cost:
        command = [sys.executable, HERE / "peer_predict.py", self.folder("labelled")]
        if not self.folder("labelled").with_suffix(".pt").exists():
            timed(*command, self.folder("one"), self.work / "peer.csv")
        return timed(*command, self.folder(size), self.work / "peer.csv")

    def _empty_cache(self) -> None:
        assert self.model  # Fitting is what prepares the encoder; that is not timed.
        for file in Path(os.environ["FSL_CACHE"]).glob("*.sqlite*"):
            file.unlink()

    def _folder(self, name: str) -> Path:
        if name in {"labelled", "relabelled"}:
            labels = np.array([example.label for example in self.aider[:1000]])
            return self._copy(name, [self.aider[row] for row in photos.few(labels, 5, len(name))])
        folder = self._copy(name, self.aider[: {"one": 1, "large": 200, "ordinary": 1000}[name]])
        if name == "large":  # With grain, so that they are as slow to decode as a camera's.
            grain = np.random.default_rng(0).integers(0, 14, (3000, 4000, 1), np.uint8)
            for file in folder.glob("*/*"):
                pixels = np.asarray(
                    Image.open(file).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR)
                )
                Image.fromarray(np.minimum(pixels, 241) + grain).save(file, quality=92)
        return folder

    def _copy(self, name: str, examples: list[LabelledSample]) -> Path:
        for example in examples:
            (folder := self.work / name / example.label).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(example.path, folder / example.path.name)
        return self.work / name


def main() -> None:
    options = photos.parser(__doc__)
    options.add_argument("groups", nargs="*")
    arguments = options.parse_args()
    remove(work := (photos.WORK / "speed").resolve())
    os.environ["FSL_CACHE"] = str(work / "cache")
    groups = Bench(arguments.data.resolve(), work).groups()
    for name in arguments.groups or groups:
        print(markdown(list(groups[name]())), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
