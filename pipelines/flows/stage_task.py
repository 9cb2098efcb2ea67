"""The Prefect task that runs one DVC stage and passes its output on."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from subprocess import PIPE, STDOUT
from typing import Any

from prefect import get_client, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Cancelled

from fsl.core.errors import InputError, TransientError
from fsl.core.files import read_json
from fsl.core.progress import say
from pipelines.project import paths
from pipelines.project.processes import DVC, child_environment, supervised

RETRY_SECONDS = [2.0, 5.0, 15.0]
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
    "WARNING: Process",  # DVC has freed the lock of a run that was killed.
)


def _is_transient(_task: Any, _run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), TransientError)


@task(
    cache_policy=NO_CACHE,
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=_is_transient,
)
def stage(name: str, stale: bool) -> None:
    if not stale:
        get_run_logger().info("Up to date")
        return
    command = [*DVC, "--wait-for-lock", "repro", "--single-item", name]
    failure = f"The {name} stage failed; see above."
    (report := paths.state("failure.json")).unlink(missing_ok=True)
    environment = child_environment(**{paths.FAILURE_FILE: str(report)})
    with supervised(command, env=environment, stdout=PIPE, stderr=STDOUT) as child:
        assert child.stdout
        with _killed_on_cancel(child.pid):
            for line in map(str.rstrip, child.stdout):
                if line.startswith("ERROR: ") and "exited with" not in line:
                    failure = f"DVC, at {name}: {line.removeprefix('ERROR: ')}"
                elif line.startswith("Running stage"):
                    log(f"[{name}]")
                elif line and not line.strip().startswith(DVC_CHATTER):
                    log(f"  {line}")
        if child.wait():
            told = read_json(report) if report.exists() else {"message": failure}
            raise (TransientError if told.get("transient") else InputError)(told["message"])


def log(line: str) -> None:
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
