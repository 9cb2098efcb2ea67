"""What pre-training and episodic training share: the photos, and how they are validated."""

from dataclasses import dataclass

from fsl.datasets.arrays import SplitArrays
from fsl.datasets.augment import Augmenter
from fsl.datasets.episodes import Episodes
from fsl.settings import AugmentSettings
from fsl.training.accuracy import mean_accuracy, measure
from fsl.training.loop import Task
from fsl.training.network import Network


@dataclass(frozen=True)
class TrainingData:
    training: SplitArrays
    validation: SplitArrays
    episodes: dict[int, Episodes]  # These are the validation episodes, by their number of shots.
    augment: AugmentSettings


class FewShotTask(Task):
    """A network is validated as it will be used: on episodes."""

    def __init__(self, network: Network, data: TrainingData) -> None:
        super().__init__()
        self.network, self.data = network, data
        self.augmenter = Augmenter(data.augment, data.training.pixels.shape[2])

    def validate(self) -> float:
        if not self.data.episodes:
            return super().validate()
        self.network.recentre(self.data.training)
        return mean_accuracy(measure(self.network, self.data.validation, self.data.episodes))
