"""An encoder that is ready to run. On a CPU, a pretrained one needs no torch."""

import os
import platform
import shutil
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsl.core.errors import InputError
from fsl.core.files import fingerprint
from fsl.core.tensor_file import Arrays, checksum, read_tensors, write_tensors
from fsl.encoders import build_backbone
from fsl.encoders.blocks import Blocks, pack_blocks, unpack_blocks
from fsl.encoders.features import Features
from fsl.encoders.prepared import prepared
from fsl.settings import EncoderSettings

if TYPE_CHECKING:
    from fsl.encoders.backbone import Backbone

Engine = Callable[[np.ndarray], list[np.ndarray]]
ENCODER_VERSION = 3  # Raise this when the same weights give other features, to void the cache.
GRAPH = "int8_graph"  # Stored models have it under this name, whatever its precision.
PATCH_SIZE, BLOCKS = "patch_size", "blocks"
SLOW = 10_000_000 * 196**2  # Weights times pixels. The default encoder has nearly thrice this.
_starting = threading.Lock()


@cache
def _device_type() -> str:
    """Asks torch, whose import takes seconds, only where there may be an accelerator."""
    if name := os.environ.get("FSL_DEVICE"):
        return name.partition(":")[0]
    if not shutil.which("nvidia-smi") and platform.machine() != "arm64":
        return "cpu"
    if not find_spec("torch"):  # A kit has none.
        return "cpu"
    from fsl.networks.devices import best_device

    return best_device().type


@dataclass(frozen=True)
class Encoder:
    """Maps uint8 pixels, [N, size, size, channels], to features."""

    settings: EncoderSettings
    arrays: Arrays  # These are the float weights, and any ONNX graph.
    checksum: str  # Of the arrays.
    device: str = field(default_factory=_device_type)

    @classmethod
    def pretrained(cls, settings: EncoderSettings) -> Self:
        """It is fetched and compiled on its first use, and kept in the cache."""
        if not settings.frozen:
            raise InputError(f"{settings.name} has no weights until trained. Use `--from MODEL`.")

        def prepare() -> Arrays:
            return cls.of(build_backbone(settings, pretrained=True)).arrays

        title = f"{settings.name} at {settings.side} px"
        return cls(settings, *prepared(file_name(settings), title, prepare))

    @classmethod
    def of(cls, backbone: Backbone) -> Self:
        settings = backbone.settings
        weights = backbone.state_dict().items()
        arrays = {name: tensor.cpu().contiguous().numpy().copy() for name, tensor in weights}
        if settings.frozen and (graph := _compile(backbone)):
            # Beside the graph, the weights serve only Grad-CAM and GPUs, so half precision will do.
            arrays = {name: _halved(array) for name, array in arrays.items()}
            arrays[GRAPH] = np.frombuffer(graph.SerializeToString(), np.uint8)
        arrays |= {PATCH_SIZE: np.array(backbone.patch_size), BLOCKS: pack_blocks(backbone.blocks)}
        return cls(settings, arrays, checksum(arrays))

    @classmethod
    def load(cls, settings: EncoderSettings, file: Path) -> Self:
        return cls(settings, *read_tensors(file))

    def save(self, file: Path) -> None:
        write_tensors(file, self.arrays)

    def rescaled(self, ratio: float) -> Encoder:
        """The same pretrained model for the nearest input size of whole patches."""
        if ratio == 1:
            return self
        patch = int(self.arrays[PATCH_SIZE])
        side = round(self.settings.side * ratio / patch) * patch
        return self.pretrained(self.settings.model_copy(update={"size": side}))

    def backbone(self) -> Backbone:
        import torch

        backbone = build_backbone(self.settings)
        backbone.load_state_dict({k: torch.tensor(self.arrays[k]) for k in backbone.state_dict()})
        return backbone.eval()

    def graph(self) -> Any:
        """The ONNX model that maps one photo's `pixels` to `tokens` and `vectors`, as a CPU does.

        One from a model of format 1 gives tokens alone.
        """
        import onnx

        if GRAPH in self.arrays:
            return onnx.load_from_string(self.arrays[GRAPH].tobytes())
        return _trace(self.backbone())

    def compiled(self) -> Self:
        """With an ONNX graph, so that on a CPU it needs no torch."""
        if GRAPH in self.arrays:
            return self
        arrays = self.arrays | {GRAPH: np.frombuffer(self.graph().SerializeToString(), np.uint8)}
        return replace(self, arrays=arrays, checksum=checksum(arrays))

    @property
    def blocks(self) -> Blocks:
        return unpack_blocks(self.arrays[BLOCKS])

    @property
    def is_slow(self) -> bool:
        """Whether it takes several times the small encoder's work, going by its size."""
        weights = sum(array.size for name, array in self.arrays.items() if name != GRAPH)
        return weights * self.settings.side**2 > SLOW

    @property
    def runs_on(self) -> str:
        return "onnx" if self.device == "cpu" and GRAPH in self.arrays else self.device

    @property
    def key(self) -> str:
        """Equal only for encoders whose features may be mixed."""
        return fingerprint(self.checksum, _shape(self.settings), self.runs_on)

    def __call__(self, pixels: np.ndarray) -> Features:
        with _starting:
            engine = self._engine
        tokens, *vectors = engine(pixels)
        tokens = tokens.astype(np.float16)
        return Features(vectors[0], self.blocks, tokens) if vectors else Features.pooled(tokens)

    def on_cpu(self) -> Self:
        return replace(self, device="cpu")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.arrays, self.checksum, self.device)

    @cached_property
    def _engine(self) -> Engine:
        if self.runs_on == "onnx":
            return onnx_engine(self.arrays[GRAPH].tobytes())
        return _torch_engine(self.backbone(), self.device)


def file_name(settings: EncoderSettings) -> str:
    return f"encoder-{fingerprint(_shape(settings), settings.precision)}.safetensors"


def _shape(settings: EncoderSettings) -> tuple[object, ...]:
    """All that decides the features, besides the weights and their precision."""
    plain = ENCODER_VERSION, settings.name, settings.side, settings.grid, settings.middle_layer
    return *plain, *settings.layers, *["mirrored"] * (settings.mirrored and not settings.frozen)


def _compile(backbone: Backbone) -> Any:
    """Its ONNX graph. In float32, a network that ONNX cannot express has none, and needs torch."""
    from fsl.networks.graphs import quantise

    if backbone.settings.precision == "int8":
        return quantise(_trace(backbone, int8=True))
    with suppress(InputError):
        return _trace(backbone)


def _trace(backbone: Backbone, *, int8: bool = False) -> Any:
    import torch

    from fsl.encoders.backbone import BothOutputs
    from fsl.networks.graphs import trace
    from fsl.networks.rewrites import rewritten

    side = backbone.settings.side
    example = torch.zeros(1, side, side, backbone.settings.channels, dtype=torch.uint8)
    network = rewritten(BothOutputs(backbone), backbone.outlier_layers, int8=int8)
    try:
        return trace(network, example, "pixels", "tokens", "vectors")
    except Exception as error:  # The exporter raises many kinds of error on a layer that it lacks.
        raise InputError(
            f"{backbone.settings.name} cannot be made into ONNX, which int8 and `fsl export` need. "
            "Fit it with --float32, or choose another encoder."
        ) from error


def _halved(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float16) if array.ndim > 1 and array.dtype == np.float32 else array


def onnx_engine(graph: bytes, takes: str = "pixels") -> Engine:
    """One photo a run, so that none depends on its batch. Callers bring the threads."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        outputs = (session.run(None, {takes: one[None]}) for one in pixels)
        return [np.vstack(output) for output in zip(*outputs, strict=True)]

    return run


def _torch_engine(backbone: Backbone, device: str) -> Engine:
    import torch

    from fsl.encoders.backbone import BothOutputs
    from fsl.networks.devices import moved

    turn, network = threading.Lock(), moved(BothOutputs(backbone), torch.device(device))

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        half = torch.autocast("cuda", torch.float16, enabled=device == "cuda")
        with turn, torch.inference_mode(), half:
            return [output.cpu().numpy() for output in network(torch.tensor(pixels, device=device))]

    return run
