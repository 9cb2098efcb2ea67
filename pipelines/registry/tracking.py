"""The connection to MLflow: the project's own SQLite file, or MLFLOW_TRACKING_URI."""

import math
import os
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from mlflow.entities import Metric, Param
from sqlalchemy import make_url

from fsl.core.errors import InputError
from pipelines.project import paths
from pipelines.registry.storage import ARTIFACTS, as_location, relocate_versions, same_place

EXPERIMENT = "disaster-fsl"
DATABASE = "mlflow.db"
# Without this tag, MLflow's page opens the experiment in its view for language models.
KIND = {"mlflow.experimentKind": "custom_model_development"}


def _is_own(uri: str, project: Path) -> bool:
    """Whether a tracking URI names the project's own database, however it is spelled."""
    return (
        uri.startswith("sqlite:")
        and Path(make_url(uri).database or "").resolve() == project / DATABASE
    )


class Tracker:
    def __init__(self) -> None:
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
        project = paths.find_project()
        own = paths.sqlite_url(project / DATABASE) if project else None
        if not (uri := os.environ.get("MLFLOW_TRACKING_URI") or own):
            raise InputError(
                "There is no registry here. Work in a project, or set MLFLOW_TRACKING_URI."
            )
        self.uri = uri
        mlflow.set_tracking_uri(uri)
        # This is the project's folder of artifacts, where the registry is the project's own.
        self.artifacts = project / ARTIFACTS if project and _is_own(uri, project) else None
        # Two first openings would race.
        with FileLock(paths.state("mlflow.lock")) if self.artifacts else nullcontext():
            self.client = mlflow.MlflowClient(uri, uri)
            self.experiment = self._open()

    def run(self, key: str, name: str, parent: str | None = None) -> str:
        """The id of the run for a piece of work. Repeating the work does not make another."""
        if found := self.client.search_runs(
            [self.experiment], f"tags.work = '{key}'", max_results=1
        ):
            return found[0].info.run_id
        tags = {"work": key} | ({"mlflow.parentRunId": parent} if parent else {})
        return self.client.create_run(self.experiment, tags=tags, run_name=name).info.run_id

    def log(
        self,
        run: str,
        params: Mapping[str, Any] | None = None,
        metrics: Mapping[str, Any] | None = None,
        curves: Sequence[Mapping[str, float]] = (),
    ) -> None:
        """A run keeps its first params and curves. Metrics that are not numbers are passed over."""
        known, now = self.client.get_run(run).data, int(1000 * time.time())
        points = [(name, value, 0) for name, value in (metrics or {}).items()]
        points += [
            (name, value, int(epoch["epoch"]))
            for epoch in curves
            for name, value in epoch.items()
            if name != "epoch" and name not in known.metrics
        ]
        self.client.log_batch(
            run,
            metrics=[
                Metric(re.sub(r"[^\w. -]", "_", name)[:250], value, now, step)
                for name, value, step in points
                if isinstance(value, int | float) and math.isfinite(value)
            ],
            params=[Param(k, str(v)) for k, v in (params or {}).items() if k not in known.params],
        )

    def is_active(self, run: str) -> bool:
        """Whether a run is in this registry, and has not been deleted."""
        found = self.client.search_runs(
            [one.experiment_id for one in self.client.search_experiments()], f"run_id = '{run}'"
        )
        return bool(found)

    def finish(self, run: str) -> None:
        self.client.set_terminated(run)

    def _open(self) -> str:
        """An experiment that was deleted, or that writes elsewhere, makes way for a new one."""
        client, location = self.client, as_location(self.artifacts) if self.artifacts else None
        if experiment := client.get_experiment_by_name(EXPERIMENT):
            number, is_deleted = experiment.experiment_id, experiment.lifecycle_stage == "deleted"
            is_elsewhere = location and not same_place(experiment.artifact_location, location)
            if not (is_deleted or is_elsewhere):
                if not KIND.keys() <= experiment.tags.keys():
                    client.set_experiment_tag(number, *next(iter(KIND.items())))
                return number
            if self.artifacts:
                relocate_versions(client, self.artifacts)
            if is_deleted:  # It still holds the name, and only an active one can be renamed.
                client.restore_experiment(number)
            client.rename_experiment(number, f"{EXPERIMENT}, earlier runs ({number})")
            if is_deleted:
                client.delete_experiment(number)
        return client.create_experiment(EXPERIMENT, location, KIND)
