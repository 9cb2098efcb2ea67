"""What Linux on a CPU can show of Windows, Apple's MPS and several GPUs."""

import mimetypes
import ntpath
import os
from pathlib import Path

import pytest
import torch
from fastapi.testclient import TestClient
from torch import nn

from fsl import Survey
from fsl.core import files
from fsl.core.errors import InputError
from fsl.labels.finder import PhotoFinder
from fsl.networks import devices
from fsl.review.server import create_app
from fsl.review.session import Session
from fsl.training import loop, ranks
from pipelines.project.processes import supervised


def test_a_card_in_another_drive_is_named_in_full(tmp_path, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("E:/a.jpg", "C:/review"))
    assert files.relative_path(Path("/card/a.jpg"), tmp_path) == "/card/a.jpg"


def test_a_drive_that_is_not_there_holds_no_photo(tmp_path, monkeypatch):
    finder = PhotoFinder(tmp_path)
    monkeypatch.setattr(os.path, "exists", lambda _: False)
    assert finder.at(Path("/card/a.jpg")) is None


def test_the_page_keeps_its_types_whatever_the_registry_says(labelled, tmp_path):
    mimetypes.add_type("text/plain", ".js")
    client = TestClient(create_app(Session(Survey(labelled, folder=tmp_path, encode=False))))
    assert client.get("/review.js").headers["content-type"].startswith("text/javascript")


def test_without_process_groups_the_pipeline_says_so(monkeypatch):
    monkeypatch.delattr(os, "killpg")
    with pytest.raises(InputError, match="WSL"), supervised(["true"]):
        pass


@pytest.mark.parametrize(("methods", "workers"), [(["fork", "spawn"], 4), (["spawn"], 0)])
@pytest.mark.filterwarnings("ignore:This DataLoader")
def test_each_rank_gets_its_share_of_workers_if_they_can_fork(monkeypatch, methods, workers):
    monkeypatch.setattr(ranks, "CORES", 8)
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setattr("multiprocessing.get_all_start_methods", lambda: methods)
    assert loop._loader(loop.Task(), [0], torch.device("cuda")).num_workers == workers


def test_more_processes_than_gpus_are_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    devices.check_processes(2, torch.device("cuda"))
    devices.check_processes(8, torch.device("cpu"))
    for count, device in ((3, "cuda"), (2, "mps")):
        with pytest.raises(InputError, match=f"processes: {count} is more"):
            devices.check_processes(count, torch.device(device))


def test_nothing_is_channels_last_on_mps(monkeypatch):
    on_mps = devices.memory_format(torch.device("mps"))
    monkeypatch.setattr(devices, "memory_format", lambda _: on_mps)
    layer = nn.Conv2d(3, 4, 3).to(memory_format=torch.channels_last)
    planes = devices.as_planes(torch.zeros(2, 8, 8, 3))
    assert devices.moved(layer, torch.device("cpu"))(planes).is_contiguous()
