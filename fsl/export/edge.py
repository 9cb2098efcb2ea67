"""Distilling a model into a network that is small enough for a drone."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.classifier import Classifier
from fsl.data.augment import Augmenter
from fsl.data.duplicates import Sketch, look_alikes
from fsl.data.listing import Photos, list_photos
from fsl.encoding.encoder import onnx_engine
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.errors import InputError
from fsl.export.whole import CHECKED_PHOTOS, Exported, read_pixels, write_checked
from fsl.heads.space import describe, sample_rows
from fsl.models.backbone import Backbone
from fsl.models.devices import best_device, mixed_precision
from fsl.models.graphs import trace
from fsl.neighbours import unit
from fsl.progress import track
from fsl.settings import AugmentSettings, EncoderSettings
from fsl.training.loop import Batch, Task, train

STUDENT = EncoderSettings(name="mobilenetv4_conv_small.e2400_r224_in1k", size=224, grid=1)
AUGMENT = AugmentSettings(
    center_crop=0.3, shift=0.7, vertical_flip=0, rotate=0, color_jitter=0, blur=0, grayscale=0
)
FEWEST_PHOTOS, MOST_PHOTOS = 40, 10_000
HELD_BACK = 0.1
BATCH_SIZE = 32
LEARNING_RATE, HEAD_LEARNING_RATE = 2e-4, 3e-3
FROZEN_STAGES = 2
FEATURE_WEIGHT = 4.0


@dataclass(frozen=True)
class Distilled:
    exported: Exported
    agreement: float
    held_back: int
    photos_per_second: float

    def __str__(self) -> str:
        return (
            f"Wrote {self.exported.file}, {self.exported.file.stat().st_size / 1e6:.1f} MB. It "
            f"runs {self.photos_per_second:.0f} photos a second on one core, decoding aside, and "
            f"agrees with its teacher on {self.agreement:.1%} of {self.held_back} photos held back."
        )


class Student(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.backbone = Backbone(STUDENT, pretrained=True)
        network = self.backbone.network
        for early in (network.conv_stem, network.bn1, network.blocks[:FROZEN_STAGES]):
            early.requires_grad_(False)
        self.standardise = nn.BatchNorm1d(self.backbone.channels)
        self.classify = nn.Linear(self.backbone.channels, classes)
        nn.init.zeros_(self.classify.weight)

    def features(self, pixels: Tensor) -> Tensor:
        return self.standardise(self.backbone.feature_map(pixels)[1].mean(1).float())

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classify(self.features(pixels)).softmax(1)


class Distillation(Task):
    """The student learns the teacher's probabilities, and its features, which say far more."""

    name = "Distilling"
    seed = 0

    def __init__(
        self, pixels: np.ndarray, chances: np.ndarray, vectors: np.ndarray, epochs: int
    ) -> None:
        super().__init__()
        torch.manual_seed(self.seed)
        self.pixels, self.chances = pixels, chances.astype(np.float32)
        self.vectors = unit(vectors - vectors.mean(0))
        self.epochs, self.steps = epochs, max(10, math.ceil(len(pixels) / BATCH_SIZE))
        self.student = Student(chances.shape[1])
        self.imitate = nn.Linear(self.student.backbone.channels, vectors.shape[1])
        self.augmenter = Augmenter(AUGMENT, STUDENT.side)
        guesses = chances.argmax(1)
        weights = np.bincount(guesses)[guesses] ** -0.5  # Rare classes come up more often.
        self.odds = weights / weights.sum()

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        rows = rng.choice(len(self.pixels), BATCH_SIZE, p=self.odds)
        pixels = self.augmenter(self.pixels[rows], int(rng.integers(2**31)))
        arrays = {"pixels": pixels, "chances": self.chances[rows], "vectors": self.vectors[rows]}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with mixed_precision(best_device()):
            features = self.student.features(batch["pixels"])
        likeness = functional.cosine_similarity(self.imitate(features), batch["vectors"]).mean()
        surprise = functional.cross_entropy(self.student.classify(features), batch["chances"])
        return {"loss": surprise + FEATURE_WEIGHT * (1 - likeness)}

    def optimizer(self) -> torch.optim.Optimizer:
        heads = [*self.student.classify.parameters(), *self.imitate.parameters()]
        groups: list[dict] = [
            {"params": self.student.backbone.parameters()},
            {"params": heads, "lr": HEAD_LEARNING_RATE},
        ]
        return torch.optim.AdamW(groups, LEARNING_RATE, fused=True)

    def validate(self) -> float:
        return 0  # All epochs tie, so the last is kept, and the held-back photos choose nothing.


def export_edge(teacher: Classifier, photos: Photos, file: Path, epochs: int) -> Distilled:
    paths = list_photos(photos)
    paths = [paths[row] for row in sample_rows(len(paths), MOST_PHOTOS)]
    pictures = track(process(map(Picture, paths), Encode(teacher.encoder)), "Teaching", len(paths))
    readable = {picture.digest: picture for picture in pictures if not picture.error}.values()
    if len(readable) < FEWEST_PHOTOS:
        raise InputError(f"--photos has {len(readable)} photos; distilling needs {FEWEST_PHOTOS}.")
    paths = [picture.path for picture in readable]
    tokens = np.stack([picture.record["tokens"] for picture in readable])
    pixels, chances = read_pixels(paths, STUDENT.side), teacher.probabilities(tokens)
    held = _held_back(paths)
    task = Distillation(pixels[~held], chances[~held], describe(tokens[~held]), epochs)
    train(task)
    student, checked = task.student.cpu(), pixels[held][:CHECKED_PHOTOS]
    graph = trace(student, torch.tensor(checked), "pixels", "probabilities", batched=True)
    with torch.no_grad():
        exported = write_checked(
            graph, file, teacher.classes, checked, student(torch.tensor(checked)).numpy()
        )
    engine = onnx_engine(file.read_bytes())
    started = time.perf_counter()
    guesses = engine(pixels[held]).argmax(1)
    speed = len(guesses) / (time.perf_counter() - started)
    return Distilled(
        exported, float((guesses == chances[held].argmax(1)).mean()), len(guesses), speed
    )


def _held_back(paths: list[Path]) -> np.ndarray:
    """Photos with no look-alike come first: agreement on a frame's neighbour proves nothing."""
    records = [picture.record for picture in process(map(Picture, paths), Sketch())]
    pairs, _ = look_alikes(
        *(np.stack([r[name] for r in records]) for name in ("colours", "detail"))
    )
    lots = np.random.default_rng(0).random(len(paths)) + np.isin(np.arange(len(paths)), pairs)
    return lots <= np.quantile(lots, HELD_BACK)
