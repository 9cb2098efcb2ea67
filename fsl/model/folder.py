"""The model format: a folder of JSON and safetensors. `docs/formats.md` describes it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from fsl.core.errors import InputError
from fsl.core.files import read_json, replacing, write_json
from fsl.core.tensor_file import Arrays, prefixed, read_tensors, under, write_tensors
from fsl.encoders.encoder import Encoder
from fsl.encoders.features import Features
from fsl.heads import compiled
from fsl.heads.choice import head_class, head_name
from fsl.heads.novelty import Novelty, NoveltyScore
from fsl.model import format1
from fsl.model.cascade import Cascade
from fsl.model.contents import Contents
from fsl.model.examples import Examples
from fsl.settings import EncoderSettings, LayeredSettings
from fsl.sources.cut import Cut

FORMAT = 2
CONFIG, ENCODER, HEAD = "model.json", "encoder.safetensors", "head.safetensors"
CASCADE = "cascade.safetensors"
NOVELTY: dict[str, Callable[[Arrays], NoveltyScore]] = {
    Novelty.kind: Novelty.unpack,
    format1.PrototypeNovelty.kind: format1.PrototypeNovelty,
}


def check_replaceable(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and a model is a folder. Choose another name.")
    names = {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    if others := sorted(names - {CONFIG, ENCODER, HEAD, CASCADE, ".DS_Store"}):
        raise InputError(
            f"{folder} holds {others[0]}, which saving would remove. Name a new folder."
        )


def write_model(model: Contents, folder: Path) -> None:
    check_replaceable(folder)
    head_config, head_arrays = model.head.pack()
    examples = {
        "vectors": model.examples.features.vectors,
        "labels": model.examples.numbered()[1],
        "ids": _as_array(model.examples.ids.tolist()),
        "hashes": model.examples.hashes,
        "trained_on": _as_array(sorted(model.trained_on)),
    }
    if model.head.needs_tokens and (tokens := model.examples.features.tokens) is not None:
        examples["tokens"] = tokens
    if model.head.needs_positions:
        examples["positions"] = model.examples.features.places
    arrays = prefixed("head", head_arrays) | prefixed("novelty", model.novelty.pack())
    arrays |= prefixed("examples", examples)
    config = {
        "format": FORMAT,
        "classes": model.classes,
        "encoder": model.encoder.settings.model_dump(mode="json"),
        "head": {"name": head_name(model.head), "title": model.head.title, **head_config},
        "novelty": model.novelty.kind,
        "flaws": model.flaws,
        "cut": model.cut.pack(),
        "class_order": model.class_order,
        "cascade": bool(model.cascade),
    }
    with replacing(folder) as draft:
        write_json(draft / CONFIG, config)
        model.encoder.save(draft / ENCODER)
        write_tensors(draft / HEAD, arrays)
        if model.cascade:
            write_tensors(draft / CASCADE, model.cascade.pack())


def read_model(folder: Path) -> Contents:
    if not (folder / CONFIG).is_file():
        raise InputError(
            f"{folder} is no model folder: it has no {CONFIG}. Make one with `fsl fit`."
        )
    try:
        config = read_json(folder / CONFIG)
        if config["format"] == 1:
            return _assemble(*format1.upgrade(config, folder / ENCODER, folder / HEAD))
        if config["format"] != FORMAT:
            raise InputError(
                f"{folder} has model format {config['format']}, and this release reads up to "
                f"{FORMAT}. Upgrade disaster-fsl."
            )
        settings = LayeredSettings if "sees" in config["encoder"] else EncoderSettings
        encoder = Encoder.load(settings(**config["encoder"]), folder / ENCODER)
        model = _assemble(config, encoder, read_tensors(folder / HEAD)[0])
        if config.get("cascade"):
            return replace(model, cascade=Cascade.unpack(read_tensors(folder / CASCADE)[0]))
        return model
    except InputError:
        raise
    except (FileNotFoundError, LookupError, SafetensorError, TypeError, ValueError) as error:
        raise InputError(f"{folder} is damaged or incomplete ({error}). Copy it again.") from error


def _assemble(config: dict[str, Any], encoder: Encoder, arrays: Arrays) -> Contents:
    examples = under("examples", arrays)
    if len(config["classes"]) != examples["labels"].max() + 1:
        raise ValueError(f"{CONFIG} lists another number of classes than the head has")
    labels = np.array(config["classes"])[examples["labels"]]
    ids, cut = np.array(_as_words(examples["ids"])), Cut.unpack(config.get("cut"))
    features = Features(
        examples["vectors"], encoder.blocks, *map(examples.get, ("tokens", "positions"))
    )
    features = Features.plain(features.vectors) if cut.of_points else features
    name = config["head"]["name"]
    head = compiled.CompiledHead if name == compiled.NAME else head_class(name)
    return Contents(
        encoder,
        config["classes"],
        head.unpack(config["head"], under("head", arrays)),
        NOVELTY[config["novelty"]](under("novelty", arrays)),
        Examples(features, labels, ids, examples["hashes"], cut=cut),
        frozenset(_as_words(examples["trained_on"])),
        tuple(config["flaws"]),
        tuple(config.get("class_order", ())),
    )


def _as_array(words: list[str]) -> np.ndarray:
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def _as_words(array: np.ndarray) -> list[str]:
    return array.tobytes().decode().split()
