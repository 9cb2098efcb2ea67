import sys
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch

from fsl.datasets.augment import Augmenter
from fsl.heads.choice import build_method
from fsl.networks.autoencoder import Autoencoder
from fsl.settings import AugmentSettings, EvaluateSettings
from fsl.training.accuracy import draw_episodes
from fsl.training.episodic import EpisodicTraining
from fsl.training.few_shot import TrainingData
from fsl.training.loop import best_epoch, train
from fsl.training.mixing import Mix
from fsl.training.network import Network
from fsl.training.pretrain import Pretraining
from fsl.training.reconstruction import DISTANCES, Reconstruction
from pipelines.project.options import read_recipe
from pipelines.project.params import Params
from tests.helpers import call, scene_part

PARAMS = Params().changed(read_recipe("tiny"))
NOTHING = AugmentSettings(**dict.fromkeys(AugmentSettings.model_fields, 0))


def photos():
    validation = scene_part(range(20, 32))
    return (
        scene_part(range(20)),
        validation,
        draw_episodes(validation.labels, EvaluateSettings(episodes=50)),
    )


def episodic(augment=PARAMS.augment):
    training, *rest = photos()
    torch.manual_seed(0)
    network = Network.untrained(PARAMS.encoder, partial(build_method, PARAMS.method), training)
    return EpisodicTraining(network, PARAMS.train, TrainingData(training, *rest, augment))


def pretraining(**weights):
    settings = PARAMS.pretrain.model_copy(
        update={"epochs": 6, "batch_size": 16, "learning_rate": 0.03, **weights}
    )
    data = TrainingData(*photos(), PARAMS.augment)
    return Pretraining(PARAMS.encoder, settings, data, PARAMS.method.attbhfa)


def same_weights(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


@pytest.mark.parametrize("make", [episodic, pretraining])
def test_resumed_training_ends_as_an_unbroken_one_and_learns(make, tmp_path):
    def stop(epoch):
        if epoch["epoch"] == 2:
            raise KeyboardInterrupt

    history, epochs_run = train(unbroken := make()), []
    with pytest.raises(KeyboardInterrupt):
        train(make(), tmp_path / "checkpoint", stop)
    assert train(resumed := make(), tmp_path / "checkpoint", epochs_run.append) == history
    assert epochs_run == history[3:]
    assert same_weights(resumed.state_dict(), unbroken.state_dict())
    assert history[-1]["loss"] < history[1]["loss"]
    assert resumed.validate() == best_epoch(history)["validation"] > 80


@pytest.mark.parametrize("later", [40, 50])
def test_training_that_never_beats_its_start_keeps_the_starting_weights(later):
    task, scores = episodic(), iter([50, later])
    task.epochs, task.steps, task.validate = 1, 5, lambda: next(scores)
    start = deepcopy(task.state_dict())
    assert best_epoch(train(task))["epoch"] == 0
    moved = [name for name, weight in task.state_dict().items() if not weight.equal(start[name])]
    assert moved
    assert all("autoencoder" in name for name in moved), "validation says nothing of the decoder"


def test_pretraining_learns_with_rotations_and_the_papers_similarity():
    task = pretraining(rotation_weight=0.5, similarity_weight=0.2)
    before = [layer.weight.clone() for layer in (task.rotation, task.similarity.variance)]
    assert best_epoch(train(task))["validation"] > 80
    assert not task.rotation.weight.equal(before[0])
    assert not task.similarity.variance.weight.equal(before[1])


@pytest.mark.parametrize("side", [16, 32, 84, 128])
@pytest.mark.parametrize("dimensions", [0, 64, 768])
def test_the_latent_is_at_most_a_third_of_the_picture(side, dimensions):
    autoencoder, pictures = Autoencoder(side, 8, True, dimensions), torch.rand(1, side, side, 3)
    assert autoencoder.posterior(pictures).mean.numel() + autoencoder.shared <= pictures.numel() / 3
    assert autoencoder(pictures, torch.zeros(1, dimensions)).shape == pictures.shape


@pytest.mark.parametrize("change", sorted(set(AugmentSettings.model_fields) - {"views"}))
def test_each_augmentation_reaches_the_training_batch(change):
    plain = episodic(NOTHING).batch(np.random.default_rng(0), 0)
    changed = episodic(NOTHING.model_copy(update={change: 1})).batch(np.random.default_rng(0), 0)
    assert not torch.equal(plain["pixels"], changed["pixels"])


def test_augmentation_follows_its_seed_and_varies_by_picture():
    augmenter, twins = Augmenter(AugmentSettings(), 32), scene_part([0]).pixels[[0] * 6, 0]
    assert (augmenter(twins, 1) == augmenter(twins, 1)).all()
    assert (augmenter(twins, 1) != augmenter(twins, 2)).any()
    assert len(np.unique(augmenter(twins, 1), axis=0)) > 3


def test_a_mixed_label_is_the_share_of_each_photo():
    mix = Mix.draw(20, 4, AugmentSettings(mixup=0.5, cutmix=0.5), np.random.default_rng(0))
    labels = torch.arange(20) % 2
    share = mix.targets(labels, 2)[:, 1]
    assert ((share > 0) & (share < 1)).any()
    assert torch.allclose(
        mix.pictures(labels.view(-1, 1, 1, 1).expand(-1, 8, 8, 3)).mean((1, 2, 3)), share
    )
    assert torch.allclose(mix.tokens(labels.view(-1, 1, 1).expand(-1, 17, 5)).mean((1, 2)), share)


@pytest.mark.parametrize("distance", DISTANCES)
def test_each_autoencoder_learns_to_reconstruct(distance):
    settings = PARAMS.train.model_copy(update={"epochs": 1, "episodes": 12, "learning_rate": 0.001})
    history = train(
        Reconstruction(distance, settings, scene_part(range(8), 16), scene_part([9], 16))
    )
    assert history[1]["validation"] > history[0]["validation"]


def test_two_ranks_keep_equal_weights_and_match_one_process(tmp_path):
    launcher = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    call(
        "torchrun",
        *launcher,
        "-m",
        "tests.training.test_training",
        tmp_path,
        env={"GLOO_SOCKET_IFNAME": "lo"},
    )
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert same_weights(first["weights"], second["weights"])
    assert first["accuracy"] == pytest.approx(best_epoch(train(episodic()))["validation"], abs=6)


if __name__ == "__main__":  # One of the ranks above.
    accuracy = best_epoch(train(task := episodic()))["validation"]
    result = {"weights": task.state_dict(), "accuracy": accuracy}
    torch.save(result, f"{sys.argv[1]}/{torch.distributed.get_rank()}.pt")
