"""On a GPU: training beside a plain eager loop, then the full-width runs from scratch."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from benchmarks import photos
from benchmarks.scratch import part
from fsl.datasets.arrays import SplitArrays
from fsl.datasets.embedding import write_arrays
from fsl.datasets.manifest import make_manifest
from fsl.labels.label import PARTS
from fsl.networks.devices import best_device
from fsl.networks.resnet12 import resnet12
from fsl.reports.tables import Row, markdown
from fsl.training.accuracy import draw_episodes, measure
from fsl.training.few_shot import TrainingData
from fsl.training.loop import train
from fsl.training.pretrain import Pretraining
from fsl.training.ranks import cores_each
from pipelines.experiments.experiment import Experiment
from pipelines.project.options import overlay
from pipelines.project.params import Params

RECIPES = {"cifar_fs": ["scratch"], "fc100": ["scratch"], "aider": ["scratch", "aerial"]}
FULL_WIDTH = {"encoder.widths": Params().encoder.widths}
TIMED_EPOCHS = 3  # The first is left out, since it holds any compiling and warming up.


class _Augmented(Dataset):
    def __init__(self, arrays: SplitArrays) -> None:
        self.pixels = torch.tensor(arrays.pixels[:, 0]).permute(0, 3, 1, 2)
        self.labels = np.unique(arrays.labels, return_inverse=True)[1]
        side = self.pixels.shape[-1]
        self.augment = v2.Compose([v2.RandomCrop(side, side // 8), v2.RandomHorizontalFlip()])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, row: int) -> tuple[torch.Tensor, int]:
        return self.augment(self.pixels[row]) / 255, self.labels[row]


def plain_epochs(params: Params, training: SplitArrays) -> Iterator[float]:
    """The same network as a classifier in float32, fed by a DataLoader. Yields each epoch's end."""
    encoder, device, data = params.encoder, best_device(), _Augmented(training)
    body = resnet12(encoder.widths, encoder.attention, encoder.side).to(device)
    head = torch.nn.Linear(encoder.widths[-1], int(data.labels.max()) + 1).to(device)
    optimizer = torch.optim.SGD([*body.parameters(), *head.parameters()], 0.05, momentum=0.9)
    size, cores = params.pretrain.batch_size, cores_each()
    loader = DataLoader(data, size, True, num_workers=cores, persistent_workers=True)
    for _ in range(TIMED_EPOCHS):
        for pixels, labels in loader:
            logits = head(body(pixels.to(device)).mean((2, 3)))
            optimizer.zero_grad()
            (loss := functional.cross_entropy(logits, labels.to(device))).backward()
            optimizer.step()
        loss.item()  # This waits for the device.
        yield time.perf_counter()


def our_epochs(params: Params, training: SplitArrays) -> list[float]:
    ends, data = list[float](), TrainingData(training, training, {}, params.augment)
    task = Pretraining(params.encoder, params.pretrain, data)
    train(task, on_epoch=lambda _: ends.append(time.perf_counter()))
    return ends


def throughput(params: Params, training: SplitArrays) -> Iterator[Row]:
    """Every epoch is at full size here, so that both do the same work."""
    params = params.changed({"pretrain.epochs": TIMED_EPOCHS, "pretrain.reduced_share": 0})
    ends = {"plain eager loop": list(plain_epochs(params, training))}
    for name, compiled in {"ours": False, "ours, compiled": True}.items():
        if not compiled or best_device().type == "cuda":
            ends[name] = our_epochs(params.changed({"pretrain.compile": compiled}), training)
    rates = {name: len(training) / np.diff(times).mean() for name, times in ends.items()}
    for name, rate in rates.items():
        ratio = rate / rates["plain eager loop"]
        yield {"loop": name, "images a second": round(rate), "ratio": round(ratio, 2)}


def from_scratch(name: str, params: Params, parts: list[SplitArrays]) -> Row:
    started, (training, validation, test) = time.perf_counter(), parts
    experiment = Experiment(params, training, validation, name, {})
    network, _ = replace(experiment, pretrained=experiment.pretrain()).train()
    results = measure(network, test, draw_episodes(test.labels, params.evaluate))
    row: Row = {"set": name, **{f"{shots}-shot": one.accuracy for shots, one in results.items()}}
    return row | {"minutes": round((time.perf_counter() - started) / 60, 1)}


def _parts(name: str, params: Params, data: Path, scratch: Path) -> list[SplitArrays]:
    if name != "aider":
        return [part(data, one, 600, name) for one in PARTS]
    entries = make_manifest(photos.aider(data), params.split, {}, {}).entries
    parts = {key: [one for one in entries if one.part == key] for key in PARTS}
    write_arrays(parts, scratch, params.encoder, params.augment)
    return [SplitArrays.load(scratch / one) for one in PARTS]


def main() -> None:
    options = photos.parser(__doc__)
    options.add_argument("steps", nargs="*", help=f"of speed, {', '.join(RECIPES)}; else all")
    arguments = options.parse_args()
    if best_device().type != "cuda":
        options.exit(1, "This needs a CUDA device; on a CPU it would take days.\n")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    for step in arguments.steps or ["speed", *RECIPES]:
        name = "cifar_fs" if step == "speed" else step
        params = Params().changed(overlay(name, RECIPES[name]) | FULL_WIDTH)
        with TemporaryDirectory() as scratch:
            parts = _parts(name, params, arguments.data, Path(scratch))
            rows = (
                throughput(params, parts[0])
                if step == "speed"
                else [from_scratch(name, params, parts)]
            )
            print(markdown(list(rows)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
