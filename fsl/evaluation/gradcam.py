"""Where in a photo a model looks: Grad-CAM (Selvaraju et al. 2017), and DBRN's region weights."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from fsl.classifier import Classifier
from fsl.data.photo import Photo
from fsl.errors import InputError
from fsl.heads.modules import as_module
from fsl.heads.trained import MethodHead
from fsl.methods.dbrn import Dbrn


@dataclass(frozen=True)
class Explanation:
    label: str
    probability: float
    maps: dict[str, np.ndarray]  # Each is square, from 0 to 1, over the whole photo.


class Explainer:
    def __init__(self, model: Classifier) -> None:
        self.model = model
        self.backbone = model.encoder.backbone()
        self.head = as_module(model.head)

    def __call__(self, photo: Photo, label: str | None = None) -> Explanation:
        """Explain the score of `label`, by default the predicted one, against the other classes."""
        classes = self.model.classes
        if label is not None and label not in classes:
            raise InputError(f"The model has no class {label!r}. Choose from {', '.join(classes)}.")
        pixels = photo.pixels(self.model.encoder.settings.side)[None]
        chances = self.model.probabilities(self.model.encoder(pixels))[0]
        chosen = classes.index(label) if label else int(chances.argmax())
        with torch.no_grad():
            summary, cells = self.backbone.feature_map(torch.tensor(pixels))
        tokens = self.backbone.tokens(summary, cells.requires_grad_())
        logits = self.head(tokens)[0]
        (gradients,) = torch.autograd.grad(logits[chosen] - logits.mean(), cells)
        maps = {"Grad-CAM": (cells[0] @ gradients[0].mean(0)).relu()}
        if isinstance(self.head, MethodHead) and isinstance(method := self.head.method, Dbrn):
            weights = method.regions(self.head.state, method.embed(tokens)[None])[0][
                0, 0, :, chosen
            ]
            maps["DBRN region weights"] = weights - weights.min()
        squares = {name: _square(values.detach().numpy()) for name, values in maps.items()}
        return Explanation(classes[chosen], float(chances[chosen]), squares)


def _square(values: np.ndarray) -> np.ndarray:
    return values.reshape(math.isqrt(len(values)), -1) / max(values.max(), 1e-12)
