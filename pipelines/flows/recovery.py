"""Closing the flow runs whose processes are gone, which Prefect itself cannot know."""

from contextlib import suppress
from typing import Any

from filelock import FileLock, Timeout
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Crashed

from pipelines.project import paths

RETRAIN, INBOX = "retrain/train-and-promote", "sort-inbox/sort-new-photos"
FORMER_NAMES = ("retrain/scheduled", "sort-inbox/scheduled")  # These were the first release's.
UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


def find_deployment(client: SyncPrefectClient, name: str) -> DeploymentResponse | None:
    with suppress(ObjectNotFound):
        return client.read_deployment_by_name(name)
    return None


def close_orphans(client: SyncPrefectClient, *, cancelled: bool = False) -> None:
    """Call while nothing serves the deployments: their unfinished runs are then dead."""
    state = Cancelled if cancelled else Crashed
    names = (RETRAIN, INBOX, *FORMER_NAMES)
    for deployment in filter(None, (find_deployment(client, name) for name in names)):
        ours = {"deployment_id": {"any_": [deployment.id]}}
        _close(client, ours, state(message="`fsl ui` was stopped during this run."))
        # The lease that would free a dead run's slot was lost with the server's memory.
        if limit := deployment.global_concurrency_limit:
            freed = GlobalConcurrencyLimitUpdate(active_slots=0)
            client.update_global_concurrency_limit(limit.name, freed)
    with suppress(Timeout), FileLock(paths.state("run.lock"), timeout=0):
        close_run_by_hand(client)


def note_run_by_hand(run: object) -> None:
    paths.state("flow-run").write_text(str(run))


def close_run_by_hand(client: SyncPrefectClient) -> None:
    """Call with the run lock held: the latest `fsl run` has then ended, one way or another."""
    if (file := paths.state("flow-run")).exists() and (run := file.read_text()):
        _close(client, {"id": {"any_": [run]}}, Crashed(message="`fsl run` was killed."))


def _close(client: SyncPrefectClient, which: dict[str, Any], state: Any) -> None:
    unfinished = FlowRunFilter.model_validate(which | {"state": UNFINISHED})
    for run in client.read_flow_runs(flow_run_filter=unfinished):
        own = FlowRunFilter.model_validate({"id": {"any_": [run.id]}})
        for task in client.read_task_runs(flow_run_filter=own):
            if task.state and not task.state.is_final():
                client.set_task_run_state(task.id, state.fresh_copy(), force=True)
        client.set_flow_run_state(run.id, state.fresh_copy(), force=True)
