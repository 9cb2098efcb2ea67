"""The one training loop: resumable after each epoch, and keeping the best on validation."""

import io
import math
import multiprocessing
from collections import defaultdict
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from fsl.core.errors import InputError
from fsl.core.files import replacing
from fsl.core.progress import say, track
from fsl.networks.devices import best_device, half_precision, moved
from fsl.training import ranks
from fsl.training.replay import Replayed

Batch = dict[str, Tensor]
Weights = dict[str, Tensor]
Epoch = dict[str, float]  # It holds the number, the mean losses and the `validation` score.
WARM_UP = 0.05  # This share of the steps is customary, and was not tuned.
MOST_WORKERS = 12  # Each holds two batches ahead. The number was not tuned.


class DivergedError(InputError):
    """The loss stopped being a finite number."""


class Task(nn.Module):
    """What is trained. `forward` takes a batch and returns its `loss`, and any terms of it."""

    name: str
    epochs: int
    steps: int  # In each epoch, over all ranks.
    seed: int
    augments_pixels = True
    replayable = False  # Its steps meet the conditions of `Replayed`.

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        """Draw with `rng` alone, so that a resumed run sees the same batches."""
        raise NotImplementedError

    def optimizer(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def validate(self) -> float:
        """Higher is better. A task with nothing to validate on ends on its last weights."""
        return math.nan

    def restore(self, best: Weights) -> None:
        """Go back to the weights that were best on validation."""
        self.load_state_dict(best)


@dataclass
class _Batches(Dataset[Batch]):
    task: Task

    def __getitem__(self, step: int) -> Batch:
        return self.task.batch(np.random.default_rng([self.task.seed, step]), step)


def train(
    task: Task, checkpoint: Path | None = None, on_epoch: Callable[[Epoch], None] | None = None
) -> list[Epoch]:
    """Train in place, ending on the best epoch's weights. Epoch 0 is the state before training."""
    device = best_device()
    replica = ranks.replicate(moved(task, device), device)
    optimizer = task.optimizer()
    scaler = torch.GradScaler(device.type, enabled=half_precision(device) == torch.float16)
    stateful: dict[str, Any] = {"task": task, "optimizer": optimizer, "scaler": scaler}
    rates = [group["lr"] for group in optimizer.param_groups]

    def gradients(batch: Batch) -> dict[str, Tensor]:
        optimizer.zero_grad()
        losses = replica(batch)
        scaler.scale(losses["loss"]).backward()
        return {name: value.detach() for name, value in losses.items()}

    replays = task.replayable and device.type == "cuda" and ranks.world_size() == 1
    backward = Replayed(gradients, device) if replays else gradients

    def run_epoch(number: int, batches: Iterator[Batch]) -> Epoch:
        torch.manual_seed(hash((task.seed, number, ranks.rank())) % 2**32)
        task.train()
        steps = _steps(task, number)
        totals: dict[str, Tensor] = defaultdict(lambda: torch.zeros((), device=device))
        for step, batch in zip(steps, batches, strict=False):
            factor = _schedule((step - ranks.rank() + 0.5) / (task.epochs * task.steps))
            for group, rate in zip(optimizer.param_groups, rates, strict=True):
                group["lr"] = rate * factor
            losses = backward({k: v.to(device, non_blocking=True) for k, v in batch.items()})
            scaler.step(optimizer)
            scaler.update()
            for name, value in losses.items():
                totals[name] += value
        if not totals["loss"].isfinite():
            raise DivergedError(f"{task.name} diverged in epoch {number}. Lower its learning_rate.")
        return {name: float(total) / len(steps) for name, total in totals.items()}

    if checkpoint and checkpoint.exists():
        saved = torch.load(checkpoint, map_location=device, weights_only=True)
        for name, part in stateful.items():
            part.load_state_dict(saved[name])
        history, best = saved["history"], saved["best"]
        say(f"{task.name}: continuing after epoch {len(history) - 1} of {task.epochs}")
    else:
        history, best = [{"epoch": 0, "validation": _validate(task)}], deepcopy(task.state_dict())
    remaining = range(len(history), task.epochs + 1)
    batches = iter(_loader(task, remaining, device))
    for number in track(remaining, f"{task.name}, epochs", len(remaining)):
        losses = run_epoch(number, batches)
        history.append({"epoch": number, **losses, "validation": _validate(task)})
        if best_epoch(history) is history[-1]:
            best = deepcopy(task.state_dict())
        if checkpoint and ranks.rank() == 0:
            state = {name: part.state_dict() for name, part in stateful.items()}
            _save(state | {"history": history, "best": best}, checkpoint)
        if on_epoch:
            on_epoch(history[-1])
    task.restore(best)
    task.eval()
    return history


def best_epoch(history: list[Epoch]) -> Epoch:
    """The start, unless an epoch beats it. Of equal epochs, the latest."""
    start, best = history[0], max(reversed(history), key=lambda epoch: epoch["validation"])
    return start if best["validation"] <= start["validation"] else best


def _validate(task: Task) -> float:
    ranks.share_buffers(task)
    with torch.no_grad():
        return task.eval().validate()


def _schedule(progress: float) -> float:
    """The share of the learning rate: a short warm-up, then a straight line down to nothing."""
    return max(0.0, min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP)))


def _steps(task: Task, epoch: int) -> range:
    """This rank's steps of an epoch. All ranks take as many."""
    first, stride = (epoch - 1) * task.steps + ranks.rank(), ranks.world_size()
    return range(first, first + math.ceil(task.steps / stride) * stride, stride)


def _loader(task: Task, epochs: range, device: torch.device) -> DataLoader[Batch]:
    """A GPU would wait for augmentation, so there it is done by other processes, started once.

    They share the photos through `fork`. Windows has none, and would copy them to each.
    """
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    feeding_gpu = device.type == "cuda" and task.augments_pixels and can_fork
    return DataLoader(
        _Batches(task),
        batch_size=None,
        sampler=chain.from_iterable(_steps(task, epoch) for epoch in epochs),
        num_workers=min(MOST_WORKERS, ranks.cores_each()) if feeding_gpu else 0,
        multiprocessing_context="fork" if feeding_gpu else None,
        pin_memory=feeding_gpu,
    )


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    buffer = io.BytesIO()
    torch.save(state, buffer)  # Through Python's own write, a full disk is a plain OSError.
    with replacing(checkpoint) as draft:
        draft.write_bytes(buffer.getbuffer())
