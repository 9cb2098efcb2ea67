"""Where in a photo a model looks: Grad-CAM (Selvaraju et al. 2017), and DBRN's region weights."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from fsl.core.errors import InputError
from fsl.heads.method import MethodHead
from fsl.methods.inductive.dbrn import Dbrn
from fsl.model.classifier import Classifier
from fsl.sources.photo import Photo


@dataclass(frozen=True)
class Explanation:
    label: str
    probability: float
    maps: dict[str, np.ndarray]  # Each is square, from 0 to 1, over the whole photo.


class Explainer:
    def __init__(self, model: Classifier) -> None:
        model.check_takes_photos("explained")
        self.model = model
        self.backbone = model.encoder.backbone()
        self.head = model.head

    def __call__(self, photo: Photo, label: str | None = None) -> Explanation:
        """Explain the score of `label`, by default the predicted one, against the other classes."""
        classes = self.model.classes
        if label is not None and label not in classes:
            raise InputError(f"The model has no class {label!r}. Choose from {', '.join(classes)}.")
        pixels = photo.pixels(self.model.encoder.settings.side)[None]
        probabilities = self.model.probabilities(self.model.encoder(pixels))[0]
        chosen = classes.index(label) if label else int(probabilities.argmax())
        with torch.no_grad():
            features = self.backbone.feature_map(torch.tensor(pixels))
        layers = [layer.requires_grad_() for layer in features[1:] if layer is not None]
        tokens, vectors = self.backbone.tokens(features), self.backbone.vectors(features)
        logits = self.head.torch_logits(tokens if self.head.needs_tokens else vectors)[0]
        if not logits.requires_grad:  # SigLIP's own vector does not come from its feature map.
            return Explanation(classes[chosen], float(probabilities[chosen]), {})
        gradients = torch.autograd.grad(
            logits[chosen] - logits.mean(), layers, materialize_grads=True
        )
        heat = [layer[0] @ slope[0].mean(0) for layer, slope in zip(layers, gradients, strict=True)]
        maps = {"Grad-CAM": torch.stack(heat).sum(0).relu()}
        if isinstance(self.head, MethodHead) and isinstance(method := self.head.method, Dbrn):
            by_class, _ = method.regions(self.head.state, method.embed(tokens)[None])
            weights = by_class[0, 0, :, chosen]
            maps["DBRN region weights"] = weights - weights.min()
        squares = {name: _square(values.detach().numpy()) for name, values in maps.items()}
        return Explanation(classes[chosen], float(probabilities[chosen]), squares)


def _square(values: np.ndarray) -> np.ndarray:
    return values.reshape(math.isqrt(len(values)), -1) / max(values.max(), 1e-12)
