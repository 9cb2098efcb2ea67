import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.methods.base import (
    FeatureSpace,
    Method,
    Residual,
    State,
    TrainingEpisode,
    class_means,
    normalize,
    zeroed,
)
from fsl.networks.attention import Attention
from fsl.networks.autoencoder import Autoencoder
from fsl.networks.gaussians import (
    Gaussian,
    bhattacharyya,
    bounded_variance,
    hellinger,
    kullback_leibler,
)
from fsl.settings import MethodSettings

__all__ = ["Attbhfa"]

RECONSTRUCTED = 16  # So many of an episode's photos are rebuilt. All would double its time.
SIMILARITIES: dict[str, Callable[[Gaussian, Gaussian], Tensor]] = {
    "eq14": lambda p, q: (-bhattacharyya(p, q)).exp() / 2,
    "eq12": lambda p, q: (-bhattacharyya(p, q)).exp() + 1 - hellinger(p, q),
    "hellinger": lambda p, q: 1 - hellinger(p, q),
    "kl": lambda p, q: -kullback_leibler(p, q),
}


class MeanHead(Residual):
    """From unit vectors to means of length sqrt(d). It starts as that scaling alone."""

    def __init__(self, dimensions: int, hidden: int) -> None:
        super().__init__(dimensions)
        self.length = math.sqrt(dimensions)
        self.hidden = None
        if hidden:
            last = zeroed(nn.Linear(hidden, dimensions))
            self.hidden = nn.Sequential(nn.Linear(dimensions, hidden), nn.GELU(), last)

    def forward(self, vectors: Tensor) -> Tensor:
        means = self.length * super().forward(vectors)
        if self.hidden:
            means = means + self.hidden(self.length * vectors)
        return self.length * normalize(means)


class Attbhfa(Method):
    """Photos and classes as Gaussians, compared by their overlap.

    Enhancing Few-Shot Classification of Benchmark and Disaster Imagery with ATTBHFA-Net.
    `docs/methods.md` says how we read its equations.
    """

    title = "ATTBHFA-Net"
    learned = True

    def __init__(self, settings: MethodSettings, space: FeatureSpace) -> None:
        super().__init__(settings, space)
        self.options = settings.attbhfa
        on_top = space.frozen and space.attention  # A ResNet-12 has it in every block.
        self.attention = Attention(space.channels, gain=0.0) if on_top else None
        self.mean_head = MeanHead(self.dimensions, self.options.hidden)
        self.variance_head = zeroed(nn.Linear(self.dimensions, self.dimensions))
        self.log_density_scale = nn.Parameter(torch.tensor(10.0).log())
        if self.options.reconstruction_weight:
            self.autoencoder = Autoencoder(
                space.picture_side, self.options.decoder_width, space.attention, self.dimensions
            )

    def embed(self, tokens: Tensor) -> Tensor:
        """[N, 2, d]: each photo's mean and variance."""
        if self.attention:
            maps = tokens[:, 1:].unflatten(1, (self.space.grid, -1)).permute(0, 3, 1, 2)
            tokens = torch.cat([tokens[:, :1], self.attention(maps).flatten(2).transpose(1, 2)], 1)
        vectors = super().embed(tokens)
        return torch.stack(
            [self.mean_head(vectors), bounded_variance(self.variance_head(vectors))], 1
        )

    def fit(self, support: Tensor, labels: Tensor) -> State:
        mean, variance = class_means(support, labels).unbind(2)
        # One spread for all classes: with its own, a one-photo class would lose every query.
        spread = (support[:, :, 0] - mean[:, labels]).square().mean(1, keepdim=True)
        return {"mean": mean, "variance": variance + spread}

    def compare(self, state: State, queries: Tensor) -> Tensor:
        distances = bhattacharyya(_gaussians(queries).unsqueeze(2), Gaussian(**state).unsqueeze(1))
        return -distances / (2 * self.options.temperature)

    def reconstruct(self, tokens: Tensor, pixels: np.ndarray) -> np.ndarray:
        assert self.autoencoder
        return self.autoencoder.reconstruct(pixels, _gaussians(self.embed(tokens)).sample())

    def losses(self, episode: TrainingEpisode) -> dict[str, Tensor]:
        """Eq. 15."""
        options, shots = self.options, len(episode.labels)
        photos = self.embed(torch.cat([episode.support, episode.queries]))
        prototypes = Gaussian(**self.fit(photos[None, :shots], episode.labels))
        samples = _gaussians(photos).sample()
        densities = self.log_density_scale.exp() * prototypes.log_density(samples[shots:, None])
        terms = {"cce": functional.cross_entropy(densities, episode.targets)}
        if self.autoencoder:
            some = slice(None, None, math.ceil(len(samples) / RECONSTRUCTED))
            rebuilt = self.autoencoder(episode.pictures[some], samples[some])
            terms["reconstruction"] = functional.l1_loss(rebuilt, episode.pictures[some])
        if similarity := SIMILARITIES.get(options.similarity):
            logits = similarity(_gaussians(photos[shots:, None]), prototypes) / options.temperature
            terms["similarity"] = functional.cross_entropy(logits, episode.targets)
        weighted = [getattr(options, f"{name}_weight") * term for name, term in terms.items()]
        return {"loss": torch.stack(weighted).sum(), **terms}


def _gaussians(embedded: Tensor) -> Gaussian:
    return Gaussian(embedded[..., 0, :], embedded[..., 1, :])
