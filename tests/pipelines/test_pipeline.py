"""The real DVC, Optuna, MLflow and Prefect together, on the tiny recipe."""

import json
import shutil
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest
import requests
from filelock import FileLock
from mlflow import MlflowClient

from fsl.datasets.scenes import EVENTS
from tests.helpers import (
    CLASSES,
    ROOT,
    background,
    call,
    commit_all,
    files,
    free_port,
    fsl,
    is_up,
    read,
    wait_until,
    write_scenes,
)


def test_a_run_reports_tunes_and_registers(finished_project):
    test, fid = (
        read(finished_project, "reports/metrics.json")["test"],
        read(finished_project, "reports/fid.json"),
    )
    assert test["1shot"]["accuracy"] > 70
    assert test["macro_f1"] > 80
    history = read(finished_project, "reports/training.json")
    assert max(epoch["validation"] for epoch in history) > history[0]["validation"] + 10
    assert test["5shot"]["ways"] == 3
    assert fid["fid"] is None
    assert fid["l1"] < 0.05 < fid["mean_image_l1"]
    trials = read(finished_project, "reports/trials.json")
    assert (trials[0]["method.attbhfa.temperature"], trials[0]["method.attbhfa.cce_weight"]) == (
        0.01,
        0.5,
    )

    client = MlflowClient(*[f"sqlite:///{finished_project}/mlflow.db"] * 2)
    version = client.get_model_version_by_alias("disaster-fsl", "champion")
    run = client.get_run(version.run_id)
    winner = max(trials, key=lambda trial: trial["validation"])
    assert float(run.data.params["train.learning_rate"]) == winner["train.learning_rate"]
    assert run.data.metrics["test.1shot.accuracy"] == test["1shot"]["accuracy"]
    assert len(client.get_metric_history(version.run_id, "validation")) == 4
    assert version.description.startswith("### Version 1 of disaster-fsl was promoted")
    assert list(read(finished_project, "reports/selection.json")["scores"]) == [
        "ATTBHFA-Net",
        "Linear head",
    ]
    assert [len(version.tags[key]) for key in ("git_commit", "data_hash")] == [40, 64]
    runs = client.search_runs([run.info.experiment_id])
    assert sum("mlflow.parentRunId" in run.data.tags for run in runs) == 2
    assert "models:/disaster-fsl/1" in finished_project.with_name("first-run.txt").read_text()


def test_the_report_is_one_page(finished_project, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((finished_project / "reports/index.html").as_uri())
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4
    text = page.inner_text("main")
    assert text.startswith("Version 1 of disaster-fsl was promoted")
    for wanted in ("UTC", "63 labelled photos of 3 classes", "@champion", "3-way 1-shot"):
        assert wanted in text
    assert asked == [page.url]


def test_dvc_shows_results_and_reruns_only_what_changed(project):
    assert json.loads(call("dvc", "status", "--json", cwd=project).stdout) == {}
    assert "test.1shot.accuracy" in call("dvc", "metrics", "show", cwd=project).stdout
    plots = json.loads(call("dvc", "plots", "show", "--json", cwd=project).stdout)
    assert len(plots["data"]) == 3
    assert not plots.get("errors")
    (record := project / ".fsl/code/pipelines/stages/fid.py").write_text(
        (code := record.read_text()) + "new"
    )
    assert list(json.loads(call("dvc", "status", "--json", cwd=project).stdout)) == ["fid"]
    record.write_text(code)
    commit_all(project)
    done = call("dvc", "exp", "run", "-S", "evaluate.shots=[1,9]", cwd=project)
    ran = [
        line.split("'")[1] for line in done.stdout.splitlines() if line.startswith("Running stage")
    ]
    assert ran == ["evaluate", "register", "report"]
    assert read(project, "reports/metrics.json")["test"]["9shot"]["accuracy"] is None
    assert read(project, "build/registration.json")["version"] == 1
    assert "build/arrays" not in call("git", "ls-files", cwd=project).stdout


def test_a_second_run_waits_its_turn_restores_photos_and_changes_nothing(
    project, finished_project, tmp_path
):
    before = files(finished_project / "mlartifacts"), (project / "dvc.lock").read_text()
    shutil.rmtree(project / "data")
    with ExitStack() as stack:
        with FileLock(project / ".fsl/state/run.lock"):
            run = stack.enter_context(
                background("fsl", "run", log=(log := tmp_path / "log"), cwd=project)
            )
            wait_until(lambda: "Another run is under way" in log.read_text())
        assert run.wait(300) == 0
    assert "[" not in log.read_text()
    assert "The champion is version 1" in log.read_text()
    assert (files(finished_project / "mlartifacts"), (project / "dvc.lock").read_text()) == before
    client = MlflowClient(*[f"sqlite:///{project}/mlflow.db"] * 2)
    assert client.get_model_version_download_uri("disaster-fsl", 1).startswith(str(project))
    moved = project.rename(project.with_name("moved"))
    fsl("predict", "models:/disaster-fsl@champion", "data/fire", "-o", "out.csv", cwd=moved)
    assert (pd.read_csv(moved / "out.csv").label == "fire").mean() > 0.8


@pytest.mark.parametrize("remote", ["folder", "s3"])
def test_push_clone_and_pull_restore_photos_and_model(project, tmp_path, remote):
    port, clone = free_port(), tmp_path / "clone"
    address = f"http://127.0.0.1:{port}"
    keys = {
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    keys |= {"AWS_ENDPOINT_URL": address, "AWS_DEFAULT_REGION": "us-east-1"}
    with ExitStack() as stack:
        if remote == "s3":
            stack.enter_context(
                background("moto_server", "-H", "127.0.0.1", "-p", port, log=tmp_path / "log")
            )
            wait_until(lambda: is_up(address))
            requests.put(f"{address}/photos", timeout=30).raise_for_status()
        url = "s3://photos/dvc" if remote == "s3" else tmp_path / "remote"
        call("dvc", "remote", "add", "--default", "shared", url, cwd=project)
        commit_all(project)
        call("dvc", "push", cwd=project, env=keys)
        call("git", "clone", project, clone)
        call("dvc", "pull", cwd=clone, env=keys)
    assert sorted(path.name for path in (clone / "data").iterdir()) == CLASSES
    for folder in ("data", "build/model"):
        assert files(clone / folder) == files(project / folder)
    if remote == "folder":
        assert "Registered as models:/disaster-fsl/1" in call("dvc", "repro", cwd=clone).stderr


def test_the_wheel_makes_projects(tmp_path):
    call("python", "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), installed := tmp_path / "installed", "zip")
    environment = {"PYTHONPATH": str(installed)}
    fsl("init", "p", cwd=tmp_path, env=environment)
    assert (installed / "pipelines/template/dvc.yaml").exists()
    assert "synthetic" in call("dvc", "repro", "split", cwd=tmp_path / "p", env=environment).stderr


def test_benchmark_writes_tables_and_runs(project):
    fsl(
        "benchmark",
        "--methods",
        "projected_protonet,tim,linear,probe",
        "--trials",
        "2",
        "--set",
        "train.episodes=10",
        "--shots",
        "1",
        "--repeats",
        "2",
        "--set",
        "pretrain.epochs=8",
        "--set",
        "pretrain.batch_size=12",
        "--set",
        "pretrain.learning_rate=0.03",
        "--set",
        "train.epochs=1",
        cwd=project,
    )
    table = pd.read_csv(project / "reports/benchmark-own-methods.csv")
    assert list(table.method) == [
        "ProtoNet with a projection",
        "TIM (transductive)",
        "Linear head",
        "Linear probe",
    ]
    assert list(table.trained) == ["yes", "no", "no", "yes"]
    assert list(table.learning_rate.notna()) == [True, False, False, False]
    assert table["1-shot"].between(60, 100).all()
    assert " ± " in (project / "reports/benchmark-own-methods.md").read_text()
    client = MlflowClient(f"sqlite:///{project}/mlflow.db")
    runs = client.search_runs(
        [client.get_experiment_by_name("disaster-fsl").experiment_id],
        "params.method = 'ProtoNet with a projection'",
    )
    assert runs[0].data.metrics["1-shot"] == table["1-shot"][0]


def test_novel_classes_with_the_linear_head_on_the_best_encoder(tmp_path):
    """The test classes are new to the model, and so are the validation classes of the gate."""
    photos = write_scenes(tmp_path / "photos", list(EVENTS)[:7], range(8), zoom=True)
    fsl("init", project := tmp_path / "project")
    settings = [
        "split.by=class",
        "method.name=linear",
        "encoder.name=best",
        "encoder.size=112",
        "encoder.grid=2",
        "augment.views=0",
    ]
    settings += ["tune.trials=0", "evaluate.episodes=50", "train.validation_episodes=20"]
    done = fsl("run", "--images", photos, *(f"--set={one}" for one in settings), cwd=project)
    classes = pd.read_csv(project / "build/manifest.csv").groupby("part").label.agg(set)
    assert sum(map(len, classes)) == 7
    test, model = (
        read(project, "reports/metrics.json")["test"],
        read(project, "build/model/model.json"),
    )
    assert (set(test["classes"]), set(model["classes"])) == (classes["test"], classes["train"])
    assert test["5shot"]["accuracy"] > 90
    assert test["5shot"]["ci95"] > 10, "sixteen photos cannot give a narrow interval"
    assert (model["head"]["name"], model["encoder"]["name"]) == ("linear", "best")
    assert "Linear head on your own photos (novel classes" in done.stdout
    assert "Version 1 was promoted" in done.stdout


def test_the_fid_stage_scores_reconstructions(project):
    params = project / "params.yaml"
    params.write_text(params.read_text().replace("images: 0 ", "images: 6 "))
    call("dvc", "repro", "--single-item", "fid", cwd=project)
    fid = read(project, "reports/fid.json")
    assert (fid["images"], fid["extractor"]) == (6, "inception_v3.tv_in1k")
    assert 1 < fid["fid"] < 1000
    assert 1 < fid["fid_of_other_photos"] < 1000


def test_one_row_of_the_reconstruction_study_is_scored_beside_other_photos(project):
    sizes = ["--set=train.epochs=1", "--set=train.episodes=40", "--set=fid.images=6"]
    fsl("benchmark", "reconstruction", "--methods=Hellinger", *sizes, cwd=project)
    (row,) = pd.read_csv(project / "reports/benchmark-own-reconstruction.csv").to_dict("records")
    assert (row["method"], row["images"]) == ("Hellinger", 6)
    assert row["L1"] < 0.1 and row["FID"] > 0 and row["FID of other photos"] > 0
    refused = fsl("benchmark", "dbrn", "--methods=KL", cwd=project, fails=True)
    assert "Choose from dbrn-baseline" in refused.stderr


def test_photos_added_to_a_copy_of_a_named_set_are_used(tmp_path):
    fsl("init", project := tmp_path / "project")
    copy = write_scenes(tmp_path / "AIDER", CLASSES, range(6))
    for total in (18, 21):
        options = ["--dataset=aider", f"--images={copy}", "--recipe=tiny", "--methods=protonet"]
        fsl("benchmark", *options, "--set=train.epochs=1", "--set=train.episodes=1", cwd=project)
        assert len(pd.read_csv(project / "build/manifest.csv")) == total
        write_scenes(copy, CLASSES, [6])


def test_a_broken_download_is_retried_and_other_failures_are_not(project):
    asked = []

    class Busy(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            # A second attempt fails in a way that no third can mend.
            (project / "params.yaml").write_text("train: {epochs: none}")
            self.send_error(503)

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = {"FSL_MIRROR": f"http://127.0.0.1:{server.server_port}"}
        done = fsl("run", "--dataset", "aider", cwd=project, env=mirror, fails=True)
        server.shutdown()
    assert asked == ["/AIDER.zip"]
    assert "broke off" not in done.stderr.splitlines()[-1]


def test_a_full_disk_is_one_message_and_leaves_nothing_half_written(project):
    shutil.rmtree(project / "build/arrays")
    script = "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000,) * 2);"
    script += "runpy.run_module('pipelines.stages', run_name='__main__')"
    assert "disk is full" in call("python", "-c", script, "embed", cwd=project, fails=True).stderr
    assert not [*project.glob("build/arrays"), *project.glob("build/.*partial*")]
