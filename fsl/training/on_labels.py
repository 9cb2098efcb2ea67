"""Training a method on a few labelled photos' tokens alone, as `fsl fit --head` needs."""

import numpy as np
import torch

from fsl.datasets.arrays import SplitArrays
from fsl.methods import INDUCTIVE
from fsl.methods.base import FeatureSpace, Method
from fsl.settings import (
    AugmentSettings,
    MethodSettings,
    TrainSettings,
)
from fsl.training.episodic import EpisodicTraining
from fsl.training.few_shot import TrainingData
from fsl.training.loop import train
from fsl.training.network import Network

# There are no photos to validate on, so this is one epoch at the pipeline's own rate, untuned.
SCHEDULE = TrainSettings(epochs=1)
# Nor are there pictures to rebuild, or to encode at other sizes.
PICTURE_SIDE = 8


def train_on_labels(
    settings: MethodSettings, tokens: np.ndarray, labels: np.ndarray, grid: int
) -> Method:
    torch.manual_seed(SCHEDULE.seed)
    space = FeatureSpace(tokens.shape[-1], grid, True, True, PICTURE_SIDE)
    settings = settings.without_decoder().model_copy(
        update={"dbrn": settings.dbrn.model_copy(update={"support_scales": (1.0,)})}
    )
    network = Network(INDUCTIVE[settings.name](settings, space), None)
    # A class's only photo has to be its own query.
    rows = np.arange(len(labels)).repeat(1 + (np.bincount(labels)[labels] == 1))
    blanks = np.zeros((len(rows), 1, PICTURE_SIDE, PICTURE_SIDE, 3), np.uint8)
    arrays = SplitArrays(labels[rows], blanks, tokens[rows, None])
    network.recentre(arrays)
    if network.method.learned:
        data = TrainingData(arrays, arrays, {}, AugmentSettings())
        train(EpisodicTraining(network, SCHEDULE, data))
    return network.method
