"""The interface that every head has."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph

if TYPE_CHECKING:
    from torch import Tensor


class Head(ABC):
    """It is fitted on labelled features and perhaps a survey, then scores each sample alone."""

    title: str
    needs_tokens: ClassVar[bool] = False  # It scores a sample's tokens, and not its vector.
    needs_positions: ClassVar[bool] = False  # A model must keep those of its labelled samples.
    learns_from_survey: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
    ) -> Self:
        """The labels run from 0 with none missing. A class may have only one sample.

        Without `calibrate`, only the order of a sample's logits matters.
        """

    @property
    def used_survey(self) -> bool:
        return False

    @abstractmethod
    def logits(self, features: Features) -> np.ndarray:
        """[N, classes]."""

    @abstractmethod
    def torch_logits(self, inputs: Tensor) -> Tensor:
        """The same from vectors or from tokens, in operations that Grad-CAM and ONNX can follow."""

    @abstractmethod
    def pack(self) -> tuple[dict[str, Any], Arrays]:
        """Its JSON settings and its arrays. Their keys are a stored format, and must stay."""

    @classmethod
    @abstractmethod
    def unpack(cls, config: dict[str, Any], arrays: Arrays) -> Self: ...
