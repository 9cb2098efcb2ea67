"""Where things are in a project. Stages and flows run with the project as the working folder."""

import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]  # The folder that holds `fsl` and `pipelines`.

PARAMS, GRAPH, DATA = Path("params.yaml"), Path("dvc.yaml"), Path("data")
LEDGER = Path(".fsl/ledger.json")
FAILURE_FILE = "FSL_FAILURE_FILE"  # A flow sets this variable for the stages that it starts.

DOWNLOAD = Path("build/download")
MANIFEST = Path("build/manifest.csv")
SPARE = Path("build/spare.csv")
POLICY = Path("build/augment.json")
ARRAYS = Path("build/arrays")
PRETRAINED = Path("build/pretrained.safetensors")
BEST = Path("build/best.yaml")
TRAINED = Path("build/trained")
METHOD = TRAINED / "method"  # The configured method, as trained on the training part alone.
HELD_OUT = TRAINED / "held-out.json"
MODEL = Path("build/model")
REGISTRATION = Path("build/registration.json")
VERDICT = Path("build/verdict.json")

REPORTS = Path("reports")
SPLIT_SUMMARY = REPORTS / "split.json"
CONTACT_SHEET = REPORTS / "augmentations.jpg"
TRIALS = REPORTS / "trials.json"
HISTORY = REPORTS / "training.json"
SELECTION = REPORTS / "selection.json"
METRICS = REPORTS / "metrics.json"
CONFUSION = REPORTS / "confusion.json"
RECALL = REPORTS / "classes.json"
FID = REPORTS / "fid.json"
RECONSTRUCTIONS = REPORTS / "reconstructions.jpg"
EXPLANATIONS = REPORTS / "gradcam.jpg"
PAGE = REPORTS / "index.html"


def method_folder() -> Path:
    """The first release registered the configured method itself, and kept no other copy."""
    return METHOD if METHOD.exists() else MODEL


def find_project() -> Path | None:
    """The nearest project at or above the working folder.

    For an experiment that DVC runs in a temporary copy, it is the project that was copied.
    """
    start = Path(os.environ.get("DVC_ROOT") or Path.cwd())
    folders = (start, *start.parents)
    return next((f for f in folders if (f / GRAPH).is_file() and (f / PARAMS).is_file()), None)


def state(*names: str) -> Path:
    """A path for what is neither versioned nor shared: caches, checkpoints, locks, logs."""
    path = (find_project() or Path.cwd()).joinpath(".fsl", "state", *names)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def sqlite_url(file: Path, driver: str = "sqlite") -> str:
    """Whether a URL's path must be quoted depends on SQLAlchemy's version."""
    from sqlalchemy import URL

    return URL.create(driver, database=str(file)).render_as_string()


def use_project_cache() -> None:
    os.environ.setdefault("FSL_CACHE", str(state("cache")))
