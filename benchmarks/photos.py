"""The real photos that the benchmarks use, and their features."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from fsl.datasets import DATASETS
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.features.encode import Encode
from fsl.features.stream import process_labelled
from fsl.labels.label import LabelledSample
from fsl.labels.labelled import read_labelled
from fsl.settings import EncoderSettings
from fsl.sources.sample import Sample

WORK = Path("build/benchmarks")
BLANK_AIDER_PHOTO = "normal_image3197"  # It is all one colour, and so unreadable.


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    help_text = "a folder with aider/, cdd/, cifar100/, harvey/ and ucm/"
    options.add_argument("--data", type=Path, default=Path("../shared/data"), help=help_text)
    return options


def aider(data: Path) -> list[LabelledSample]:
    return [one for one in read_labelled(data / "aider") if one.path.stem != BLANK_AIDER_PHOTO]


def survey_test(data: Path) -> list[LabelledSample]:
    """All normal AIDER photos and 188 of each disaster. Defaults were chosen on the last 188."""
    examples = aider(data)
    chosen: list[LabelledSample] = []
    for label in sorted({example.label for example in examples}):
        own = [example for example in examples if example.label == label]
        order = np.random.default_rng(0).permutation(len(own))
        chosen += own if label == "normal" else [own[row] for row in order[:188]]
    return chosen


def cdd(data: Path) -> list[LabelledSample]:
    return [example for example in read_labelled(data / "cdd") if example.label != "Earthquake"]


def cifar_pixels(
    data: Path, part: str, count: int, dataset: str = "cifar_fs"
) -> dict[str, np.ndarray]:
    """The first images of each class in a part of CIFAR-FS or FC100, from their sheets."""
    images = {}
    for label in (k for k, own in DATASETS[dataset].class_parts().items() if own == part):
        sheet = np.asarray(Image.open(data / "cifar100" / f"{label}.jpg"))
        cells = sheet.reshape(-1, 32, sheet.shape[1] // 32, 32, 3).swapaxes(1, 2)
        images[label] = cells.reshape(-1, 32, 32, 3)[:count]
    return images


def cifar(data: Path, count: int = 60) -> list[LabelledSample]:
    """CIFAR-FS's twenty test classes, as files."""
    examples = []
    for label, images in cifar_pixels(data, "test", count).items():
        (folder := WORK / "cifar" / label).mkdir(parents=True, exist_ok=True)
        for number, pixels in enumerate(images):
            Image.fromarray(pixels).save(folder / f"{number:03}.png")
            examples.append(LabelledSample(Sample(folder / f"{number:03}.png"), label))
    return examples


def features(
    labelled: list[LabelledSample], encoder: Encoder | EncoderSettings | str | None = None
) -> Features:
    ready = (
        encoder if isinstance(encoder, Encoder) else Encoder.pretrained(EncoderSettings.of(encoder))
    )
    results = process_labelled(labelled, Encode(ready), "Encoding")
    return Features.stack((result.record for _, result in results), ready.blocks)


def few(labels: np.ndarray, shots: int, draw: int, classes: Iterable[str] = ()) -> np.ndarray:
    """Rows of so many photos of each class."""
    rng = np.random.default_rng(draw)
    members = (np.flatnonzero(labels == name) for name in list(classes) or np.unique(labels))
    return np.concatenate([rng.choice(rows, shots, replace=False) for rows in members])
