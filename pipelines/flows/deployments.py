"""`python -m pipelines.flows.deployments` serves both flows on their schedules."""

from contextlib import suppress
from typing import Any

from prefect import Flow, get_client, serve
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.responses import DeploymentResponse
from prefect.exceptions import ObjectNotFound
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from fsl.core.progress import say
from pipelines.flows.inbox import inbox
from pipelines.flows.links import repoint_links
from pipelines.flows.recovery import FORMER_NAMES, INBOX, RETRAIN, close_orphans, find_deployment
from pipelines.flows.retrain import retrain
from pipelines.project.params import load_params

SCHEDULE_FIELDS = {"schedule", "active", "slug", "parameters", "max_scheduled_runs"}


def main() -> None:
    schedules = load_params().schedules
    with get_client(sync_client=True) as client:
        close_orphans(client)
        for former in filter(None, (find_deployment(client, name) for name in FORMER_NAMES)):
            client.delete_deployment(former.id)
        repoint_links(client)
        deployments = [
            _deployment(client, retrain, RETRAIN, schedules.retrain, schedules.timezone),
            _deployment(client, inbox, INBOX, schedules.inbox, schedules.timezone),
        ]
    say("Ctrl-C stops everything.")
    serve(*deployments, print_starting_message=False, pause_on_shutdown=False, query_seconds=3)


def _deployment(
    client: SyncPrefectClient, flow: Flow, full_name: str, cron: str | None, timezone: str
) -> Any:
    """Its version is the schedule as params.yaml last gave it, so a change there can be seen."""
    written, name = f"{cron} ({timezone})" if cron else "when asked", full_name.partition("/")[2]
    schedules: list[Any] = [Cron(cron, timezone=timezone)] if cron else []
    existing, when = find_deployment(client, full_name), written
    if existing and existing.version == written:
        schedules, when = _as_they_are(existing), _describe(existing)
    elif existing:
        for schedule in existing.schedules:
            with suppress(ObjectNotFound):
                client.delete_deployment_schedule(existing.id, schedule.id)
    say(f"{name}: {when}{'' if when == written else ', as set in Prefect'}")
    return flow.to_deployment(
        name=name,
        version=written,
        schedules=schedules,
        paused=bool(existing and existing.paused),
        concurrency_limit=1,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _as_they_are(deployment: DeploymentResponse) -> list[DeploymentScheduleCreate]:
    fields = (schedule.model_dump(include=SCHEDULE_FIELDS) for schedule in deployment.schedules)
    return [DeploymentScheduleCreate(**one) for one in fields]


def _describe(deployment: DeploymentResponse) -> str:
    active: list[Any] = [
        one.schedule for one in deployment.schedules if one.active and not deployment.paused
    ]
    times = (f"{getattr(one, 'cron', 'at intervals')} ({one.timezone})" for one in active)
    return " and ".join(times) or "when asked"


if __name__ == "__main__":
    main()
