"""Time to a fixed validation accuracy from scratch, beside a plain episodic loop."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from torchvision.transforms import v2

from benchmarks import photos
from benchmarks.timing import Cost, line
from fsl.datasets.arrays import SplitArrays
from fsl.datasets.episodes import EpisodeSampler
from fsl.reports.tables import Row
from fsl.settings import EvaluateSettings
from fsl.training.accuracy import draw_episodes
from fsl.training.few_shot import TrainingData
from fsl.training.loop import train
from fsl.training.pretrain import Pretraining
from pipelines.project.options import read_recipe
from pipelines.project.params import Params

GOAL = 58.0  # The mean of 1-shot and 5-shot accuracy on CIFAR-FS's validation classes.
EPOCHS = 2
PATIENCE = 3  # The plain loop is stopped at this multiple of our time.


def part(data: Path, name: str, count: int, dataset: str = "cifar_fs") -> SplitArrays:
    images = photos.cifar_pixels(data, name, count, dataset)
    return SplitArrays(np.repeat(list(images), count), np.vstack(list(images.values()))[:, None])


def speed(data: Path) -> Iterator[Row]:
    params = Params().changed(read_recipe("scratch") | read_recipe("narrow"))
    params = params.changed({"encoder.scratch_size": 32, "pretrain.epochs": EPOCHS})
    training, validation = part(data, "train", 600), part(data, "val", 100)
    episodes = draw_episodes(validation.labels, EvaluateSettings(episodes=300))

    def task() -> Pretraining:
        photos = TrainingData(training, validation, episodes, params.augment)
        return Pretraining(params.encoder, params.pretrain, photos)

    started = time.perf_counter()
    reached = train(task())[-1]["validation"]
    ours = Cost(time.perf_counter() - started)
    seconds, plain = plain_loop(task(), training, PATIENCE * ours.seconds)
    note = f"ours reached {reached:.1f}, the peer {plain:.1f}" + " and was stopped" * (plain < GOAL)
    yield line(f"From scratch to {GOAL:.0f}% on validation", ours, Cost(seconds), note)


def plain_loop(task: Pretraining, training: SplitArrays, limit: float) -> tuple[float, float]:
    """ProtoNet episodes in float32 with Adam, on the same network. Validating is not timed."""
    backbone, sampler = task.network.backbone, EpisodeSampler(training.labels)
    assert backbone
    episodes = sampler.balanced(100_000, 5, 5, 15, seed=0)
    assert episodes
    optimizer, seconds, best = torch.optim.Adam(backbone.parameters(), 1e-3), 0.0, 0.0
    augment = v2.Compose([v2.RandomCrop(32, padding=4), v2.RandomHorizontalFlip()])
    for step, rows in enumerate(np.hstack([episodes.support, episodes.query]), 1):
        started = time.perf_counter()
        pixels = torch.tensor(training.pixels[rows, 0]).permute(0, 3, 1, 2)
        pixels = torch.stack([augment(one) for one in pixels]).permute(0, 2, 3, 1)
        vectors = backbone.train()(pixels.contiguous())[:, 1:].mean(1)
        distances = torch.cdist(vectors[25:], vectors[:25].view(5, 5, -1).mean(1))
        optimizer.zero_grad()
        functional.cross_entropy(-distances, torch.tensor(episodes.query_labels)).backward()
        optimizer.step()
        seconds += time.perf_counter() - started
        if step % 100 == 0:
            with torch.no_grad():
                best = max(best, task.validate())
            if best >= GOAL or seconds > limit:
                break
    return seconds, best
