"""What `fsl prune` removes from the registry."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from fsl.core.files import read_json, remove
from pipelines.project import paths
from pipelines.project.leftovers import Removal, leftovers, size_of
from pipelines.project.params import Params
from pipelines.registry.gate import VERDICT
from pipelines.registry.storage import all_versions, folder_of
from pipelines.registry.versions import Registry, model_name

UNATTENDED = "unattended"  # This tag marks a version that a deployment's run made.


def plan_pruning(params: Params, *, unattended: bool = False) -> list[Removal]:
    """Call with the run lock held, and keep it until they are carried out."""
    removals = []
    for name in (model_name("own"), model_name("demo")):
        registry = Registry(name)
        for version in _old_versions(registry, params.prune.keep_versions):
            if UNATTENDED in version.tags or not unattended:
                removals.append(_removal(registry, version))
    return [*removals, *([] if unattended else _orphans(registry)), *leftovers()]


def _old_versions(registry: Registry, keep: int) -> list[ModelVersion]:
    """Not those with an alias, nor a former champion, nor the one that the pipeline last made."""
    versions = registry.versions()
    kept = {*registry.aliases().values(), *registry.champions()}
    if (
        paths.REGISTRATION.exists()
        and (last := read_json(paths.REGISTRATION))["name"] == registry.name
    ):
        kept.add(last["version"])
    older = versions[: max(len(versions) - keep, 0)]
    return [version for version in older if int(version.version) not in kept]


def _removal(registry: Registry, version: ModelVersion) -> Removal:
    artifacts, client = registry.tracker.artifacts, registry.client
    folder = artifacts and folder_of(client, version, artifacts)

    def carry_out() -> None:
        if int(version.version) in registry.aliases().values():  # It got one meanwhile.
            return
        client.delete_model_version(version.name, version.version)
        if artifacts and folder in _folders_in_use(registry, artifacts):
            return  # A person has registered the same files under another name.
        if (source := version.source or "").startswith("models:/m-"):
            with suppress(MlflowException):  # It is gone already, with its experiment.
                client.delete_logged_model(source.removeprefix("models:/"))
        if folder:
            remove(folder)

    verdict = version.tags.get(VERDICT, "not judged")
    what = f"version {version.version} of {version.name} ({verdict})"
    return Removal(what, size_of([folder] if folder else []), carry_out)


def _orphans(registry: Registry) -> Iterator[Removal]:
    """Our models' files whose version was deleted on MLflow's page, or was never finished."""
    if artifacts := registry.tracker.artifacts:
        ours = {file.parent for file in artifacts.glob("models/*/artifacts/serving.py")}
        for folder in sorted(ours - _folders_in_use(registry, artifacts)):
            what = f"the files of a deleted version, {folder.parent.name}"
            yield Removal(what, size_of([folder]), partial(remove, folder))


def _folders_in_use(registry: Registry, artifacts: Path) -> set[Path | None]:
    return {folder_of(registry.client, version, artifacts) for version in all_versions()}
