"""A method's head as an ONNX graph, for a machine that has no torch."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fsl.core.errors import InputError
from fsl.core.tensor_file import Arrays
from fsl.encoders.encoder import Engine, onnx_engine
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph
from fsl.heads.head import Head

if TYPE_CHECKING:
    from torch import Tensor

NAME = "compiled"
ONLY_PREDICTS = (
    "This model was compiled for a kit, and only predicts. Use the one it was made from."
)


@dataclass(frozen=True)
class CompiledHead(Head):
    title: str
    graph: np.ndarray
    needs_tokens = True

    @classmethod
    def of(cls, head: Head, tokens: np.ndarray) -> Self:
        """`tokens` are any one sample's, [1, T, C]."""
        import torch

        from fsl.networks.graphs import Function, trace

        graph = trace(Function(head.torch_logits), torch.tensor(tokens).float(), "tokens", "logits")
        return cls(head.title, np.frombuffer(graph.SerializeToString(), np.uint8))

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        raise InputError(ONLY_PREDICTS)

    def logits(self, features: Features) -> np.ndarray:
        return self._engine(np.asarray(features.tokens, np.float32))[0]

    def torch_logits(self, inputs: Tensor) -> Tensor:
        raise InputError(ONLY_PREDICTS)

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"graph": self.graph}

    @classmethod
    def unpack(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        return cls(config["title"], arrays["graph"])

    @cached_property
    def _engine(self) -> Engine:
        return onnx_engine(self.graph.tobytes(), "tokens")
