"""Versions and aliases in the MLflow model registry."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from fsl.core.errors import InputError
from fsl.model.classifier import Classifier
from pipelines.registry.storage import all_versions
from pipelines.registry.tracking import Tracker

CHAMPION, CHALLENGER = "champion", "challenger"
CHAMPION_HISTORY = "champions"  # This tag of the registered model lists them, oldest first.


def model_name(dataset: str) -> str:
    return "disaster-fsl-demo" if dataset == "demo" else "disaster-fsl"


def load_registered(uri: str) -> Classifier:
    with downloaded(uri) as folder:
        return Classifier.load(folder / "model")


@contextmanager
def downloaded(uri: str) -> Iterator[Path]:
    """The folder that holds a registered model's own files."""
    tracker = Tracker()
    with TemporaryDirectory() as folder:
        try:
            local = mlflow.artifacts.download_artifacts(
                uri, dst_path=folder, tracking_uri=tracker.uri
            )
        except MlflowException as error:
            raise InputError(f"{uri}: {error.message.rstrip('.')}. See `fsl models`.") from error
        yield Path(local, "artifacts")


class Registry:
    """One registered model. Its aliases are always read afresh, as people may move them by hand."""

    def __init__(self, name: str) -> None:
        self.name, self.tracker = name, Tracker()
        self.client = self.tracker.client

    def exists(self) -> bool:
        return bool(self.client.search_registered_models(f"name = '{self.name}'"))

    def versions(self) -> list[ModelVersion]:
        """Oldest first."""
        return all_versions(self.name)

    def version(self, number: int) -> ModelVersion:
        for version in (versions := self.versions()):
            if int(version.version) == number:
                return version
        have = ", ".join(str(version.version) for version in versions) or "none"
        raise InputError(f"{self.name} has no version {number}. Its versions: {have}.")

    def aliases(self) -> dict[str, int]:
        if not self.exists():
            return {}
        aliases = self.client.get_registered_model(self.name).aliases
        return {alias: int(number) for alias, number in aliases.items()}

    def aliases_by_version(self) -> dict[int, list[str]]:
        names = defaultdict(list)
        for alias, number in sorted(self.aliases().items()):
            names[number].append(alias)
        return names

    def load(self, number: int) -> Classifier:
        return load_registered(self.uri(number))

    def uri(self, number: int) -> str:
        return f"models:/{self.name}/{number}"

    def tag(self, number: int, tags: dict[str, str]) -> None:
        for key, value in tags.items():
            self.client.set_model_version_tag(self.name, str(number), key, value)

    def promote(self, number: int) -> None:
        self.version(number)
        champions = self.champions()
        self._set_champion(champions if champions[-1:] == [number] else [*champions, number])

    def rollback(self) -> int:
        """Go back to the champion before this one. Returns its version."""
        if len(champions := self.champions()) < 2:
            raise InputError(f"{self.name} has no earlier champion. Use `fsl promote VERSION`.")
        self._set_champion(champions[:-1])
        return champions[-2]

    def champions(self) -> list[int]:
        """Those that still exist, ending with the present champion, however it came to be one."""
        if not (numbers := {int(version.version) for version in self.versions()}):
            return []
        recorded = json.loads(
            self.client.get_registered_model(self.name).tags.get(CHAMPION_HISTORY, "[]")
        )
        champions = [number for number in recorded if number in numbers]
        champion = self.aliases().get(CHAMPION)
        return (
            champions
            if champion is None or champions[-1:] == [champion]
            else [*champions, champion]
        )

    def _set_champion(self, champions: list[int]) -> None:
        self.client.set_registered_model_alias(self.name, CHAMPION, str(champions[-1]))
        self.client.set_registered_model_tag(
            self.name, CHAMPION_HISTORY, json.dumps(champions[-200:])
        )
