"""The head of a pipeline model: a few-shot method, fitted to its labelled photos."""

from dataclasses import asdict
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from fsl.errors import InputError
from fsl.methods import METHODS, build_method
from fsl.methods.base import FeatureSpace, Method, State
from fsl.settings import MethodSettings


class MethodHead(nn.Module):
    def __init__(self, method: Method, state: State, sharpness: float = 1.0) -> None:
        super().__init__()
        if (entry := METHODS[method.settings.name]).transductive:
            raise InputError(f"{entry.title} cannot score a photo alone, so it makes no model.")
        self.method, self.sharpness = method.cpu().eval(), sharpness
        self.state = {name: tensor.detach().cpu() for name, tensor in state.items()}

    def forward(self, tokens: Tensor) -> Tensor:
        return self.sharpness * self.method.score(self.state, self.method.embed(tokens)[None])[0]

    @torch.no_grad()
    def logits(self, tokens: np.ndarray) -> np.ndarray:
        """One photo at a time: not even rounding may depend on the batch."""
        return torch.cat([self(one) for one in torch.tensor(tokens).float().split(1)]).numpy()

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        config = {
            "method": self.method.settings.model_dump(mode="json"),
            "space": asdict(self.method.space),
            "sharpness": self.sharpness,
        }
        tensors = self.state_dict() | {f"state.{k}": v for k, v in self.state.items()}
        return config, {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}

    @classmethod
    def unpack(cls, config: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        method = build_method(MethodSettings(**config["method"]), FeatureSpace(**config["space"]))
        groups: dict[str, State] = {"method": {}, "state": {}}
        for key, array in arrays.items():
            group, _, name = key.partition(".")
            groups[group][name] = torch.tensor(array)
        method.load_state_dict(groups["method"])
        return cls(method, groups["state"], config["sharpness"])
