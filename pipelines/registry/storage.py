"""The files behind a project's own registry, which MLflow knows by their absolute paths."""

import filecmp
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import mlflow
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion, RegisteredModel

from fsl.core.files import replacing
from fsl.model.folder import ENCODER

ARTIFACTS = "mlartifacts"
DRAFT = " (being moved)"


def as_location(folder: Path) -> str:
    """MLflow unquotes even a plain path."""
    return str(folder).replace("%", "%25")


def as_path(location: str) -> Path:
    return Path(unquote(location.removeprefix("file://")))


def same_place(location: str, other: str) -> bool:
    return as_path(location) == as_path(other)


def folder_of(client: MlflowClient, version: ModelVersion, artifacts: Path) -> Path | None:
    """Where a version's files are within `artifacts`, wherever the project was when it was made."""
    location = client.get_model_version_download_uri(version.name, version.version)
    _, found, rest = location.rpartition(f"/{ARTIFACTS}/")
    return folder if found and (folder := artifacts / rest).is_dir() else None


def all_versions(name: str | None = None) -> list[ModelVersion]:
    """Oldest first."""
    found = mlflow.search_model_versions(filter_string=name and f'name = "{name}"')
    return sorted(found, key=lambda version: int(version.version))


def share_encoders(folders: Iterable[Path]) -> None:
    """Make equal encoders one file on disk. Each version's folder stays whole."""
    originals: list[Path] = []
    for file in (folder / "artifacts" / "model" / ENCODER for folder in folders):
        with suppress(OSError):  # Some file systems have no hard links.
            if any(file.samefile(other) for other in originals):
                continue
            if twin := next((one for one in originals if filecmp.cmp(one, file, False)), None):
                with replacing(file) as draft:
                    os.link(twin, draft)
            elif file.exists():
                originals.append(file)


def relocate_versions(client: MlflowClient, artifacts: Path) -> None:
    """After a move or a copy, register each model again with its files' new paths.

    MLflow has no call that changes a version's path. The copy takes the model's name only when it
    is complete, so this can be stopped at any point and begun again.
    """
    names = {model.name for model in mlflow.search_registered_models()}
    for name in {name.removesuffix(DRAFT) for name in names}:
        if name in names:
            if name + DRAFT in names:
                client.delete_registered_model(name + DRAFT)
            if not _copy(client, client.get_registered_model(name), artifacts):
                continue
            client.delete_registered_model(name)
        client.rename_registered_model(name + DRAFT, name)


def _copy(client: MlflowClient, model: RegisteredModel, artifacts: Path) -> bool:
    """With the same numbers, tags, descriptions and aliases. It is false if none has moved."""
    versions, draft = (
        {int(one.version): one for one in all_versions(model.name)},
        model.name + DRAFT,
    )
    old = {n: client.get_model_version_download_uri(model.name, str(n)) for n in versions}
    folders = {n: folder_of(client, one, artifacts) for n, one in versions.items()}
    new = old | {n: as_location(folder) for n, folder in folders.items() if folder}
    if all(same_place(old[n], new[n]) for n in versions):
        return False
    client.create_registered_model(draft, model.tags, model.description)
    for number in range(1, max(versions) + 1):
        if one := versions.get(number):
            client.create_model_version(
                draft, new[number], one.run_id, one.tags, description=one.description
            )
        else:  # Numbers are given out in turn, so a deleted version's is used up again.
            client.create_model_version(draft, as_location(artifacts))
            client.delete_model_version(draft, str(number))
    for alias, number in model.aliases.items():
        client.set_registered_model_alias(draft, alias, str(number))
    return True
