"""The folders and models that the timed commands work on."""

import os
import shutil
import sys
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.metrics import f1_score

from benchmarks import photos
from benchmarks.timing import FSL, Cost, timed
from fsl.labels.label import LabelledSample

HERE = Path(__file__).parent
SIZES = {"ordinary": "1,000 ordinary JPEGs", "large": "200 JPEGs of 12 MP"}
COUNTS = {"one": 1, "few": 100, "large": 200, "short": 400, "ordinary": 1000, "all": 3200}


class Workspace:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        self.aider = photos.aider(data)
        np.random.default_rng(7).shuffle(self.aider)
        self.project = work / "project"
        self.folder, self.peer = cache(self._folder), cache(self._peer)

    @cached_property
    def model(self) -> Path:
        timed(FSL, "fit", self.folder("labelled"), "-o", self.work / "model")
        return self.work / "model"

    def timed_predict(self, size: str, model: Path | None = None, *options: str) -> Cost:
        out = self.work / "out.csv"
        return timed(FSL, "predict", model or self.model, self.folder(size), *options, "-o", out)

    def macro_f1(self) -> float:
        """Of the latest predictions."""
        rows = pd.read_csv(self.work / "out.csv")
        truth = [Path(path).parent.name for path in rows.path]
        return 100 * f1_score(truth, rows.label, average="macro")

    def _peer(self, size: str, network: str = "dinov2") -> Cost:
        """It has encoded the labelled photos beforehand."""
        command = [sys.executable, HERE / "peer_predict.py", self.folder("labelled")]
        if not self.folder("labelled").with_suffix(f".{network}.pt").exists():
            timed(*command, self.folder("one"), self.work / "peer.csv", network)
        return timed(*command, self.folder(size), self.work / "peer.csv", network)

    def empty_cache(self) -> None:
        assert self.model  # Fitting is what prepares the encoder; that is not timed.
        for file in Path(os.environ["FSL_CACHE"]).glob("*.sqlite*"):
            file.unlink()

    def _folder(self, name: str) -> Path:
        if name in {"labelled", "relabelled"}:
            labels = np.array([example.label for example in self.aider[:1000]])
            return self.copy(name, [self.aider[row] for row in photos.few(labels, 5, len(name))])
        folder = self.copy(name, self.aider[: COUNTS[name]])
        if name == "large":  # With grain, so that they are as slow to decode as a camera's.
            grain = np.random.default_rng(0).integers(0, 14, (3000, 4000, 1), np.uint8)
            for file in folder.glob("*/*"):
                pixels = np.asarray(
                    Image.open(file).convert("RGB").resize((4000, 3000), Image.Resampling.BILINEAR)
                )
                Image.fromarray(np.minimum(pixels, 241) + grain).save(file, quality=92)
        return folder

    def copy(self, name: str, examples: list[LabelledSample]) -> Path:
        for example in examples:
            (folder := self.work / name / example.label).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(example.path, folder / example.path.name)
        return self.work / name
