"""Links from Prefect's artifacts to MLflow's pages."""

import re

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.client.schemas.sorting import ArtifactSort

from pipelines.flows.servers import MLFLOW_VIEW, mlflow_address

KEYS = ["verdict", "results", "confusion-matrix", "mlflow-run"]
LOCAL_PAGE = re.compile(r"http://127\.0\.0\.1:\d+(?=/#/)")


def run_link(experiment: str, run: str) -> str:
    """To the tab that shows the training curves."""
    return f"{mlflow_address()}/#/experiments/{experiment}/runs/{run}/model-metrics{MLFLOW_VIEW}"


def repoint_links(client: SyncPrefectClient) -> None:
    """A run made before `fsl ui` could not know MLflow's port. The latest 200 are mended."""
    ours, address = ArtifactFilter.model_validate({"key": {"any_": KEYS}}), mlflow_address()
    for artifact in client.read_artifacts(artifact_filter=ours, sort=ArtifactSort.CREATED_DESC):
        texts = artifact.model_dump(include={"data", "description"})
        changed = {
            name: mended
            for name, text in texts.items()
            if isinstance(text, str) and (mended := LOCAL_PAGE.sub(address, text)) != text
        }
        if changed:
            client.update_artifact(artifact.id, ArtifactUpdate.model_validate(changed))
