"""The Prefect flows. They run with the project as the working folder."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import PIPE, STDOUT
from typing import Any

from prefect import flow, get_client, get_run_logger, task
from prefect.artifacts import create_link_artifact, create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Cancelled

from fsl.errors import InputError
from fsl.files import read_json
from fsl.progress import say
from pipelines import paths
from pipelines.console import PREFIX
from pipelines.gate import judge
from pipelines.inbox import sort_inbox
from pipelines.params import Params, load_params
from pipelines.processes import DVC, child_environment, supervised
from pipelines.publishing import find_version
from pipelines.registry import Registry
from pipelines.results import read_results
from pipelines.scaffold import refresh_code
from pipelines.servers import mlflow_address
from pipelines.versioning import DATA_RECORD, prepare_run, run_lock, stage_graph, stale_stages

DOWNLOAD_RETRY_SECONDS = [2.0, 5.0, 15.0]
DVC_CHATTER = (
    "> python",
    "Updating lock",
    "Generating lock",
    "ERROR: failed to",
    "To track the",
    "git add",
    "To enable auto",
    "dvc config",
    "Use `dvc push`",
    "Verifying",
)


@flow(name="retrain")
def retrain() -> str:
    """Bring every DVC stage up to date, then let the gate judge the resulting version."""
    paths.use_project_cache()
    with run_lock():
        params = load_params()
        refresh_code()
        prepare_run(params)
        _forget_lost_registration()
        stale, states = stale_stages(), dict[str, Any]()
        if params.data.name != "own":
            stale.discard(DATA_RECORD.name)  # Its photos may not have been pulled.
        for name, needs in stage_graph().items():
            if needs & stale:
                stale.add(name)
            step = stage.with_options(name=name, retries=3 if name == "download" else 0)
            before = [states[need] for need in needs]
            states[name] = step(name, name in stale, wait_for=before, return_state=True)
            states[name].result()
        verdict = gate(params, wait_for=list(states.values()))
        _publish_artifacts(params)
        return verdict


@flow(name="sort-inbox")
def inbox() -> str:
    """Classify the inbox's new photos with the champion."""
    paths.use_project_cache()
    outcome = sort_inbox(load_params())
    _log(outcome)
    return outcome


def _may_pass(_task: Any, _run: Any, state: Any) -> bool:
    return "Run again" in str(state.message)


@task(
    cache_policy=NO_CACHE, retry_delay_seconds=DOWNLOAD_RETRY_SECONDS, retry_condition_fn=_may_pass
)
def stage(name: str, stale: bool) -> None:
    if not stale:
        get_run_logger().info("Up to date")
        return
    command = [*DVC, "--wait-for-lock", "repro", "--single-item", name]
    failure = f"The {name} stage failed; see above."
    environment = child_environment(**{paths.IN_FLOW: "1"})
    with supervised(command, env=environment, stdout=PIPE, stderr=STDOUT) as child:
        assert child.stdout
        with _killed_on_cancel(child.pid):
            for line in map(str.rstrip, child.stdout):
                if line.startswith(PREFIX):
                    failure = line.removeprefix(PREFIX)
                elif line.startswith("ERROR: ") and "exited with" not in line:
                    failure = f"DVC, at {name}: {line.removeprefix('ERROR: ')}"
                elif line.startswith("Running stage"):
                    _log(f"[{name}]")
                elif line and not line.strip().startswith(DVC_CHATTER):
                    _log(f"  {line}")
        if child.wait():
            raise InputError(failure)


@task(cache_policy=NO_CACHE)
def gate(params: Params) -> str:
    registration = read_json(paths.REGISTRATION)
    verdict = judge(Registry(registration["name"]), registration["version"], params)
    get_run_logger().info(verdict)
    return verdict


def _log(line: str) -> None:
    say(line)
    get_run_logger().info(line)


@contextmanager
def _killed_on_cancel(group: int) -> Iterator[None]:
    """Prefect stops only the runs that a deployment started. One started by hand watches itself."""
    run, finished, cancelled = flow_run.id, threading.Event(), threading.Event()
    client = get_client(sync_client=True)

    def watch() -> None:
        while not finished.wait(2):
            with suppress(Exception):  # A server that misses one question must not end the run.
                state = client.read_flow_run(run).state
                if state and (state.is_cancelling() or state.is_cancelled()):
                    cancelled.set()
                    os.killpg(group, signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
    if cancelled.is_set():
        client.set_flow_run_state(run, Cancelled(), force=True)
        raise InputError("The run was cancelled in Prefect. Start it again to continue.")


def _forget_lost_registration() -> None:
    """DVC cannot see that the registry was emptied or exchanged; without the file, it registers."""
    if paths.REGISTRATION.exists():
        record = read_json(paths.REGISTRATION)
        version = find_version(Registry(record["name"]), record["model_hash"])
        if not version or int(version.version) != record["version"]:
            paths.REGISTRATION.unlink()


def _publish_artifacts(params: Params) -> None:
    results, record = read_results(params), read_json(paths.REGISTRATION)
    link = f"{mlflow_address()}/#/experiments/{record['experiment']}/runs/{record['run']}"
    about = f"{results.method} on {results.dataset}: [MLflow run]({link})"
    figures = [{"figure": name, "value": value} for name, value in results.headline().items()]
    classes, counts = results.confusion.classes, results.confusion.counts.tolist()
    matrix = [
        {"true class": name, **{f"as {other}": n for other, n in zip(classes, row, strict=True)}}
        for name, row in zip(classes, counts, strict=True)
    ]
    create_table_artifact(figures, key="results", description=about)
    create_table_artifact(matrix, key="confusion-matrix", description=about)
    create_link_artifact(link, "MLflow run", key="mlflow-run")
