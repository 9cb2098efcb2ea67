"""Making a model folder a registered version."""

import subprocess
import warnings
from collections.abc import Sequence
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities.model_registry import ModelVersion
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from fsl.core.files import file_digest, fingerprint, read_json
from pipelines.project import paths
from pipelines.project.params import Params, flatten
from pipelines.registry.storage import all_versions, folder_of, share_encoders
from pipelines.registry.versions import CHALLENGER, Registry, model_name

REQUIREMENTS = ["mlflow", "numpy", "onnxruntime", "pandas", "pillow", "pillow-heif", "platformdirs"]
REQUIREMENTS += ["pydantic", "rasterio", "safetensors", "simplejpeg"]
REQUIREMENTS += ["timm", "torch", "torchvision", "transformers"]
LOGGED_SECTIONS = {"data", "split", "augment", "encoder", "method", "pretrain", "tune", "train"}
ABOUT = "about"  # This tag says in a sentence what the model is, and what it learned from.


def publish_run(params: Params) -> dict[str, Any]:
    """Register `build/model`, with the settings, figures and curves of the run that made it."""
    registry = Registry(model_name(params.data.name))
    tracker, digest = registry.tracker, model_digest(paths.MODEL)
    title = f"{params.method.name} on {params.data.name}"
    run = tracker.run(f"model {registry.name} {digest}", title)
    tracker.log(
        run,
        params=flatten(params.model_dump(mode="json", include=LOGGED_SECTIONS)),
        metrics=flatten(read_json(paths.METRICS) | read_json(paths.FID)),
        curves=read_json(paths.HISTORY),
    )
    for file in (paths.PARAMS, paths.METRICS, paths.FID):
        tracker.client.log_artifact(run, str(file))
    tags = {"data_hash": file_digest(paths.MANIFEST)}
    if paths.SELECTION.exists():
        tags[ABOUT] = read_json(paths.SELECTION)["sentence"]
    others = [paths.HELD_OUT] * paths.HELD_OUT.exists()
    number = publish(registry, params, run, paths.MODEL, tags, others)
    record = {"name": registry.name, "version": number, "model_hash": digest}
    return record | {"run": run, "experiment": tracker.experiment}


def publish(
    registry: Registry,
    params: Params,
    run: str,
    model: Path,
    tags: dict[str, str],
    others: Sequence[Path] = (),
) -> int:
    """Returns its version, which is a new one unless the very same files are a version already."""
    if not (version := find_version(registry, digest := model_digest(model))):
        tags = tags | {
            "model_hash": digest,
            "dataset": params.data.name,
            "split_by": params.split.by,
            "git_commit": _git_commit(),
        }
        version = _create_version(registry, run, [model, *others], tags)
    if int(version.version) >= registry.aliases().get(CHALLENGER, 0):
        registry.client.set_registered_model_alias(registry.name, CHALLENGER, version.version)
    if artifacts := registry.tracker.artifacts:
        folders = (folder_of(registry.client, one, artifacts) for one in all_versions())
        share_encoders(filter(None, folders))
    registry.tracker.finish(run)
    return int(version.version)


def model_digest(model: Path) -> str:
    return fingerprint([file_digest(file) for file in sorted(model.iterdir())])


def find_version(registry: Registry, digest: str) -> ModelVersion | None:
    return next((v for v in registry.versions() if v.tags.get("model_hash") == digest), None)


def _create_version(
    registry: Registry, run: str, files: list[Path], tags: dict[str, str]
) -> ModelVersion:
    """The version appears only once all its files are stored."""
    warnings.filterwarnings("ignore", ".*input example")
    with mlflow.start_run(run, registry.tracker.experiment, tags=tags):
        logged = mlflow.pyfunc.log_model(
            name="model",
            python_model=str(Path(__file__).with_name("serving.py")),
            artifacts={file.stem: str(file) for file in files},
            code_paths=[str(paths.SOURCE / "fsl")],
            signature=ModelSignature(Schema([ColSpec("string", "image")])),
            pip_requirements=[f"{name}=={installed(name).split('+')[0]}" for name in REQUIREMENTS],
        )
    if not registry.exists():
        registry.client.create_registered_model(registry.name)
    return registry.client.create_model_version(
        registry.name, logged.model_uri, run, tags=tags, model_id=logged.model_id
    )


def _git_commit() -> str:
    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "none"
