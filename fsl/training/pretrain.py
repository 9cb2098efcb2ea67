"""Pre-training a ResNet-12 as an ordinary classifier of the training classes."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.data.augment import Augmenter
from fsl.data.episodes import Episodes
from fsl.data.part import Part
from fsl.evaluation.accuracy import mean_accuracy, measure
from fsl.models.devices import mixed_precision
from fsl.models.network import Network, resized
from fsl.settings import AugmentSettings, EncoderSettings, MethodSettings, PretrainSettings
from fsl.training.loop import Batch, Task
from fsl.training.mixing import Mix

REDUCED_SCALE = 0.75
LOGIT_SCALE = 0.5


class Pretraining(Task):
    """Validated as it will be used: by SimpleShot on episodes."""

    name = "Pre-training"

    def __init__(
        self,
        encoder: EncoderSettings,
        settings: PretrainSettings,
        augment: AugmentSettings,
        training: Part,
        validation: Part,
        episodes: dict[int, Episodes],
    ) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.settings, self.augment = settings, augment
        self.photos, self.validation, self.episodes = training, validation, episodes
        self.epochs, self.seed = settings.epochs, settings.seed
        self.batch_size = min(settings.batch_size, len(training))
        self.steps = math.ceil(len(training) / self.batch_size)
        self.augmenter = Augmenter(augment, encoder.side)
        classes, self.labels = np.unique(training.labels, return_inverse=True)
        self.network = Network.untrained(encoder, MethodSettings(name="simpleshot"), training)
        self.classify = nn.Linear(encoder.widths[-1], len(classes))
        if settings.compile and self.network.backbone:
            self.network.backbone.network.compile()

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        epoch, place = divmod(step, self.steps)
        order = np.random.default_rng([self.seed, epoch, 1]).permutation(len(self.photos))
        rows = order.take(np.arange(self.batch_size) + place * self.batch_size, mode="wrap")
        pixels = self.augmenter(self.photos.pixels[rows, 0], int(rng.integers(2**31)))
        side = pixels.shape[1]
        mix = Mix.draw(len(rows), side, self.augment, rng)
        if epoch < self.settings.reduced_share * self.epochs:
            side = max(16, round(side * REDUCED_SCALE))
        return {
            "pixels": resized(mix.pictures(torch.from_numpy(pixels)), side),
            "targets": mix.targets(torch.from_numpy(self.labels[rows]), self.classify.out_features),
        }

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        assert self.network.backbone
        with mixed_precision(self.network.device):
            tokens = self.network.backbone(batch["pixels"])
        logits = LOGIT_SCALE * self.classify(tokens[:, 1:].mean(1))
        smoothing = self.settings.label_smoothing
        return {
            "loss": functional.cross_entropy(logits, batch["targets"], label_smoothing=smoothing)
        }

    def optimizer(self) -> torch.optim.Optimizer:
        weights = [weight for weight in self.parameters() if weight.ndim > 1]
        others = [weight for weight in self.parameters() if weight.ndim <= 1]
        groups: list[dict] = [
            {"params": weights, "weight_decay": self.settings.weight_decay},
            {"params": others},
        ]
        return torch.optim.SGD(groups, self.settings.learning_rate, momentum=0.9, nesterov=True)

    def validate(self) -> float:
        self.network.recentre(self.photos)
        return mean_accuracy(measure(self.network, self.validation, self.episodes))
