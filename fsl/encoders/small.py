"""The small encoder, which looks at a photo first, for a tenth of the default one's work."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.encoders.encoder import Engine, onnx_engine
from fsl.encoders.prepared import prepared

SIDE = 224
FILE_NAME = "encoder-small-1.safetensors"  # Raise the number when the network changes.
WIDTHS = (384, 960, 1280)  # Of its texture, content and embedding.


@dataclass(frozen=True)
class SmallEncoder:
    """Maps uint8 pixels, [N, SIDE, SIDE, 3], to float16 sketches. It always runs on the CPU."""

    arrays: Arrays
    checksum: str

    @classmethod
    def pretrained(cls) -> Self:
        return cls(*prepared(FILE_NAME, "the small encoder, MobileNetV4", _prepare))

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return np.hstack(self._engine(pixels)).astype(np.float16)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.arrays, self.checksum)

    @cached_property
    def _engine(self) -> Engine:
        return onnx_engine(self.arrays["graph"].tobytes())


def _prepare() -> Arrays:
    import torch

    from fsl.networks.graphs import trace
    from fsl.networks.stages import Stages

    example = torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8)
    graph = trace(Stages(SIDE), example, "pixels", *Stages.OUTPUTS)
    return {"graph": np.frombuffer(graph.SerializeToString(), np.uint8)}
