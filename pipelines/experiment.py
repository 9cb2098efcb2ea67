"""Training as the params describe it: shared by the stages, the trials and the benchmark."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file

from fsl.data.episodes import Episodes
from fsl.data.part import Part
from fsl.errors import InputError
from fsl.evaluation.accuracy import draw_episodes
from fsl.files import file_digest, fingerprint
from fsl.models.network import Network
from fsl.settings import EvaluateSettings
from fsl.training import ranks
from fsl.training.episodic import EpisodicTraining
from fsl.training.loop import Epoch, train
from fsl.training.pretrain import Pretraining
from pipelines import paths
from pipelines.dependencies import code_fingerprint
from pipelines.params import Params

CHECKPOINTS_KEPT = 6

Weights = dict[str, torch.Tensor]


@dataclass(frozen=True)
class Experiment:
    """It holds no test photos."""

    params: Params
    training: Part
    validation: Part
    inputs: str  # A fingerprint of the arrays, the code and any pre-trained weights.
    pretrained: Weights

    @classmethod
    def load(cls, params: Params, folder: Path = paths.ARRAYS, *, pretrained: bool = False) -> Self:
        files = sorted([*folder.glob("train/*"), *folder.glob("val/*")])
        weights = load_file(paths.PRETRAINED) if pretrained else {}
        files += [paths.PRETRAINED] * pretrained
        inputs = fingerprint([file_digest(file) for file in files], code_fingerprint("train"))
        return cls(params, Part.load(folder / "train"), Part.load(folder / "val"), inputs, weights)

    def changed(self, values: dict[str, object]) -> Self:
        return replace(self, params=self.params.changed(values))

    def key(self, *sections: str) -> str:
        """Names work that can be continued: it changes with anything that the work depends on."""
        chosen = self.params.model_dump(include={"augment", "encoder", *sections})
        return fingerprint(self.inputs, chosen, ranks.world_size())

    def pretrain(self) -> Weights:
        params = self.params
        if params.encoder.frozen or not params.pretrain.epochs:
            return {}
        photos = (self.training, self.validation, self._episodes())
        task = Pretraining(params.encoder, params.pretrain, params.augment, *photos)
        key = fingerprint(self.key("pretrain"), params.train.ways, params.train.validation_episodes)
        train(task, _checkpoint("pretrain", key))
        assert task.network.backbone
        return {k: v.cpu().contiguous() for k, v in task.network.backbone.state_dict().items()}

    def train(
        self, on_epoch: Callable[[Epoch], None] | None = None, *, resumable: bool = True
    ) -> tuple[Network, list[Epoch]]:
        params = self.params
        torch.manual_seed(params.train.seed)
        network = Network.untrained(params.encoder, params.method, self.training)
        if network.backbone and self.pretrained:
            network.backbone.load_state_dict(self.pretrained)
            network.pretrained = True
        if network.backbone and not (network.method.episodic or self.pretrained):
            raise InputError(
                f"{params.method.name} needs a pre-trained encoder. Set pretrain.epochs, "
                "or use the recipe `scratch`."
            )
        photos = (self.training, self.validation, self._episodes())
        task = EpisodicTraining(network, params.train, params.augment, *photos)
        if not (network.method.learned or (network.backbone and network.method.episodic)):
            return network, [{"epoch": 0, "validation": task.validate()}]
        checkpoint = _checkpoint("train", self.key("method", "train")) if resumable else None
        return network, train(task, checkpoint, on_epoch)

    def _episodes(self) -> dict[int, Episodes]:
        settings = self.params.train
        count = max(2, settings.validation_episodes)
        return draw_episodes(
            self.validation.labels, EvaluateSettings(ways=settings.ways, episodes=count)
        )


def use_processes(stage: str, params: Params) -> None:
    """Replace this process with torchrun running the same stage, if params ask for several."""
    if params.compute.processes > 1 and "RANK" not in os.environ:
        launcher = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
        ranks_run = [
            f"--nproc-per-node={params.compute.processes}",
            "-m",
            "pipelines.stages",
            stage,
        ]
        os.execv(sys.executable, [sys.executable, *launcher, *ranks_run])


def _checkpoint(kind: str, key: str) -> Path:
    file = paths.state("checkpoints", kind, f"{key}.pt")
    if ranks.rank() == 0:
        others = sorted(set(file.parent.iterdir()) - {file}, key=os.path.getmtime)
        for old in others[:-CHECKPOINTS_KEPT]:
            old.unlink()
    return file
