"""The gate, the aliases, the inbox and serving, on a real registry."""

import base64
import os
import re
import shutil
from contextlib import closing
from dataclasses import replace
from importlib import metadata
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fsl import Classifier, InputError
from fsl.datasets.manifest import read_entries
from fsl.evaluation.evidence import Contender, Evidence
from fsl.features.cache import Cache
from pipelines.flows.inbox import sort_inbox
from pipelines.project import paths
from pipelines.project.params import load_params
from pipelines.registry.gate import judge
from pipelines.registry.pruning import plan_pruning
from pipelines.registry.publishing import publish_run
from pipelines.registry.summary import summarise_version
from pipelines.registry.versions import Registry
from tests.helpers import (
    CLASSES,
    background,
    call,
    files,
    free_port,
    fsl,
    geotag,
    is_up,
    read,
    wait_until,
    write_clip,
    write_scenes,
)


@pytest.fixture
def registry(project, monkeypatch):
    monkeypatch.chdir(project)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")  # MLflow sets it; this puts it back afterwards.
    yield Registry("disaster-fsl")
    mlflow.set_tracking_uri(None)


def submit(registry, model, **changes):
    """Register a model, and return what the gate says of it."""
    model.save(paths.MODEL)
    params = load_params().changed(changes)
    judge(registry, number := publish_run(params)["version"], params, read_entries(paths.MANIFEST))
    return summarise_version(registry, number)


def trained(number=0, *, spoiled=False):
    """The configured method, as fitted to the training part. Each number gives another file."""
    model = Classifier.load(paths.METHOD)
    model.head.inverse_temperature *= 1 + number / 10
    if spoiled:
        model.head.state["mean"] = model.head.state["mean"].roll(1, 1)
    return model


def test_a_bad_model_is_refused_and_a_rollback_sticks(registry):
    refused = submit(registry, trained(spoiled=True))
    assert "Version 2 was refused" in refused.sentence
    assert "Next:    Sort photos with the champion, version 1" in refused.text()
    assert "/2" not in refused.text()
    assert "| oil_spill | 6 | 0.0 (-" in registry.version(2).description
    assert registry.aliases() == {"champion": 1, "challenger": 2}

    registry.client.set_registered_model_alias("disaster-fsl", "champion", "2")
    assert "Version 3 was promoted" in submit(registry, trained()).sentence
    assert "Version 2" in fsl("rollback").stdout
    assert submit(registry, trained()).champion == 2
    assert len(registry.versions()) == 3
    assert "Version 3" in fsl("promote").stdout
    assert [registry.rollback(), registry.rollback()] == [2, 1]
    with pytest.raises(InputError, match="no earlier champion"):
        registry.rollback()
    assert "champion" in fsl("models").stdout.splitlines()[1]

    registry.client.delete_registered_model_alias("disaster-fsl", "champion")
    assert "refused: mean recall" in submit(registry, trained(1, spoiled=True)).sentence
    assert "champion" not in registry.aliases()


def test_what_cannot_be_compared_fairly_is_held(registry):
    tie = submit(registry, trained())
    assert (tie.outcome, registry.version(2).tags["gate.photos"]) == ("held", "18")
    assert f"About {tie.more_labels:,} more labels would settle it" in tie.text()
    seen = frozenset(entry.sample.id for entry in read_entries(paths.MANIFEST, "test"))
    assert (
        "held: too few labelled" in submit(registry, replace(trained(), trained_on=seen)).sentence
    )
    other_set = {"data.name": "aider", "data.images": "build/download"}
    assert "held: the champion is of another" in submit(registry, trained(1), **other_set).sentence
    assert registry.aliases()["champion"] == 1


def test_refitting_judges_classes_that_the_model_never_had(registry):
    photos = [e._replace(label=f"new {e.label}") for e in read_entries(paths.MANIFEST, "test")]
    scores = Evidence.gather([Contender(trained())], photos, novel=True).paired()
    assert scores.classes == ["new fire", "new flood", "new oil_spill"]
    assert (scores.photos.tolist(), scores.macro_f1[0] > 70) == ([6, 6, 6], True)


def test_pruning_shows_first_and_spares_aliases_rollback_targets_and_labels(registry, project):
    for number in range(4):
        submit(registry, trained(number))
    registry.promote(2)
    registry.client.set_registered_model_alias("disaster-fsl", "pinned", "3")
    encoders = [*project.glob("mlartifacts/**/encoder.safetensors")]
    assert (len(encoders), len({file.stat().st_ino for file in encoders})) == (5, 1)

    checkpoint = next(project.glob(".fsl/state/checkpoints/train/*.pt"))
    (older := checkpoint.with_stem("older")).write_bytes(b"weights")
    os.utime(older, (0, 0))
    archived = read_entries(paths.MANIFEST)[0].sample
    with closing(Cache("sketch-test", paths.state("cache"))) as cache:
        paths.state("cache").mkdir(exist_ok=True)
        for checksum in (archived.checksum, "of the inbox"):
            cache.put(f"{checksum} None None", {"vector": np.zeros(3)})
    (project / "build/best.yaml").write_text("{}")
    call("dvc", "commit", "--force", "tune", cwd=project)
    photos = files(project / "data")

    shown = fsl("prune", "--keep", 0, cwd=project).stdout
    assert re.findall(r"version (\d)", shown) == ["4"]
    for kind in ("1 checkpoint", "1 cache entries", "in DVC's cache", "Nothing was removed"):
        assert kind in shown
    assert (len(registry.versions()), older.exists()) == (5, True)
    unattended = plan_pruning(load_params().changed({"prune.keep_versions": 0}), unattended=True)
    assert not [removal for removal in unattended if "version" in removal.what]

    fsl("prune", "--keep", 0, "--yes", cwd=project)
    assert [int(version.version) for version in registry.versions()] == [1, 2, 3, 5]
    assert len([*project.glob("mlartifacts/**/encoder.safetensors")]) == 4
    assert (checkpoint.exists(), older.exists()) == (True, False)
    assert not plan_pruning(load_params())
    shutil.rmtree(project / "data")
    call("dvc", "checkout", "data.dvc", cwd=project)
    assert files(project / "data") == photos

    del os.environ["MLFLOW_TRACKING_URI"]  # MLflow has set it.
    os.chdir(moved := project.rename(project.with_name("moved")))
    registry = Registry("disaster-fsl")
    assert [int(version.version) for version in registry.versions()] == [1, 2, 3, 5]
    assert registry.aliases() == {"champion": 2, "challenger": 5, "pinned": 3}
    assert registry.client.get_model_version_download_uri("disaster-fsl", 5).startswith(str(moved))
    assert registry.load(registry.rollback()).classes == CLASSES


def test_a_run_works_after_the_experiment_was_deleted(registry, project):
    for experiment in registry.client.search_experiments(filter_string="name != 'Default'"):
        registry.client.delete_experiment(experiment.experiment_id)
    assert "The champion is version 1" in fsl("run", cwd=project).stdout
    experiment = registry.client.get_experiment_by_name("disaster-fsl")
    assert experiment.tags["mlflow.experimentKind"] == "custom_model_development"
    run = registry.client.get_run(read(project, "build/registration.json")["run"])
    assert run.info.experiment_id == experiment.experiment_id
    assert "validation" in run.data.metrics
    assert registry.load(1).classes == CLASSES


def test_the_inbox_sorts_each_photo_once_and_waits_for_copies(registry, project):
    def sorted_so_far():
        sort_inbox(load_params())
        return sorted(
            path for table in project.glob("sorted/*.csv") for path in pd.read_csv(table).path
        )

    done, fresh, stalled = sorted(write_scenes(project / "inbox", ["fire"], range(3)).glob("*/*"))
    content = stalled.read_bytes()
    stalled.write_bytes(content[:1000])
    for path in (done, stalled):
        os.utime(path, (0, 0))
    os.utime(fresh)
    assert sorted_so_far() == ["inbox/fire/0.jpg"]
    stalled.write_bytes(content)
    for path in (done, fresh, stalled):
        os.utime(path, (1, 1))
    assert sorted_so_far() == sorted_so_far() == [f"inbox/fire/{number}.jpg" for number in range(3)]


def test_the_inbox_counts_what_it_could_not_read_and_passes_over_copies(registry, project):
    params = load_params().changed({"inbox.settle_seconds": 0})
    photo, other = sorted(write_scenes(inbox := project / "inbox", ["fire"], range(2)).glob("*/*"))
    (inbox / "broken.jpg").write_bytes(b"not a photo")
    (clip := write_clip(inbox / "clip.mp4", [("fire", 1)])).write_bytes(clip.read_bytes()[:500])
    shutil.copy(photo, inbox / "twin.jpg")
    assert str(sort_inbox(params)).startswith("2 sorted, 2 unreadable, 1 passed over as copies.")
    photo.rename(inbox / "renamed.jpg")
    geotag(other)
    assert str(sort_inbox(params)).startswith("0 sorted, 2 unreadable, 2 passed over as copies.")
    assert str(sort_inbox(params)) == "No new photos."
    rows = pd.concat(map(pd.read_csv, project.glob("sorted/*.csv")))
    assert (len(rows), (rows.status == "unreadable").sum()) == (4, 2)


def test_mlflow_serves_the_champion_with_a_row_for_each_photo(project, tmp_path):
    port, photo = free_port(), project / read_entries(project / paths.MANIFEST, "test")[0].path
    address = f"http://127.0.0.1:{port}"
    serve = [
        "models",
        "serve",
        "-m",
        "models:/disaster-fsl@champion",
        "--env-manager",
        "local",
        "-p",
        port,
    ]
    images = [base64.b64encode(photo.read_bytes()).decode(), str(photo), f"{address}/ping", "AAAA"]
    with background("mlflow", *serve, log=tmp_path / "log", cwd=project):
        wait_until(lambda: is_up(f"{address}/ping"))
        reply = requests.post(
            f"{address}/invocations", json={"inputs": {"image": images}}, timeout=60
        )
    assert "NaN" not in reply.text
    good, *bad = reply.json()["predictions"]
    assert (good["label"], good["p_fire"]) == ("fire", good["confidence"])
    assert [row["status"] for row in bad] == ["unreadable"] * 3


def test_the_model_loads_with_only_its_listed_requirements(registry, project, tmp_path):
    folder = registry.client.get_model_version_download_uri("disaster-fsl", 1)
    waiting, needed = Path(folder, "requirements.txt").read_text().split(), set()
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name not in needed and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            needed.add(name)
            waiting += metadata.requires(name) or []
    (site := tmp_path / "site").mkdir()
    for distribution in map(metadata.distribution, needed):
        for top in {file.parts[0] for file in distribution.files} - {".."}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))
    script = (
        "import base64, sys, mlflow.pyfunc as p; photo = open(sys.argv[2], 'rb').read();"
        "rows = p.load_model(sys.argv[1]).predict({'image': [base64.b64encode(photo).decode()]});"
        "print(rows.label[0])"
    )
    arguments = ["-S", "-c", script, folder, project / "data/flood/0.jpg"]
    assert (
        call("python", *arguments, cwd=tmp_path, env={"PYTHONPATH": str(site)}).stdout == "flood\n"
    )


def test_a_remote_server_gets_the_model_and_gives_it_back(project, tmp_path):
    port = free_port()
    remote = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{port}"}
    (home := tmp_path / "server").mkdir()
    options = {"cwd": home, "env": {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}}
    with background(
        "mlflow", "server", "--port", port, "--workers", 1, log=tmp_path / "log", **options
    ):
        wait_until(lambda: is_up(f"{remote['MLFLOW_TRACKING_URI']}/health"))
        done = fsl("run", cwd=project, env=remote)
    assert "Registered as models:/disaster-fsl/1" in done.stderr
    assert "Version 1 was promoted" in done.stdout
    assert any(home.glob("mlartifacts/**/head.safetensors"))
