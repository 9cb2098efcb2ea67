"""The Fréchet Inception Distance between pictures and their reconstructions."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.core.errors import InputError
from fsl.core.progress import track
from fsl.encoders.encoder import Engine, onnx_engine
from fsl.features.stream import CORES
from fsl.networks.devices import best_device, half_precision, memory_format, mixed_precision
from fsl.networks.graphs import trace
from fsl.networks.hub import timm_model

Weights = Literal["torchvision", "standard"]
EXTRACTORS = {"torchvision": "inception_v3.tv_in1k", "standard": "torch-fidelity Inception v3"}
SIDE = 299  # This is the size that Inception v3 was trained at.


class Inception:
    """Maps uint8 pictures, [N, side, side, 3], to pooled features, [N, 2048]."""

    def __init__(self, weights: Weights) -> None:
        self.name = EXTRACTORS[weights]
        self._network = (_standard() if weights == "standard" else _Timm(self.name)).eval()
        self._network.to(best_device())
        self._engine = cache(self._traced)

    @torch.no_grad()
    def __call__(self, pictures: np.ndarray) -> Tensor:
        device, batches = best_device(), torch.tensor(pictures).permute(0, 3, 1, 2).split(4)
        features = (self._network(batch.to(device)).cpu() for batch in batches)
        if isinstance(self._network, _Timm) and device.type == "cpu" and not half_precision(device):
            features = self._in_onnx_runtime(batches)
        return torch.cat(list(track(features, "Inception features", len(batches))))

    def _in_onnx_runtime(self, batches: Sequence[Tensor]) -> Generator[Tensor]:
        """In float32 on a CPU, it takes a quarter less time than torch."""
        engine = self._engine(batches[0].shape[1:])
        with ThreadPoolExecutor(CORES) as pool:
            for (features,) in pool.map(engine, (b.numpy() for b in batches), buffersize=2 * CORES):
                yield torch.from_numpy(features)

    def _traced(self, shape: torch.Size) -> Engine:
        example = torch.zeros(1, *shape, dtype=torch.uint8)
        return onnx_engine(trace(self._network, example, "pixels", "features").SerializeToString())


def frechet_distance(real: Tensor, generated: Tensor) -> float:
    """Between the Gaussians fitted to two sets of features, [N, D].

    The trace of the covariances' root equals the nuclear norm of the centred sets' product. That
    stays exact with fewer pictures than dimensions, where the covariances are singular.
    """
    sets = [features.double() for features in (real, generated)]
    one, other = (torch.linalg.qr((x - x.mean(0)) / (len(x) - 1) ** 0.5, "r").R for x in sets)
    shared = torch.linalg.svdvals(one @ other.T).sum()
    apart = (sets[0].mean(0) - sets[1].mean(0)).square().sum()
    return float(apart + one.square().sum() + other.square().sum() - 2 * shared)


class _Timm(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.network = timm_model(name, SIDE, pretrained=True)
        self.network.to(memory_format=memory_format(best_device()))
        self.config = self.network.__dict__["pretrained_cfg"]

    def forward(self, pictures: Tensor) -> Tensor:
        inputs = functional.interpolate(pictures / 255, SIDE, mode="bilinear")
        mean, std = (inputs.new_tensor(self.config[key])[:, None, None] for key in ("mean", "std"))
        layout = memory_format(inputs.device)
        inputs = ((inputs - mean) / std).contiguous(memory_format=layout)
        # Half precision moved a FID of 22 by 0.05, in a third of the time.
        with mixed_precision(inputs.device):
            return self.network(inputs).float()


def _standard() -> nn.Module:
    from torchmetrics.image.fid import FrechetInceptionDistance

    try:
        return FrechetInceptionDistance().inception
    except (ModuleNotFoundError, OSError) as error:
        raise InputError(
            "fid.weights: the standard weights need this package's `fid` extra and, once, a "
            "connection to github.com. Or set fid.weights to torchvision."
        ) from error
