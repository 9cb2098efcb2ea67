"""`fsl ui`: the real servers, a real browser, and schedules that really fire."""

import os
import re
import signal
import socket
from contextlib import contextmanager

import requests
from playwright.sync_api import expect
from requests.adapters import HTTPAdapter, Retry

from tests.helpers import (
    CLASSES,
    background,
    free_port,
    fsl,
    processes_in,
    wait_until,
    write_scenes,
)

RETRAIN, INBOX = "train-and-promote", "sort-new-photos"
ENDED = {"COMPLETED", "FAILED", "CRASHED", "CANCELLED"}


class Servers:
    def __init__(self, project, log):
        self.project, self.log, self.ports = project, log, (free_port(), free_port())
        self.mlflow, self.prefect = (f"http://127.0.0.1:{port}" for port in self.ports)
        # Prefect answers 503 while its SQLite file is locked, and its own client then asks again.
        again = Retry(6, status_forcelist=[503], allowed_methods=None, backoff_factor=0.3)
        self.api = requests.Session()
        self.api.mount("http://", HTTPAdapter(max_retries=again))
        self.api.headers["Connection"] = "close"

    @contextmanager
    def running(self, stop=signal.SIGINT):
        options = ["--mlflow-port", self.ports[0], "--prefect-port", self.ports[1]]
        with background("fsl", "ui", *options, log=self.log, cwd=self.project) as ui:
            wait_until(lambda: "Ctrl-C" in self.log.read_text() or ui.poll() is not None)
            assert ui.poll() is None, self.log.read_text()
            wait_until(lambda: len(self.deployments()) == 2)
            yield
            os.kill(ui.pid, stop)
            assert ui.wait(60) == (0 if stop == signal.SIGINT else -stop)
            wait_until(lambda: not processes_in(self.project), 30)
        assert stop == signal.SIGKILL or "Traceback" not in self.log.read_text()

    def ask(self, path, method="POST", **body):
        reply = self.api.request(method, f"{self.prefect}/api/{path}", json=body, timeout=60)
        reply.raise_for_status()
        return reply.content and reply.json()

    def deployments(self):
        return {one["name"]: one for one in self.ask("deployments/filter")}

    def state(self, run):
        return self.ask(f"flow_runs/{run}", "GET")["state_type"]

    def start_retraining(self):
        run = self.ask(f"deployments/{self.deployments()[RETRAIN]['id']}/create_flow_run")["id"]
        wait_until(lambda: any("pipelines.stages" in one for one in processes_in(self.project)))
        return run

    def artifacts(self, **which):
        found = self.ask("artifacts/filter", artifacts={k: {"any_": [v]} for k, v in which.items()})
        return {artifact["key"]: artifact["data"] for artifact in found}


def edit_params(project, *replacements):
    text = (file := project / "params.yaml").read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    file.write_text(text)


def test_a_busy_port_is_named(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = fsl("ui", "--mlflow-port", port := taken.getsockname()[1], cwd=project, fails=True)
    assert f"Port {port} on 127.0.0.1 is in use. Choose another with --mlflow-port" in done.stderr


def test_the_servers_through_cancels_kills_and_restarts(project, page, tmp_path):
    ui = Servers(project, tmp_path / "log")
    page.set_default_timeout(90_000)
    edit_params(project, ("*/5 * * * *", "0 3 1 1 *"), ("0 2 * * *", "0 2 1 1 *"))
    edit_params(project, ("trials: 2", "trials: 0"), ("seconds: 10.0", "seconds: 0"))
    write_scenes(project / "data", CLASSES, range(30, 34), zoom=True)

    def crons():
        deployments = ui.deployments()
        return [
            [s["schedule"]["cron"] for s in deployments[n]["schedules"]] for n in (RETRAIN, INBOX)
        ]

    def schedule(name):
        deployment = ui.deployments()[name]
        return f"deployments/{deployment['id']}/schedules/{deployment['schedules'][0]['id']}"

    with ui.running(stop=signal.SIGKILL):
        assert (
            ui.ask("flow_runs/count", flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}}) >= 1
        )
        assert f"({ui.mlflow}/#/experiments/" in ui.artifacts(key="mlflow-run")["mlflow-run"]
        start = f"{ui.prefect}/api/deployments/{ui.deployments()[RETRAIN]['id']}/create_flow_run"
        for url in (start, f"{ui.mlflow}/api/2.0/mlflow/registered-models/create"):
            foreign = {"Origin": "http://localhost:1"}
            reply = requests.post(url, json={"name": "x"}, headers=foreign, timeout=60)
            assert reply.status_code == 403

        ui.ask(schedule(RETRAIN), "PATCH", schedule={"cron": "0 4 1 1 *"})
        ui.ask(schedule(INBOX), "DELETE")
        cancelled = ui.start_retraining()
        ui.ask(f"flow_runs/{cancelled}/set_state", state={"type": "CANCELLING"})
        wait_until(lambda: ui.state(cancelled) == "CANCELLED", pause=1)
        assert not any("dvc" in command for command in processes_in(project))
        killed = ui.start_retraining()

    with ui.running():
        assert ui.state(killed) == "CRASHED"
        interrupted = ui.start_retraining()
        assert crons() == [["0 4 1 1 *"], []]

    edit_params(project, ("0 3 1 1 *", "* * * * *"))
    write_scenes(project / "inbox", ["flood"], [500], zoom=True)
    with ui.running():
        assert ui.state(interrupted) in {"CANCELLED", "CRASHED"}
        run = wait_until(lambda: quick_run(page, ui))
        page.goto("about:blank")
        assert wait_until(lambda: {ui.state(run)} & ENDED, 400, 1) == {"COMPLETED"}
        assert crons() == [["0 4 1 1 *"], ["* * * * *"]]
        check_the_pages(page, ui, run)
        table = wait_until(lambda: next(project.glob("sorted/[!.]*.csv"), None))
        assert "inbox/flood/500.jpg" in table.read_text()
        assert "1 sorted, 0 unreadable" in wait_until(lambda: ui.artifacts(key="inbox"))["inbox"]


def quick_run(page, ui):
    page.goto(f"{ui.prefect}/deployments/deployment/{ui.deployments()[RETRAIN]['id']}")
    page.get_by_role("button", name=re.compile("^Run")).first.click()
    with page.expect_response("**/create_flow_run") as created:
        page.get_by_text("Quick run").click()
    return created.value.status != 503 and created.value.json()["id"]


def check_the_pages(page, ui, run):
    page.goto(f"{ui.prefect}/runs/flow-run/{run}?tab=Task+Runs")
    task = page.get_by_role("link", name=re.compile("^register-")).first
    expect(task).to_be_visible(timeout=90_000)
    page.goto(f"{ui.mlflow}/#/models/disaster-fsl")
    row = page.get_by_role("row").filter(has_text="Version 2")
    expect(row).to_contain_text("challenger", timeout=90_000)
    expect(page.get_by_role("table").last).to_contain_text("champion")

    artifacts = ui.artifacts(flow_run_id=run)
    assert artifacts.keys() == {"verdict", "results", "confusion-matrix", "mlflow-run"}
    version = f"{ui.mlflow}/api/2.0/mlflow/model-versions/get?name=disaster-fsl&version=2"
    description = requests.get(version, timeout=60).json()["model_version"]["description"]
    assert artifacts["verdict"] == description
    page.goto(re.search(r"\((.*)\)", artifacts["mlflow-run"])[1])
    expect(page.get_by_role("heading", name="loss", exact=True)).to_be_attached(timeout=90_000)
    expect(
        page.get_by_role("link", name="Model registry")
    ).to_be_visible()  # It is not GenAI's view.
    logs = ui.ask("logs/filter", logs={"flow_run_id": {"any_": [run]}})
    lines = "\n".join(line["message"] for line in logs)
    assert "Validation accuracy" in lines
    assert re.search("Version 2 (was promoted|was refused|is held)", lines)
