"""`fsl register`: a model from `fsl fit` or a review, put before the same gate."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fsl.core.progress import say
from fsl.datasets.manifest import read_entries
from fsl.model.classifier import Classifier
from fsl.reports.verdict import VerdictSummary, describe_model
from fsl.sources.listing import walk
from pipelines.project import paths
from pipelines.project.options import Options
from pipelines.project.params import load_params
from pipelines.project.versioning import reproduce_split, restore_photos, run_lock
from pipelines.registry.gate import judge
from pipelines.registry.publishing import ABOUT, model_digest, publish
from pipelines.registry.summary import summarise_version
from pipelines.registry.versions import Registry, model_name


def register_model(folder: Path) -> VerdictSummary:
    """`folder` may also be a review that has saved its results."""
    model = Classifier.load(folder / "model" if (folder / "model").is_dir() else folder)
    model.check_sorts("put before the gate, which judges labels of whole photos")
    with run_lock(), TemporaryDirectory() as scratch:
        if leaves_demo := load_params().data.name == "demo":
            say("The project now works on your own photos, and no longer on the demo.")
        params, photos = Options("own" if leaves_demo else None).apply(), []
        if params.data.name == "own":
            restore_photos()
        if params.data.name != "own" or any(walk(paths.DATA)):
            reproduce_split(params)
            photos = read_entries(paths.MANIFEST)
        model.save(copy := Path(scratch, "model"))
        registry = Registry(model_name(params.data.name))
        key = f"model {registry.name} {model_digest(copy)}"
        run = registry.tracker.run(key, f"registered from {folder.name}")
        about = f"{describe_model(model)} It was registered from {folder.name}."
        number = publish(registry, params, run, copy, {ABOUT: about})
        judge(registry, number, params, photos)
        return summarise_version(registry, number)
