"""An encoder that is ready to run. On a CPU, its int8 form needs no torch."""

import os
import platform
import shutil
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from safetensors.numpy import load_file, save

from fsl.encoding.cache import cache_folder
from fsl.errors import InputError
from fsl.files import digest, fingerprint, replacing
from fsl.progress import say
from fsl.settings import EncoderSettings

if TYPE_CHECKING:
    from fsl.models.backbone import Backbone

Engine = Callable[[np.ndarray], np.ndarray]
GRAPH, IDENTITY = "int8_graph", "identity"
_starting = threading.Lock()


@cache
def _device_type() -> str:
    """Asks torch, whose import takes seconds, only where there may be an accelerator."""
    if name := os.environ.get("FSL_DEVICE"):
        return name.partition(":")[0]
    if not shutil.which("nvidia-smi") and platform.machine() != "arm64":
        return "cpu"
    from fsl.models.devices import best_device

    return best_device().type


@dataclass(frozen=True)
class Encoder:
    """Maps uint8 pixels, [N, size, size, 3], to float16 tokens, [N, T, C]."""

    settings: EncoderSettings
    arrays: dict[str, np.ndarray]  # The float weights, their hash, and any int8 ONNX graph.
    device: str = field(default_factory=_device_type)

    @classmethod
    def pretrained(cls, settings: EncoderSettings) -> Self:
        """A timm model. It is fetched and compiled on its first use, and kept in the cache."""
        if not settings.frozen:
            raise InputError(f"{settings.name} has no weights until trained. Use `--from MODEL`.")
        name = fingerprint(settings.name, settings.side, settings.grid, settings.precision)
        file = cache_folder() / f"encoder-{name}.safetensors"
        if not file.exists():
            say(f"Preparing {settings.name} at {settings.side} px. This happens once.")
            from fsl.models.backbone import Backbone

            with replacing(file) as draft:
                cls.of(Backbone(settings, pretrained=True)).save(draft)
        return cls.load(settings, file)

    @classmethod
    def of(cls, backbone: "Backbone") -> Self:
        settings = backbone.settings
        weights = backbone.state_dict().items()
        arrays = {name: tensor.cpu().contiguous().numpy().copy() for name, tensor in weights}
        if settings.frozen and settings.precision == "int8":
            from fsl.models.graphs import quantise

            graph = quantise(cls(settings, arrays).graph())
            arrays[GRAPH] = np.frombuffer(graph.SerializeToString(), np.uint8)
        arrays[IDENTITY] = np.frombuffer(digest(save(arrays)).encode(), np.uint8)
        return cls(settings, arrays)

    @classmethod
    def load(cls, settings: EncoderSettings, file: Path) -> Self:
        return cls(settings, load_file(file))

    def save(self, file: Path) -> None:
        file.write_bytes(save(self.arrays))

    def rescaled(self, ratio: float) -> "Encoder":
        """The same pretrained model for a larger or smaller input."""
        if ratio == 1:
            return self
        side = self.backbone().rescaled_side(ratio)
        return self.pretrained(self.settings.model_copy(update={"size": side}))

    def backbone(self) -> "Backbone":
        import torch

        from fsl.models.backbone import Backbone

        backbone = Backbone(self.settings)
        backbone.load_state_dict({k: torch.tensor(self.arrays[k]) for k in backbone.state_dict()})
        return backbone.eval()

    def graph(self) -> Any:
        """The ONNX model that maps one photo's `pixels` to its `tokens`, as a CPU does."""
        import onnx
        import torch

        from fsl.models.graphs import trace

        if GRAPH in self.arrays:
            return onnx.load_from_string(self.arrays[GRAPH].tobytes())
        example = torch.zeros(1, self.settings.side, self.settings.side, 3, dtype=torch.uint8)
        return trace(self.backbone(), example, "pixels", "tokens")

    @property
    def runs_on(self) -> str:
        return "int8" if self.device == "cpu" and GRAPH in self.arrays else self.device

    @property
    def key(self) -> str:
        """Equal only for encoders whose features may be mixed."""
        identity = self.arrays[IDENTITY].tobytes().decode()
        return fingerprint(identity, self.settings.side, self.settings.grid, self.runs_on)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        with _starting:
            engine = self._engine
        return engine(pixels).astype(np.float16)

    def on_cpu(self) -> Self:
        return replace(self, device="cpu")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.settings, self.arrays, self.device)

    @cached_property
    def _engine(self) -> Engine:
        if self.runs_on == "int8":
            return onnx_engine(self.arrays[GRAPH].tobytes())
        return _torch_engine(self.backbone(), self.device)


def onnx_engine(graph: bytes) -> Engine:
    """One photo a run, so that none depends on its batch. Callers bring the threads."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
    return lambda pixels: np.vstack([session.run(None, {"pixels": p[None]})[0] for p in pixels])


def _torch_engine(backbone: "Backbone", device: str) -> Engine:
    import torch

    turn = threading.Lock()
    backbone.to(device)

    def run(pixels: np.ndarray) -> np.ndarray:
        half = torch.autocast("cuda", torch.float16, enabled=device == "cuda")
        with turn, torch.inference_mode(), half:
            return backbone(torch.tensor(pixels, device=device)).cpu().numpy()

    return run
