"""Distilling a model into a network that is small enough for a drone."""

import math
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.core.errors import InputError
from fsl.core.vectors import normalize, sample_rows
from fsl.datasets.augment import Augmenter
from fsl.encoders import build_backbone
from fsl.encoders.encoder import onnx_engine
from fsl.encoders.features import Features
from fsl.features.duplicates import Sketch, look_alikes
from fsl.features.encode import Encode
from fsl.features.stream import process
from fsl.model.classifier import Classifier
from fsl.model.export import CHECKED_PHOTOS, Exported, read_pixels, write_checked
from fsl.networks import stages
from fsl.networks.devices import best_device, mixed_precision
from fsl.networks.graphs import trace
from fsl.settings import AugmentSettings, EncoderSettings
from fsl.sources.listing import Photos, list_files
from fsl.sources.reading import scan
from fsl.sources.source import Picture
from fsl.training.loop import Batch, Task, train

STUDENT = EncoderSettings(name=stages.NAME, size=224, grid=1)
AUGMENT = AugmentSettings(
    center_crop=0.3, shift=0.7, vertical_flip=0, rotate=0, color_jitter=0, blur=0, grayscale=0
)
FEWEST_PHOTOS = 40  # With fewer, a tenth held back would not fill a handful.
MOST_PHOTOS = 10_000  # Their pixels take 1.5 GB.
HELD_BACK = 0.1
# These were chosen on AIDER, for agreement with the teacher.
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
        self.backbone = build_backbone(STUDENT, pretrained=True)
        network = self.backbone.network
        for early in (network.conv_stem, network.bn1, network.blocks[:FROZEN_STAGES]):
            early.requires_grad_(False)
        self.standardise = nn.BatchNorm1d(self.backbone.channels)
        self.classify = nn.Linear(self.backbone.channels, classes)
        nn.init.zeros_(self.classify.weight)

    def features(self, pixels: Tensor) -> Tensor:
        return self.standardise(self.backbone.feature_map(pixels).cells.mean(1).float())

    def forward(self, pixels: Tensor) -> Tensor:
        return self.classify(self.features(pixels)).softmax(1)


class Distillation(Task):
    """The student learns the teacher's probabilities, and its features, which say far more."""

    name = "Distilling"
    seed = 0

    def __init__(
        self, pixels: np.ndarray, probabilities: np.ndarray, vectors: np.ndarray, epochs: int
    ) -> None:
        super().__init__()
        torch.manual_seed(self.seed)
        self.pixels, self.probabilities = pixels, probabilities.astype(np.float32)
        self.vectors = normalize(vectors - vectors.mean(0))
        self.epochs, self.steps = epochs, max(10, math.ceil(len(pixels) / BATCH_SIZE))
        self.student = Student(probabilities.shape[1])
        self.imitate = nn.Linear(self.student.backbone.channels, vectors.shape[1])
        self.augmenter = Augmenter(AUGMENT, STUDENT.side)
        predicted = probabilities.argmax(1)
        weights = np.bincount(predicted)[predicted] ** -0.5  # Rare classes come up more often.
        self.sampling_weights = weights / weights.sum()

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        rows = rng.choice(len(self.pixels), BATCH_SIZE, p=self.sampling_weights)
        pixels = self.augmenter(self.pixels[rows], int(rng.integers(2**31)))
        arrays = {
            "pixels": pixels,
            "probabilities": self.probabilities[rows],
            "vectors": self.vectors[rows],
        }
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        with mixed_precision(best_device()):
            features = self.student.features(batch["pixels"])
        similarity = functional.cosine_similarity(self.imitate(features), batch["vectors"]).mean()
        cross_entropy = functional.cross_entropy(
            self.student.classify(features), batch["probabilities"]
        )
        return {"loss": cross_entropy + FEATURE_WEIGHT * (1 - similarity)}

    def optimizer(self) -> torch.optim.Optimizer:
        heads = [*self.student.classify.parameters(), *self.imitate.parameters()]
        groups: list[dict] = [
            {"params": self.student.backbone.parameters()},
            {"params": heads, "lr": HEAD_LEARNING_RATE},
        ]
        return torch.optim.AdamW(groups, LEARNING_RATE, fused=True)


def export_edge(teacher: Classifier, photos: Photos, file: Path, epochs: int) -> Distilled:
    teacher.check_takes_photos("exported")
    paths = list_files(photos)
    paths = [paths[row] for row in sample_rows(len(paths), MOST_PHOTOS)]
    results = process(scan(paths, teacher.sampling(), "Teaching"), Encode(teacher.encoder))
    distinct = {result.sample.id: result for result in results if not result.error}
    if len(distinct) < FEWEST_PHOTOS:
        raise InputError(f"--photos has {len(distinct)} photos; distilling needs {FEWEST_PHOTOS}.")
    readable = list(distinct.values())
    readable = [readable[row] for row in sample_rows(len(readable), MOST_PHOTOS)]
    pictures = [Picture(result.sample) for result in readable]
    features = Features.stack((result.record for result in readable), teacher.encoder.blocks)
    pixels, probabilities = read_pixels(pictures, STUDENT.side), teacher.probabilities(features)
    held = _held_back(pictures)
    task = Distillation(
        pixels[~held], probabilities[~held], features.semantic.vectors[~held], epochs
    )
    train(task)
    student, checked = task.student.cpu(), pixels[held][:CHECKED_PHOTOS]
    graph = trace(student, torch.tensor(checked), "pixels", "probabilities", batched=True)
    with torch.no_grad():
        exported = write_checked(
            graph, file, teacher.classes, checked, student(torch.tensor(checked)).numpy()
        )
    engine = onnx_engine(file.read_bytes())
    started = time.perf_counter()
    predicted = engine(pixels[held])[0].argmax(1)
    speed = len(predicted) / (time.perf_counter() - started)
    return Distilled(
        exported, float((predicted == probabilities[held].argmax(1)).mean()), len(predicted), speed
    )


def _held_back(pictures: list[Picture]) -> np.ndarray:
    """Photos with no look-alike come first: agreement on a frame's neighbour proves nothing."""
    records = [result.record for result in process(pictures, Sketch())]
    pairs, _ = look_alikes(
        *(np.stack([r[name] for r in records]) for name in ("colours", "detail"))
    )
    has_look_alike = np.isin(np.arange(len(pictures)), pairs)
    priorities = np.random.default_rng(0).random(len(pictures)) + has_look_alike
    return priorities <= np.quantile(priorities, HELD_BACK)
