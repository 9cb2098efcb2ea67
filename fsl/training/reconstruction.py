"""The reconstruction study: an autoencoder whose posterior a distance pulls towards N(0, I)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fsl.core.vectors import chunks
from fsl.datasets.arrays import SplitArrays
from fsl.networks import gaussians
from fsl.networks.autoencoder import LEARNING_RATE, Autoencoder, l1
from fsl.networks.gaussians import Gaussian
from fsl.settings import TrainSettings
from fsl.training.loop import Batch, Task

DISTANCES = {
    "KL": gaussians.kullback_leibler,
    "Wasserstein": gaussians.wasserstein,
    "Hellinger": gaussians.hellinger,
    "Bhattacharyya": gaussians.bhattacharyya,
}
WIDTH, BATCH_SIZE = 64, 32  # At this size, a thousand batches take under a minute on one core.
PRIOR_WEIGHT = 0.0001  # It is the same for every distance.


class Reconstruction(Task):
    """Takes its length and seed from the train settings; a batch stands for an episode."""

    def __init__(
        self, distance: str, settings: TrainSettings, training: SplitArrays, validation: SplitArrays
    ) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.name, self.distance = f"Autoencoder ({distance})", DISTANCES[distance]
        self.epochs, self.steps, self.seed = settings.epochs, settings.episodes, settings.seed
        self.photos, self.validation = training, validation
        self.autoencoder = Autoencoder(training.pixels.shape[2], WIDTH, attention=True)

    def reconstruct(self, pixels: np.ndarray) -> np.ndarray:
        batches = (pixels[rows] for rows in chunks(len(pixels), 256))
        return np.vstack(list(map(self.autoencoder.reconstruct, batches)))

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        rows = rng.integers(len(self.photos), size=BATCH_SIZE)
        return {"pictures": torch.from_numpy(self.photos.pixels[rows, 0]) / 255}

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        grid = self.autoencoder.posterior(batch["pictures"])
        error = functional.l1_loss(self.autoencoder.decode(grid.sample()), batch["pictures"])
        posterior = Gaussian(grid.mean.flatten(1), grid.variance.flatten(1))
        prior = Gaussian(torch.zeros_like(posterior.mean), torch.ones_like(posterior.mean))
        return {"loss": error + PRIOR_WEIGHT * self.distance(posterior, prior).mean()}

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), LEARNING_RATE, fused=True)

    def validate(self) -> float:
        pixels = self.validation.pixels[self.validation.spread(512), 0]
        return -l1(pixels, self.reconstruct(pixels))
