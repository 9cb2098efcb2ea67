"""The model format: a folder of JSON and safetensors. `docs/formats.md` describes it."""

from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from fsl.classifier import Classifier
from fsl.encoding.encoder import Encoder
from fsl.errors import InputError
from fsl.examples import Examples
from fsl.files import read_json, replacing, write_json
from fsl.heads.linear import LinearHead
from fsl.heads.novelty import Novelty
from fsl.heads.space import Space
from fsl.settings import EncoderSettings

FORMAT = 1
CONFIG, ENCODER, HEAD = "model.json", "encoder.safetensors", "head.safetensors"

Arrays = dict[str, np.ndarray]


def check_replaceable(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a model is a folder. Choose another name.")
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if others := sorted(names - {CONFIG, ENCODER, HEAD, ".DS_Store"}):
        raise InputError(
            f"{folder} holds {others[0]}, which saving would remove. Name a new folder."
        )


def write_model(model: Classifier, folder: Path) -> None:
    check_replaceable(folder)
    head: dict[str, Any]
    if isinstance(model.head, LinearHead):
        head, head_arrays = {"kind": "linear"}, _flatten(model.head)
    else:
        head, head_arrays = model.head.pack()
        head["kind"] = "method"
    examples = {
        "vectors": model.examples.vectors,
        "labels": model.examples.numbered()[1],
        "digests": _packed(model.examples.digests.tolist()),
        "trained_on": _packed(sorted(model.trained_on)),
    }
    groups = {"head": head_arrays, "novelty": _flatten(model.novelty), "examples": examples}
    arrays = {
        f"{group}.{name}": array.copy(order="C")
        for group, members in groups.items()
        for name, array in members.items()
    }
    encoder = model.encoder.settings.model_dump(mode="json")
    config = {"format": FORMAT, "classes": model.classes, "encoder": encoder, "head": head}
    with replacing(folder) as draft:
        write_json(draft / CONFIG, config)
        model.encoder.save(draft / ENCODER)
        (draft / HEAD).write_bytes(save(arrays))


def read_model(folder: Path) -> Classifier:
    if not (folder / CONFIG).is_file():
        raise InputError(
            f"{folder} is no model folder: it has no {CONFIG}. Make one with `fsl fit`."
        )
    try:
        config = read_json(folder / CONFIG)
        if config["format"] != FORMAT:
            raise InputError(
                f"{folder} has model format {config['format']}, and this release reads "
                f"{FORMAT}. Upgrade disaster-fsl."
            )
        return _assemble(folder, config, load_file(folder / HEAD))
    except InputError:
        raise
    except (FileNotFoundError, KeyError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is damaged or incomplete ({error}). Copy it again.") from error


def _assemble(folder: Path, config: dict[str, Any], arrays: Arrays) -> Classifier:
    head: Any
    if config["head"]["kind"] == "linear":
        head = LinearHead(Space(**_under("head.space", arrays)), arrays["head.coefficients"])
    else:
        from fsl.heads.trained import MethodHead

        head = MethodHead.unpack(config["head"], _under("head", arrays))
    novelty = {name: array for name, array in _under("novelty", arrays).items() if "." not in name}
    examples = _under("examples", arrays)
    labels = np.array(config["classes"])[examples["labels"]]
    return Classifier(
        Encoder.load(EncoderSettings(**config["encoder"]), folder / ENCODER),
        config["classes"],
        head,
        Novelty(Space(**_under("novelty.space", arrays)), **novelty),
        Examples(examples["vectors"], labels, np.array(_unpacked(examples["digests"]))),
        frozenset(_unpacked(examples["trained_on"])),
    )


def _flatten(value: Any) -> Arrays:
    arrays: Arrays = {}
    for field in fields(value):
        if is_dataclass(member := getattr(value, field.name)):
            arrays |= {f"{field.name}.{name}": array for name, array in _flatten(member).items()}
        elif member is not None:
            arrays[field.name] = member
    return arrays


def _under(prefix: str, arrays: Arrays) -> Arrays:
    start = f"{prefix}."
    return {k.removeprefix(start): v for k, v in arrays.items() if k.startswith(start)}


def _packed(digests: list[str]) -> np.ndarray:
    return np.frombuffer(bytes.fromhex("".join(digests)), np.uint8).reshape(-1, 32)


def _unpacked(rows: np.ndarray) -> list[str]:
    return [row.tobytes().hex() for row in rows]
