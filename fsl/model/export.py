"""A model as one ONNX file: uint8 `pixels` in, `probabilities` out."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import TensorProto, compose, helper

from fsl.core.errors import InputError
from fsl.core.files import replacing
from fsl.core.vectors import sample_rows
from fsl.datasets import scenes
from fsl.features.job import Shrink
from fsl.features.stream import process
from fsl.methods.base import pool_tokens
from fsl.model.classifier import Classifier
from fsl.networks.graphs import Function, trace
from fsl.sources.listing import Photos, list_files
from fsl.sources.photo import Photo
from fsl.sources.reading import scan
from fsl.sources.source import Picture

CHECKED_PHOTOS = 16  # A faulty graph is wrong on nearly any photo, so a few are enough.
TOLERANCE = 0.02  # The model rounds its tokens to float16, and the export does not.
LAYOUT = "NHWC, RGB, uint8"


@dataclass(frozen=True)
class Exported:
    file: Path
    difference: float  # This is the largest gap in any probability on the photos checked.

    def __str__(self) -> str:
        return (
            f"Wrote {self.file}, {self.file.stat().st_size / 1e6:.1f} MB. Its probabilities are "
            f"within {self.difference:.1e} of the source's."
        )


def export_model(model: Classifier, file: Path, photos: Photos | None = None) -> Exported:
    """Checked on `photos`, or else on synthetic scenes."""
    model.check_takes_photos("exported")
    side = model.encoder.settings.side
    if photos:
        paths = list_files(photos)
        pictures = scan(
            [paths[row] for row in sample_rows(len(paths), CHECKED_PHOTOS)], model.sampling()
        )
        pixels = read_pixels(islice(pictures, CHECKED_PHOTOS), side)
    else:
        pixels = np.stack(
            [Photo(scenes.scene(label, 0).image).pixels(side) for label in scenes.EVENTS]
        )
    features, encoder_graph = model.encoder.on_cpu()(pixels), model.encoder.graph()
    # An encoder of format 1 gives only tokens, which a head that takes vectors must pool.
    from_tokens = model.head.needs_tokens or len(encoder_graph.graph.output) == 1
    name, inputs = ("tokens", features.tokens) if from_tokens else ("vectors", features.vectors)
    pool = pool_tokens if from_tokens and not model.head.needs_tokens else lambda given: given
    head = Function(lambda given: model.head.torch_logits(pool(given)).softmax(1))
    head_graph = trace(head, torch.tensor(inputs)[:1].float(), name, "probabilities")
    for unused in [output for output in encoder_graph.graph.output if output.name != name]:
        encoder_graph.graph.output.remove(unused)
    head_graph.ir_version = encoder_graph.ir_version
    one_photo = compose.merge_models(
        encoder_graph,
        head_graph,
        [(name, name)],
        prefix1="encoder/",
        prefix2="head/",
    )
    graph = _for_each_photo(one_photo, side, len(model.classes))
    return write_checked(graph, file, model.classes, pixels, model.probabilities(features))


def check_replaceable(file: Path) -> None:
    if file.suffix.lower() != ".onnx" or file.is_dir():
        raise InputError(f"{file}: name a file that ends in .onnx.")
    # An export ends with its metadata.
    if file.exists() and (data := file.read_bytes()) and LAYOUT.encode() not in data[-1000:]:
        raise InputError(f"{file} is not one of our exports, and would be lost. Name another file.")


def read_pixels(pictures: Iterable[Picture], side: int) -> np.ndarray:
    results = list(process(pictures, Shrink(side)))
    if not (pixels := [result.record["picture"] for result in results if not result.error]):
        raise InputError(f"None of the photos can be read, such as {results[0].sample.describe()}.")
    return np.stack(pixels)


def write_checked(
    graph: onnx.ModelProto, file: Path, classes: list[str], pixels: np.ndarray, expected: np.ndarray
) -> Exported:
    """Write the file only if it gives the expected probabilities."""
    preprocessing = {
        "size": pixels.shape[1],
        "layout": LAYOUT,
        "steps": "turn upright by EXIF; resize the whole photo to size x size, bicubic",
    }
    metadata = {"classes": classes, "preprocessing": preprocessing}
    helper.set_model_props(graph, {key: json.dumps(value) for key, value in metadata.items()})
    content = graph.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    difference = float(np.abs(session.run(None, {"pixels": pixels})[0] - expected).max())
    if not difference <= TOLERANCE:
        raise InputError(
            f"The export differs from the model by {difference:.3f} in a probability, past the "
            f"limit of {TOLERANCE}. {file} was not written; use the model folder, or --edge."
        )
    with replacing(file) as draft:
        draft.write_bytes(content)
    return Exported(file, difference)


def _for_each_photo(one_photo: onnx.ModelProto, side: int, classes: int) -> onnx.ModelProto:
    """Scan a batch photo by photo, because int8 would make a shared run depend on all of them."""
    axes = [
        helper.make_tensor(name, TensorProto.INT64, [1], [1]) for name in ("in_axis", "out_axis")
    ]
    nodes = [
        helper.make_node("Unsqueeze", ["pixels", "in_axis"], ["batches"]),
        helper.make_node("Scan", ["batches"], ["rows"], body=one_photo.graph, num_scan_inputs=1),
        helper.make_node("Squeeze", ["rows", "out_axis"], ["probabilities"]),
    ]
    takes = helper.make_tensor_value_info("pixels", TensorProto.UINT8, ["N", side, side, 3])
    gives = helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["N", classes])
    graph = helper.make_graph(nodes, "disaster-fsl", [takes], [gives], axes)
    return helper.make_model(
        graph, opset_imports=one_photo.opset_import, ir_version=one_photo.ir_version
    )
