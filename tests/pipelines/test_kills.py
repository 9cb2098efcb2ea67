"""A run that is killed in every one of its stages ends as one that never was."""

import os
import shutil
import signal
from contextlib import suppress

import psutil
import pytest
import requests

from pipelines.project.params import read_yaml
from tests.helpers import (
    ROOT,
    background,
    files,
    free_port,
    fsl,
    is_up,
    processes_in,
    read,
    wait_until,
)


def kill_with_descendants(run):
    for process in [*(leader := psutil.Process(run.pid)).children(recursive=True), leader]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def prefect(tmp_path_factory):
    """One server for all the runs, which saves each from starting its own."""
    home, port = tmp_path_factory.mktemp("prefect"), free_port()
    start = ["server", "start", "--no-ui", "--analytics-off", "--host", "127.0.0.1", "--port", port]
    with background("prefect", *start, log=home / "log", env={"PREFECT_HOME": str(home)}):
        wait_until(lambda: is_up(f"http://127.0.0.1:{port}/api/health"))
        yield {"PREFECT_HOME": str(home), "PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}


def test_sigkill_in_every_stage(finished_project, prefect, tmp_path):
    """The photos are only copied into data/, and a URL would misread the project's name."""
    fsl("init", project := tmp_path / "a%20b #1?")
    shutil.copytree(finished_project / "data", project / "data", dirs_exist_ok=True)
    log, moments = tmp_path / "log", []
    for name, stage in read_yaml(ROOT / "dvc.yaml")["stages"].items():
        first, *_ = [*stage.get("metrics", []), *stage["outs"]]
        output = project / (first if isinstance(first, str) else next(iter(first)))
        # A stage is most at risk between its first output and DVC's record of it.
        moments.append((name, output.exists, kill_with_descendants))
    names = [name for name, *_ in moments]
    in_the_middle = [
        ("register", lambda: any(project.glob("mlartifacts/models/*")), kill_with_descendants),
        (
            "train",
            lambda: any(project.glob(".fsl/state/checkpoints/train/[!.]*.pt")),
            lambda run: run.kill(),
        ),
        ("tune", lambda: "Trial 1" in log.read_text(), lambda run: os.kill(run.pid, signal.SIGINT)),
    ]
    for moment in in_the_middle:
        moments.insert(names.index(moment[0]), moment)

    said = ""
    for name, has_come, stop in moments:
        with background("fsl", "run", "--recipe", "tiny", log=log, cwd=project, env=prefect) as run:
            wait_until(lambda: has_come() or run.poll() is not None, 400, pause=0.002)  # noqa: B023
            assert run.poll() is None, log.read_text()
            stop(run)
            wait_until(lambda: not processes_in(project), 60)
        said += log.read_text()
        assert f"[{name}]" in said
    runs = requests.post(f"{prefect['PREFECT_API_URL']}/flow_runs/filter", timeout=60).json()
    assert [run["state_type"] for run in runs].count("CRASHED") >= len(runs) - 1 > len(names)
    done = fsl("run", cwd=project)
    assert "Traceback" not in said
    assert "continuing after epoch" in said
    assert "Version 1 was promoted" in done.stdout
    assert "on your own photos" in done.stdout
    assert files(project / "build/model") == files(finished_project / "build/model")
    for name in ("reports/metrics.json", "reports/trials.json"):
        assert read(project, name) == read(finished_project, name)
    assert sorted(path.name for path in tmp_path.iterdir()) == [project.name, "log"]
