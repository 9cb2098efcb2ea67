import json
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
import requests

from fsl import Classifier, InputError
from pipelines.kit.making import check_replaceable
from pipelines.kit.wheels import SYSTEMS, _lacking, gather_wheels
from pipelines.project.processes import supervised
from tests import ground, shores
from tests.helpers import ROOT, free_port, fsl, is_up, wait_until, write_clip


def test_a_moved_kit_installs_offline_and_sorts_as_the_whole_product(
    model_folder, finished_project, labelled, survey_photos, tmp_path
):
    trained = finished_project / "build/trained/method"
    fsl("kit", made := tmp_path / "made", "--model", trained)
    sizes = (path.stat().st_size for path in made.rglob("*") if "models" not in path.parts)
    assert sum(sizes) <= 450e6
    check_replaceable(made)
    kit, closed = made.rename(tmp_path / "a stick #1"), f"http://127.0.0.1:{free_port()}"
    offline = {"HOME": str(tmp_path), "HF_ENDPOINT": closed, "PIP_INDEX_URL": closed}
    offline |= {"http_proxy": closed, "https_proxy": closed}

    def run(*command, fails=False):
        done = subprocess.run(command, env=offline, cwd=tmp_path, capture_output=True, text=True)
        assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stderr

    (wheel := next(kit.glob("wheels/numpy*"))).rename(tmp_path / "away")
    assert "Copy the kit again" in run(sys.executable, kit / "install.py", fails=True)
    (tmp_path / "away").rename(wheel)
    run(sys.executable, kit / "install.py")
    installed = {path.name for path in kit.glob(".venv/lib/*/site-packages/*")}
    assert not installed & {"torch", "dvc", "mlflow", "prefect"}
    with pytest.raises(InputError, match="would be lost"):
        check_replaceable(kit)

    command = kit / ".venv/bin/fsl"
    run(command, "fit", labelled, "--unlabelled", survey_photos, "-o", "model")
    for there, here in (("model", model_folder), (kit / "models/method", trained)):
        run(command, "predict", there, survey_photos, "-o", "out.csv")
        ours, whole = (
            pd.read_csv(tmp_path / "out.csv"),
            Classifier.load(here).predict(survey_photos),
        )
        assert list(ours.label) == list(whole.label)
        assert list(ours.confidence) == pytest.approx(list(whole.confidence), abs=0.02)
    clip = write_clip(tmp_path / "clip.mp4", [("fire", 1)])
    outputs = [f"-oall.{kind}" for kind in ("csv", "html", "geojson", "gpkg", "kmz", "gpx")]
    run(command, "predict", "model", clip, ground.write_raster(tmp_path / "after.tif"), *outputs)
    run(command, "evaluate", "model", labelled)
    run(command, "search", survey_photos, "--like", labelled / "fire/0.jpg", "-o", "hits.csv")

    shores.write_frames(tmp_path / "frames", [1])
    rows = ["path,label,point", "frames/1.jpg,land,20 100", "frames/1.jpg,water,300 100"]
    (tmp_path / "points.csv").write_text("\n".join(rows))
    run(command, "fit", "points.csv", "-o", "cover")
    run(command, "predict", "cover", "frames", "-o", "cover.html", "--masks", "masks")
    assert (tmp_path / "masks/1.png").exists()

    houses = [ground.house(10 + 12 * n, 10 + 12 * n) for n in range(8)]
    ground.write_geojson(tmp_path / "houses.geojson", houses)
    shutil.copy(tmp_path / "after.tif", tmp_path / "before.tif")
    review = [command, "review", "after.tif", "--footprints", "houses.geojson", "--no-browser"]
    review += ["--before", "before.tif", "-o", "review", "--port", port := free_port()]
    with supervised(list(map(str, review)), env=offline, cwd=tmp_path):
        wait_until(lambda: is_up(f"http://127.0.0.1:{port}/api/state"))

        def api(path, body=None):
            address = f"http://127.0.0.1:{port}/api/{path}"
            reply = requests.request("GET" if body is None else "POST", address, json=body)
            assert reply.ok, reply.text
            return reply.json()

        wait_until(lambda: (state := api("state"))["complete"] and len(state["queue"]) > 1)
        for name, photo in zip(("damaged", "intact"), api("state")["queue"], strict=False):
            api("classes", {"name": name})
            api(f"photos/{photo['id']}", {"label": name})
        api(f"photos/{api('checks', {})[0]['id']}", {"label": "intact"})
        assert "counts.csv" in api("results", {})["files"]

    for others in (
        ["init", "project"],
        ["run"],
        ["export", "model", "-o", "model.onnx"],
        ["search", "frames", "--text", "a fire", "-o", "words.csv"],
        ["fit", labelled, "--encoder", "best", "-o", "best"],
    ):
        assert "a kit does not have" in run(command, *others, fails=True)


@pytest.mark.parametrize("name", sorted(SYSTEMS.keys() - {"linux"}))
def test_every_other_system_has_wheels_of_the_installed_versions(name, tmp_path):
    gather_wheels(tmp_path, SYSTEMS[name], python := "{}.{}".format(*sys.version_info))
    assert not list(_lacking(tmp_path, SYSTEMS[name], python))
    (runtime,) = tmp_path.glob("onnxruntime-*")
    assert runtime.stem.endswith(SYSTEMS[name].machine.lower())


def test_a_kit_for_another_system_gets_what_only_that_one_needs(tmp_path):
    needs = ['colorama>=0.4; os_name == "nt"', 'old; python_version < "3.12"', 'x; extra == "all"']
    with zipfile.ZipFile(tmp_path / "some_lib-1-py3-none-any.whl", "w") as wheel:
        lines = (f"Requires-Dist: {one}\n" for one in [*needs, "Some.Lib"])
        wheel.writestr("some_lib-1.dist-info/METADATA", "".join(lines))
    assert list(_lacking(tmp_path, SYSTEMS["windows"], "3.13")) == ["colorama>=0.4"]
    assert list(_lacking(tmp_path, SYSTEMS["macos"], "3.11")) == ["old"]


def test_the_installer_names_the_python_that_it_needs(tmp_path):
    shutil.copy(ROOT / "pipelines/kit/install.py", tmp_path)
    about = {"system": "Windows", "machine": "AMD64", "python": "3.99", "files": {}}
    (tmp_path / "kit.json").write_text(json.dumps(about))
    done = subprocess.run([sys.executable, tmp_path / "install.py"], capture_output=True, text=True)
    assert done.returncode and "is for Python 3.99 on Windows (AMD64)" in done.stderr
    assert not (tmp_path / ".venv").exists()
