"""The interface that every method has.

Shapes: E episodes, S support photos, Q queries, W ways, N photos, T tokens of C channels.
"""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.core.errors import InputError
from fsl.encoders.blocks import Blocks
from fsl.networks.autoencoder import Autoencoder
from fsl.settings import MethodSettings

State = dict[str, Tensor]


@dataclass(frozen=True)
class FeatureSpace:
    """What a method needs to know of the encoder below it."""

    channels: int
    grid: int
    frozen: bool
    attention: bool
    picture_side: int  # This is the size at which a decoder rebuilds pictures.
    blocks: Blocks = ()  # They make up the encoder's vectors, where it has its own.


@dataclass(frozen=True)
class TrainingEpisode:
    """One training episode. Mixed queries have soft targets."""

    support: Tensor  # [S, T, C]
    labels: Tensor  # [S]
    queries: Tensor  # [Q, T, C]
    targets: Tensor  # [Q, W]
    pictures: Tensor  # [S + Q, side, side, 3], from 0 to 1


class Method(nn.Module):
    """`embed` each photo, `fit` labelled photos once, then `score` any number of queries."""

    title: ClassVar[str]
    learned: ClassVar[bool] = False  # It has parts of its own that episodes must train.
    episodic: ClassVar[bool] = True  # Its paper trains the encoder on episodes.
    takes_vectors = False  # It is given the encoder's vectors in place of embedded tokens.
    autoencoder: Autoencoder | None
    centre: Tensor
    trained: Tensor

    def __init__(self, settings: MethodSettings, space: FeatureSpace) -> None:
        super().__init__()
        self.settings, self.space = settings, space
        self.dimensions, self.autoencoder = 2 * space.channels, None
        self.register_buffer("centre", torch.zeros(self.dimensions))
        self.register_buffer("trained", torch.tensor(not self.learned))

    def recentre(self, tokens: Tensor) -> None:
        """Take the mean of these training photos as the origin."""
        self.centre.copy_(pool_tokens(tokens).mean(0))

    def embed(self, tokens: Tensor) -> Tensor:
        """[N, T, C] to [N, ...], each photo alone. By default a centred unit vector."""
        return normalize(pool_tokens(tokens) - self.centre)

    def fit(self, support: Tensor, labels: Tensor) -> State:
        """From embedded photos, [E, S, ...], and their labels, [S], in any order and number."""
        return {"prototypes": class_means(support, labels)}

    def compare(self, state: State, queries: Tensor) -> Tensor:
        """Logits, [E, Q, W], of embedded queries, [E, Q, ...]."""
        raise NotImplementedError

    def score(self, state: State, queries: Tensor) -> Tensor:
        if not self.trained:
            raise InputError(f"{type(self).__name__} has learned parts. Train it before scoring.")
        return self.compare(state, queries)

    def losses(self, episode: TrainingEpisode) -> dict[str, Tensor]:
        """The `loss` to minimise, and any of its terms that are worth a curve."""
        return {"loss": functional.cross_entropy(self.episode_logits(episode), episode.targets)}

    def episode_logits(self, episode: TrainingEpisode) -> Tensor:
        state = self.fit(self.embed(episode.support)[None], episode.labels)
        return self.compare(state, self.embed(episode.queries)[None])[0]


class Residual(nn.Linear):
    """A learned linear map that starts as the identity."""

    def __init__(self, dimensions: int) -> None:
        super().__init__(dimensions, dimensions)
        zeroed(self)

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors + super().forward(vectors)


def zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def normalize(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


def pool_tokens(tokens: Tensor) -> Tensor:
    """The summary token joined to the mean of the others, each of unit length: [N, 2C]."""
    return torch.cat([normalize(tokens[:, 0]), normalize(tokens[:, 1:].mean(1))], 1)


def class_shares(labels: Tensor) -> Tensor:
    """[W, S]: each row averages one class's photos."""
    members = functional.one_hot(labels).T.float()
    return members / members.sum(1, keepdim=True)


def class_means(support: Tensor, labels: Tensor) -> Tensor:
    """[E, S, ...] to [E, W, ...]."""
    shares = class_shares(labels).expand(len(support), -1, -1)
    return (shares @ support.flatten(2)).unflatten(2, support.shape[2:])


def products(first: Tensor, second: Tensor) -> Tensor:
    """The dot products of [E, A, d] with [E, B, d]: [E, A, B]. ONNX cannot export `Tensor.mT`."""
    return first @ second.transpose(1, 2)


def cosines(queries: Tensor, prototypes: Tensor) -> Tensor:
    """Between unit queries, [E, Q, d], and prototypes of any length, [E, W, d]: [E, Q, W]."""
    return products(normalize(prototypes), queries).transpose(1, 2)


def squared_distances(queries: Tensor, prototypes: Tensor) -> Tensor:
    """Between unit queries, [E, Q, d], and prototypes of any length, [E, W, d]: [E, Q, W]."""
    lengths = prototypes.square().sum(-1, keepdim=True)
    return (1 + lengths - 2 * products(prototypes, queries)).transpose(1, 2)
