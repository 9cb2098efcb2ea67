"""The GPU path. Without a GPU, only the script that measures it is tried, on the CPU."""

from copy import deepcopy

import pandas as pd
import pytest
import torch

from benchmarks.gpu import from_scratch, throughput
from fsl.training.replay import Replayed
from pipelines.project.options import read_recipe
from pipelines.project.params import Params
from tests.helpers import fsl, read, scene_part

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
CUDA = {"FSL_DEVICE": "cuda"}
PRETRAINING = {"pretrain.epochs": 6, "pretrain.batch_size": 16, "pretrain.learning_rate": 0.03}


def test_the_script_for_a_gpu_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    params = Params().changed(read_recipe("tiny") | PRETRAINING | {"train.epochs": 1})
    parts = [scene_part(range(start, start + 12)) for start in (0, 20, 40)]
    assert [row["loop"] for row in throughput(params, parts[0])] == ["plain eager loop", "ours"]
    assert from_scratch("scenes", params, parts)["5-shot"] > 70


@needs_gpu
def test_replayed_steps_learn_what_eager_ones_do_across_a_change_of_shape():
    torch.manual_seed(0)
    device, nn = torch.device("cuda"), torch.nn
    start = nn.Sequential(nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 1)).to(device)
    batches = [{"x": torch.randn(rows, 6, device=device)} for rows in [16] * 8 + [24] * 8]

    def trained(wrap):
        network = deepcopy(start)
        optimizer = torch.optim.SGD(network.parameters(), 0.1)

        def gradients(batch):
            optimizer.zero_grad()
            (loss := (network(batch["x"]) - batch["x"][:, :1]).square().mean()).backward()
            return {"loss": loss.detach()}

        step, losses = wrap(gradients), []
        for batch in batches:
            losses.append(step(batch)["loss"].item())
            optimizer.step()
        return losses, network.state_dict()

    torch.testing.assert_close(trained(lambda step: Replayed(step, device)), trained(lambda s: s))


@needs_gpu
def test_every_method_trains_and_scores_on_the_gpu(project):
    settings = (f"--set={key}={value}" for key, value in PRETRAINING.items())
    fsl("benchmark", "--recipe=tiny", *settings, "--set=train.epochs=1", cwd=project, env=CUDA)
    table = pd.read_csv(project / "reports/benchmark-own-methods.csv")
    assert len(table) > 10
    assert table["1-shot"].median() > 70


@needs_gpu
def test_a_model_sorts_alike_on_the_gpu(model_folder, survey_photos, tmp_path):
    for name, device in (("cpu.csv", {}), ("gpu.csv", CUDA)):
        fsl("predict", model_folder, survey_photos, "-o", tmp_path / name, env=device)
    on_cpu, on_gpu = (pd.read_csv(tmp_path / name).label for name in ("cpu.csv", "gpu.csv"))
    assert (on_cpu == on_gpu).mean() > 0.95


@needs_gpu
@pytest.mark.parametrize(("recipe", "compiled"), [("attention-bhs", "true"), ("dbrn", "false")])
def test_the_pipeline_trains_on_the_gpu(project, recipe, compiled):
    values = PRETRAINING | {"pretrain.compile": compiled}
    settings = (f"--set={key}={value}" for key, value in values.items())
    fsl("run", "--recipe=tiny", f"--recipe={recipe}", *settings, cwd=project, env=CUDA)
    assert read(project, "reports/metrics.json")["test"]["1shot"]["accuracy"] > 70
