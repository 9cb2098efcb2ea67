"""The benchmarks that are published as pickles, read without running any code in them."""

import io
import pickle
import pickletools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from fsl.errors import InputError

PNG = b"\x89PNG\r\n\x1a\n"
HARMLESS = {("numpy", "ndarray"), ("numpy", "dtype"), ("_codecs", "encode")}
HARMLESS |= {("numpy._core.multiarray", "_reconstruct"), ("numpy._core.multiarray", "scalar")}
HARMLESS |= {("numpy._core.numeric", "_frombuffer"), ("collections", "OrderedDict")}


class Item(NamedTuple):
    label: str
    name: str
    content: bytes | np.ndarray | Path
    part: str = ""

    def file_bytes(self) -> bytes:
        if isinstance(self.content, np.ndarray):
            buffer = io.BytesIO()
            Image.fromarray(self.content).save(buffer, "PNG", compress_level=1)
            return buffer.getvalue()
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")
        if (module, name) not in HARMLESS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is not plain data")
        return super().find_class(module, name)


def load_plain(file: Path) -> Any:
    """Containers, numbers, text and NumPy arrays; nothing else."""
    try:
        with file.open("rb") as stream:
            return _PlainUnpickler(stream, encoding="latin1").load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise InputError(f"{file} was refused: {error}. Get it again.") from error


def cifar100(folder: Path) -> Iterator[Item]:
    for meta in folder.glob("**/meta"):
        names = load_plain(meta)["fine_label_names"]
        for half in ("train", "test"):
            batch = load_plain(meta.with_name(half))
            pictures = batch["data"].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
            for number, label in enumerate(batch["fine_labels"]):
                yield Item(names[label], f"{half}{number}.png", pictures[number])


def mini_imagenet(folder: Path) -> Iterator[Item]:
    for file in sorted(folder.glob("**/mini-imagenet-cache-*.pkl")):
        cache = load_plain(file)
        for label, rows in cache["class_dict"].items():
            yield from (Item(label, f"{row}.png", cache["image_data"][row]) for row in rows)


def tiered_imagenet(folder: Path) -> Iterator[Item]:
    for part in ("train", "val", "test"):
        for file in folder.glob(f"**/*{part}_images_png.pkl"):
            labels = load_plain(file.with_name(file.name.replace("images_png", "labels")))
            try:
                pictures = zip(labels["label_specific"], _png_files_in(file), strict=True)
                for number, (label, picture) in enumerate(pictures):
                    yield Item(f"{part}_{label:03}", f"{number}.png", picture, part)
            except ValueError as error:
                raise InputError(f"{file} does not match its labels. Get it again.") from error


def _png_files_in(file: Path) -> Iterator[bytes]:
    """Walk the pickle's instructions without obeying them: its gigabytes are never all loaded."""
    with file.open("rb") as stream:
        for _, argument, _ in pickletools.genops(stream):
            if isinstance(argument, str) and argument.startswith(PNG.decode("latin1")):
                yield argument.encode("latin1")
            elif isinstance(argument, bytes | bytearray) and argument.startswith(PNG):
                yield bytes(argument)
