"""The GPU path. Without a GPU, only the script that measures it is tried, on the CPU."""

import pandas as pd
import pytest
import torch

from benchmarks.gpu import from_scratch, throughput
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
def test_a_model_sorts_alike_on_the_gpu(model_folder, survey_photos, tmp_path):
    for name, device in (("cpu.csv", {}), ("gpu.csv", CUDA)):
        fsl("predict", model_folder, survey_photos, "-o", tmp_path / name, env=device)
    on_cpu, on_gpu = (pd.read_csv(tmp_path / name).label for name in ("cpu.csv", "gpu.csv"))
    assert (on_cpu == on_gpu).mean() > 0.95


@needs_gpu
@pytest.mark.parametrize("recipe", ["attention-bhs", "dbrn"])
def test_the_pipeline_trains_on_the_gpu(project, recipe):
    settings = (f"--set={key}={value}" for key, value in PRETRAINING.items())
    fsl("run", "--recipe=tiny", f"--recipe={recipe}", *settings, cwd=project, env=CUDA)
    assert read(project, "reports/metrics.json")["test"]["1shot"]["accuracy"] > 70
