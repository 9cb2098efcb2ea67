"""Training as the params describe it: shared by the stages, the trials and the benchmark."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file

from fsl.core.errors import InputError
from fsl.core.files import file_digest, fingerprint
from fsl.datasets.arrays import SplitArrays
from fsl.heads.choice import build_method
from fsl.methods import METHODS
from fsl.networks.devices import best_device, check_processes
from fsl.settings import EvaluateSettings
from fsl.training import ranks
from fsl.training.accuracy import draw_episodes
from fsl.training.episodic import EpisodicTraining
from fsl.training.few_shot import TrainingData
from fsl.training.loop import Epoch, Weights, train
from fsl.training.network import Network
from fsl.training.pretrain import Pretraining
from pipelines.project import paths
from pipelines.project.code import code_fingerprint
from pipelines.project.params import Params

# Only this code shapes training, so after a change elsewhere a stage resumes at its end.
CODE = ["fsl/datasets", "fsl/encoders", "fsl/methods", "fsl/networks", "fsl/training"]
CODE += ["fsl/features", "fsl/heads", "fsl/core", "pipelines/experiments"]
CHECKPOINTS_KEPT = 8  # This is enough for the rows of a table to share their pre-training.


@dataclass(frozen=True)
class Experiment:
    """It holds no test photos."""

    params: Params
    training: SplitArrays
    validation: SplitArrays
    inputs: str  # It is a fingerprint of the arrays, the code and any pre-trained weights.
    pretrained: Weights

    @classmethod
    def load(cls, params: Params, folder: Path = paths.ARRAYS, *, pretrained: bool = False) -> Self:
        files = sorted([*folder.glob("train/*"), *folder.glob("val/*")])
        weights = load_file(paths.PRETRAINED) if pretrained else {}
        files += [paths.PRETRAINED] * pretrained
        inputs = fingerprint([file_digest(file) for file in files], code_fingerprint(CODE))
        return cls(
            params,
            SplitArrays.load(folder / "train"),
            SplitArrays.load(folder / "val"),
            inputs,
            weights,
        )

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
        task = Pretraining(params.encoder, params.pretrain, self._data(), params.method.attbhfa)
        loss = params.method.attbhfa.model_dump(include={"similarity", "temperature"})
        validation = params.train.ways, params.train.validation_episodes
        key = fingerprint(self.key("pretrain"), validation, task.similarity and loss)
        train(task, _checkpoint("pretrain", key))
        assert task.network.backbone
        return {k: v.cpu().contiguous() for k, v in task.network.backbone.state_dict().items()}

    @property
    def learns_from_episodes(self) -> bool:
        method = METHODS.get(self.params.method.name)
        return bool(
            method and (method.learned or (method.episodic and not self.params.encoder.frozen))
        )

    def with_pretraining(self) -> Self:
        """Ready for episodes, outside the stages."""
        inputs = fingerprint(self.inputs, self.params.pretrain.model_dump())
        return replace(self, pretrained=self.pretrain(), inputs=inputs)

    def train(
        self, on_epoch: Callable[[Epoch], None] | None = None, *, resumable: bool = True
    ) -> tuple[Network, list[Epoch]]:
        params = self.params
        torch.manual_seed(params.train.seed)
        network = Network.untrained(
            params.encoder, partial(build_method, params.method), self.training
        )
        if network.backbone and self.pretrained:
            network.backbone.load_state_dict(self.pretrained)
            network.pretrained = True
        if network.backbone and not (network.method.episodic or self.pretrained):
            raise InputError(
                f"{params.method.name} needs a pre-trained encoder. Set pretrain.epochs, "
                "or use the recipe `scratch`."
            )
        task = EpisodicTraining(network, params.train, self._data())
        if not self.learns_from_episodes:
            return network, [{"epoch": 0, "validation": task.validate()}]
        checkpoint = _checkpoint("train", self.key("method", "train")) if resumable else None
        return network, train(task, checkpoint, on_epoch)

    def _data(self) -> TrainingData:
        ways, count = self.params.train.ways, max(2, self.params.train.validation_episodes)
        episodes = draw_episodes(
            self.validation.labels, EvaluateSettings(ways=ways, episodes=count)
        )
        return TrainingData(self.training, self.validation, episodes, self.params.augment)


def use_processes(stage: str, params: Params) -> None:
    """Replace this process with torchrun running the same stage, if params ask for several."""
    if params.compute.processes > 1 and "RANK" not in os.environ:
        check_processes(params.compute.processes, best_device())
        # Unless this is set, torchrun gives each rank a single thread.
        os.environ.setdefault("OMP_NUM_THREADS", str(ranks.cores_each(params.compute.processes)))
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
