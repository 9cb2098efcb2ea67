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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import requests
from sklearn.metrics import f1_score

from benchmarks import cold, cover, episodes, features, interfaces, photos, scratch
from benchmarks.timing import FSL, Cost, line, timed
from benchmarks.workspace import HERE, SIZES, Workspace
from fsl.core.files import remove
from fsl.datasets.manifest import read_entries
from fsl.labels.label import LabelledSample
from fsl.reports.tables import Row, markdown
from fsl.sources.sample import Sample
from pipelines.project import paths
from pipelines.project.processes import supervised


class Bench(Workspace):
    def predict(self) -> Iterator[Row]:
        for size, name in SIZES.items():
            self.empty_cache()
            yield line(f"`fsl predict`, cold, {name}", self.timed_predict(size), self.peer(size))
        self.timed_predict("ordinary")
        yield line("The 1,000 again", self.timed_predict("ordinary"), self.peer("ordinary"))
        other = self.work / "other model"
        refit = timed(FSL, "fit", self.folder("relabelled"), "-o", other)
        both = refit + self.timed_predict("ordinary", other)
        yield line("The 1,000 with other labels: `fit` and `predict`", both, self.peer("ordinary"))
        self.empty_cache()
        yield line("`fsl predict`, one photo", self.timed_predict("one"), self.peer("one"))
        yield line("`fsl --help`", min(timed(FSL, "--help") for _ in range(3)))

    def scale(self) -> Iterator[Row]:
        """Copies of 1,000 photos, so this times all but the encoder, whose cost is linear."""
        self.timed_predict("ordinary")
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

    def demo(self) -> Iterator[Row]:
        """Each run has a cache of its own, which holds only the prepared encoders."""

        def run(name: str) -> Cost:
            timed(FSL, "init", project := self.work / name)
            cache = shutil.copytree(os.environ["FSL_CACHE"], self.work / f"{name} cache")
            return timed(FSL, "run", cwd=project, FSL_CACHE=str(cache))

        self.empty_cache()
        yield line("`fsl run` on the demo", alone := run("demo"))
        with ThreadPoolExecutor() as pool:
            slower = max(pool.map(run, ("left", "right")))
        note = f"{slower.seconds / alone.seconds:.1f} times as long as one"
        yield line("Two of them side by side", slower, note=note)

    def edge(self) -> Iterator[Row]:
        assert self.trained
        parts = {}
        for part in ("train", "test"):
            entries = read_entries(self.project / paths.MANIFEST, part)
            parts[part] = self.copy(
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
            "cascade": lambda: cold.later_flight(self),
            "survey": lambda: cold.first_flight(self),
            "maps": lambda: cold.maps(self),
            "features": lambda: features.every_feature(self),
            "demo": self.demo,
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
    def trained(self) -> Cost:
        timed(FSL, "init", self.project)
        self.empty_cache()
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


def main() -> None:
    options = photos.parser(__doc__)
    options.add_argument("groups", nargs="*")
    arguments = options.parse_args()
    remove(work := (photos.WORK / "speed").resolve())
    work.mkdir(parents=True)
    os.environ["FSL_CACHE"] = str(work / "cache")
    groups = Bench(arguments.data.resolve(), work).groups()
    for name in arguments.groups or groups:
        print(markdown(list(groups[name]())), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
