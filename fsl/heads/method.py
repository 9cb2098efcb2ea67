"""Any inductive few-shot method as a head."""

import math
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from fsl.core.errors import InputError
from fsl.core.tensor_file import Arrays
from fsl.encoders.features import Features
from fsl.features.graph import SurveyGraph
from fsl.heads.calibration import fit_inverse_temperature, stratified_folds
from fsl.heads.head import Head
from fsl.methods import INDUCTIVE
from fsl.methods.base import FeatureSpace, Method, State
from fsl.settings import MethodSettings

# Methods' logits have any scale, so the prior is wide, and centred on a deviation of 2.
LOGIT_DEVIATION, PRIOR_WIDTH = 2.0, 0.7


class MethodHead(Head):
    """A method, with the state that it fitted to the labelled photos."""

    method_name: ClassVar[str]
    needs_tokens = True

    def __init__(self, method: Method, state: State, inverse_temperature: float = 1.0) -> None:
        self.method, self.inverse_temperature = method.cpu().eval(), inverse_temperature
        self.method.requires_grad_(False)
        self.state = {name: tensor.detach().cpu() for name, tensor in state.items()}

    @staticmethod
    @cache
    def for_method(name: str) -> type[MethodHead]:
        members = {"method_name": name, "title": INDUCTIVE[name].title}
        return type(f"{INDUCTIVE[name].__name__}Head", (MethodHead,), members)

    @classmethod
    def fit(
        cls,
        labelled: Features,
        labels: np.ndarray,
        survey: SurveyGraph | None = None,
        *,
        calibrate: bool = True,
        settings: MethodSettings | None = None,
    ) -> Self:
        """The papers' methods have no use for a survey."""
        from fsl.training.on_labels import train_on_labels

        if labelled.tokens is None:
            raise InputError(
                f"{cls.title} needs tokens, which the model to start from did not keep. "
                "Use the linear head, or drop that model's examples with --replace."
            )
        grid = math.isqrt(labelled.tokens.shape[1] - 1)
        settings = settings or MethodSettings(name=cls.method_name)
        method = train_on_labels(settings, labelled.tokens, labels, grid).cpu()
        head = cls(method, {}).refitted(labelled, labels)
        if calibrate:
            fit, folds = (
                partial(cls.fit, calibrate=False, settings=settings),
                stratified_folds(labels),
            )
            scores = [fit(labelled[~held], labels[~held]).logits(labelled[held]) for held in folds]
            if folds:
                head.calibrate(np.vstack(scores), np.concatenate([labels[held] for held in folds]))
            else:
                head.inverse_temperature = _prior(head.logits(labelled))
        return head

    @torch.no_grad()
    def refitted(self, labelled: Features, labels: np.ndarray) -> Self:
        """With the same weights. Prototypes that span several input sizes cannot be made again."""
        if self.method.settings.support_scales != (1.0,):
            return self
        batches = torch.tensor(labelled.tokens).split(1024)
        support = torch.cat([self.method.embed(batch.float()) for batch in batches])
        state = self.method.fit(support[None], torch.tensor(labels))
        return type(self)(self.method, state, self.inverse_temperature)

    def calibrate(self, logits: np.ndarray, labels: np.ndarray) -> None:
        """On the method's own logits for photos that it was not fitted to."""
        logits = logits.astype(np.float64)
        self.inverse_temperature = fit_inverse_temperature(
            logits, labels, _prior(logits), PRIOR_WIDTH
        )

    @torch.no_grad()
    def logits(self, features: Features) -> np.ndarray:
        """One photo at a time, since not even rounding may depend on the batch."""
        photos = torch.tensor(features.tokens).float().split(1)
        return torch.cat([self.torch_logits(one) for one in photos]).numpy()

    def torch_logits(self, inputs: Tensor) -> Tensor:
        scores = self.method.score(self.state, self.method.embed(inputs)[None])[0]
        return self.inverse_temperature * scores

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        space = self.method.space
        config = {
            "method": self.method.settings.model_dump(mode="json"),
            "space": {
                "channels": space.channels,
                "grid": space.grid,
                "frozen": space.frozen,
                "attention": space.attention,
                "picture_side": space.picture_side,
            },
            "inverse_temperature": self.inverse_temperature,
        }
        groups = {"method": self.method.state_dict(), "state": self.state}
        return config, {
            f"{group}.{name}": tensor.contiguous().numpy()
            for group, tensors in groups.items()
            for name, tensor in tensors.items()
        }

    @classmethod
    def unpack(cls, config: dict[str, Any], arrays: Arrays) -> Self:
        settings, space = MethodSettings(**config["method"]), FeatureSpace(**config["space"])
        # Earlier models hold a decoder of single vectors, on which no prediction depends.
        if former := [key for key in arrays if key.startswith("method.decoder.")]:
            settings = settings.without_decoder()
        method = INDUCTIVE[cls.method_name](settings, space)
        groups: dict[str, State] = {"method": {}, "state": {}}
        for key in arrays.keys() - former:
            group, _, name = key.partition(".")
            groups[group][name] = torch.tensor(arrays[key])
        method.load_state_dict(groups["method"])
        return cls(method, groups["state"], config["inverse_temperature"])


def _prior(logits: np.ndarray) -> float:
    return LOGIT_DEVIATION / max(float(logits.std(1).mean()), 1e-6)
