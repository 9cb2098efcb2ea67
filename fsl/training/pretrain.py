"""Pre-training a ResNet-12 as an ordinary classifier of the training classes."""

import math
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fsl.encoders.backbone import Backbone
from fsl.methods.inductive.attbhfa import SIMILARITIES
from fsl.methods.inductive.simpleshot import SimpleShot
from fsl.networks.devices import mixed_precision
from fsl.networks.gaussians import Gaussian, bounded_variance
from fsl.settings import AttbhfaSettings, EncoderSettings, MethodSettings, PretrainSettings
from fsl.training.few_shot import FewShotTask, TrainingData
from fsl.training.loop import Batch
from fsl.training.mixing import Mix
from fsl.training.network import Network, resized

REDUCED_SCALE = 0.75  # Early epochs run at this share of the side, for about half the work.
LOGIT_SCALE = 0.5  # It keeps the first steps stable at SGD's high rate.
TURNS = 4


class GaussianClassifier(nn.Module):
    """Logits from ATTBHFA-Net's similarity of a photo's Gaussian to each class's own."""

    def __init__(self, channels: int, classes: int, options: AttbhfaSettings) -> None:
        super().__init__()
        self.options, self.variance = options, nn.Linear(channels, channels)
        self.classes = nn.Parameter(torch.randn(2, classes, channels) / math.sqrt(channels))

    def forward(self, vectors: Tensor) -> Tensor:
        def gaussian(mean: Tensor, raw: Tensor) -> Gaussian:
            return Gaussian(functional.layer_norm(mean, mean.shape[1:]), bounded_variance(raw))

        photos = gaussian(vectors, self.variance(functional.normalize(vectors))).unsqueeze(1)
        similarity = SIMILARITIES[self.options.similarity](photos, gaussian(*self.classes))
        return similarity / self.options.temperature


class Pretraining(FewShotTask):
    """It is validated by SimpleShot, which needs no training of its own.

    Beside the classes, it may learn to tell by how many quarter turns a photo was rotated (Gidaris
    et al. 2019), and may be trained on ATTBHFA-Net's similarity as well.
    """

    name = "Pre-training"

    def __init__(
        self,
        encoder: EncoderSettings,
        settings: PretrainSettings,
        data: TrainingData,
        attbhfa: AttbhfaSettings | None = None,
    ) -> None:
        torch.manual_seed(settings.seed)
        simpleshot = partial(SimpleShot, MethodSettings(name="simpleshot"))
        super().__init__(Network.untrained(encoder, simpleshot, data.training), data)
        self.settings, training, channels = settings, data.training, encoder.widths[-1]
        self.epochs, self.seed = settings.epochs, settings.seed
        self.batch_size = min(settings.batch_size, len(training))
        self.steps = math.ceil(len(training) / self.batch_size)
        classes, self.labels = np.unique(training.labels, return_inverse=True)
        self.classify = nn.Linear(channels, len(classes))
        self.rotation = nn.Linear(channels, TURNS) if settings.rotation_weight else None
        self.similarity = None
        if settings.similarity_weight and attbhfa and attbhfa.similarity in SIMILARITIES:
            self.similarity = GaussianClassifier(channels, len(classes), attbhfa)
        self._order = lru_cache(1)(self._balanced_order)
        self.replayable = settings.compile
        # Validation is not compiled: each size of its batches would be compiled again.
        self._pool = torch.compile(_pooled, dynamic=False) if settings.compile else _pooled

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        epoch, place = divmod(step, self.steps)
        places = np.arange(self.batch_size) + place * self.batch_size
        rows = self._order(epoch).take(places, mode="wrap")
        pixels = self.augmenter(self.data.training.pixels[rows, 0], int(rng.integers(2**31)))
        side = pixels.shape[1]
        mix = Mix.draw(len(rows), side, self.data.augment, rng)
        if epoch < self.settings.reduced_share * self.epochs:
            side = max(16, round(side * REDUCED_SCALE))
        batch = {
            "pixels": resized(mix.pictures(torch.from_numpy(pixels)), side),
            "targets": mix.targets(torch.from_numpy(self.labels[rows]), self.classify.out_features),
        }
        if self.rotation:  # Half stay upright, as the photos that it will be used on are.
            turns = (torch.arange(len(rows)) % (2 * (TURNS - 1)) - (TURNS - 2)).clamp_min(0)
            for turn in range(1, TURNS):
                batch["pixels"][turns == turn] = batch["pixels"][turns == turn].rot90(turn, (1, 2))
            batch["turns"] = turns
        return batch

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        assert self.network.backbone
        with mixed_precision(self.network.device):
            vectors = self._pool(self.network.backbone, batch["pixels"])
        settings = self.settings
        cross_entropy = partial(functional.cross_entropy, label_smoothing=settings.label_smoothing)
        loss = cross_entropy(LOGIT_SCALE * self.classify(vectors), batch["targets"])
        if self.rotation:
            logits = LOGIT_SCALE * self.rotation(vectors)
            loss = loss + settings.rotation_weight * cross_entropy(logits, batch["turns"])
        if self.similarity:
            logits = self.similarity(vectors)
            loss = loss + settings.similarity_weight * cross_entropy(logits, batch["targets"])
        return {"loss": loss}

    def optimizer(self) -> torch.optim.Optimizer:
        weights = [weight for weight in self.parameters() if weight.ndim > 1]
        others = [weight for weight in self.parameters() if weight.ndim <= 1]
        groups: list[dict] = [
            {"params": weights, "weight_decay": self.settings.weight_decay},
            {"params": others},
        ]
        rate = self.settings.learning_rate
        return torch.optim.SGD(groups, rate, momentum=0.9, nesterov=True, fused=True)

    def _balanced_order(self, epoch: int) -> np.ndarray:
        """An epoch's rows. Every class comes up equally often, as it does in episodes."""
        rng, classes = np.random.default_rng([self.seed, epoch, 1]), self.classify.out_features
        shuffled, each = rng.permutation(len(self.labels)), math.ceil(len(self.labels) / classes)
        rows = [np.resize(shuffled[self.labels[shuffled] == one], each) for one in range(classes)]
        return rng.permutation(np.concatenate(rows))


def _pooled(backbone: Backbone, pixels: Tensor) -> Tensor:
    return backbone.feature_map(pixels).cells.float().mean(1)
