"""Training a method, and a ResNet-12 below it, on episodes."""

import numpy as np
import torch
from torch import Tensor, nn

from fsl.datasets.episodes import EpisodeSampler
from fsl.methods.base import TrainingEpisode
from fsl.networks.autoencoder import LEARNING_RATE
from fsl.networks.devices import resident
from fsl.settings import TrainSettings
from fsl.training.few_shot import FewShotTask, TrainingData
from fsl.training.loop import Batch, Weights
from fsl.training.mixing import Mix
from fsl.training.network import Network

DECODER = "autoencoder."  # The names of its weights hold this.


class EpisodicTraining(FewShotTask):
    name = "Training"

    def __init__(self, network: Network, settings: TrainSettings, data: TrainingData) -> None:
        super().__init__(network, data)
        self.settings, training = settings, data.training
        self.epochs, self.steps, self.seed = settings.epochs, settings.episodes, settings.seed
        self.sampler = EpisodeSampler(training.labels)
        self.augments_pixels = training.tokens is None
        self.tokens = None if training.tokens is None else resident(training.tokens, network.device)
        network.method.trained.fill_(True)

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        settings, photos = self.settings, self.data.training
        episode = self.sampler.varied(settings.ways, settings.max_shots, settings.queries, rng)
        shots, rows = len(episode.support_labels), np.append(episode.support, episode.query)
        views = rng.integers(photos.pixels.shape[1], size=len(rows))
        if self.network.rescales_support:
            views[:shots] = 0
        pixels = photos.pixels[rows, views]
        if self.augments_pixels:
            pixels = self.augmenter(pixels, int(rng.integers(2**31)))
        grid = pixels.shape[1] if self.augments_pixels else self.network.method.space.grid
        mix = Mix.draw(len(rows) - shots, grid, self.data.augment, rng)
        pictures = torch.from_numpy(pixels).float()
        batch = {
            "labels": torch.from_numpy(episode.support_labels),
            "targets": mix.targets(torch.from_numpy(episode.query_labels), episode.ways),
            "pixels": torch.cat([pictures[:shots], mix.pictures(pictures[shots:])]),
        }
        if self.tokens is not None:
            chosen = self.tokens[rows.tolist(), views.tolist()]
            tokens = torch.as_tensor(chosen, device=self.network.device).float()
            if self.network.rescales_support:
                tokens[:shots] = self.network.tokens(photos, rows[:shots], support=True)
            batch["tokens"] = torch.cat([tokens[:shots], mix.tokens(tokens[shots:])])
        return batch

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        shots, pixels, network = len(batch["labels"]), batch["pixels"], self.network
        if "tokens" in batch:
            tokens = batch["tokens"]
        elif network.rescales_support:
            support = network.encode(pixels[:shots], support=True)
            tokens = torch.cat([support, network.encode(pixels[shots:])])
        else:
            tokens = network.encode(pixels)
        support, queries = tokens[:shots], tokens[shots:]
        episode = TrainingEpisode(support, batch["labels"], queries, batch["targets"], pixels / 255)
        return network.method.losses(episode)

    def optimizer(self) -> torch.optim.Optimizer:
        rate, method = self.settings.learning_rate, self.network.method
        rates: dict[nn.Module | None, float]
        rates = {self.network.backbone: self.settings.encoder_rate * rate}
        rates |= {method.autoencoder: LEARNING_RATE}
        own = [weight for name, weight in method.named_parameters() if DECODER not in name]
        groups = [{"params": part.parameters(), "lr": lr} for part, lr in rates.items() if part]
        groups.append({"params": own, "lr": rate})
        return torch.optim.Adam(groups, fused=True)

    def restore(self, best: Weights) -> None:
        """Validation says nothing of reconstruction, so the autoencoder keeps its last weights."""
        last = {name: weight for name, weight in self.state_dict().items() if DECODER in name}
        super().restore(best | last)
