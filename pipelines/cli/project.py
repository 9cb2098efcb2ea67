"""Commands that work on a project: its pipeline, its servers and its registry."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Abort, Argument, Option, Typer, confirm

from fsl.core.errors import InputError
from pipelines.flows.ports import MLFLOW_PORT, PREFECT_PORT
from pipelines.project import paths
from pipelines.recipes import dataset_names

if TYPE_CHECKING:
    from pipelines.project.options import Options
    from pipelines.registry.versions import Registry

app = Typer()

Dataset = Annotated[
    str | None, Option(metavar="NAME", help=f"One of {', '.join(dataset_names())}.")
]
Images = Annotated[
    Path | None,
    Option(help="Labelled photos to copy into data/. With --dataset: your copy of that set."),
]
Recipes = Annotated[
    list[str] | None,
    Option("--recipe", metavar="NAME", help="Such as paper or dbrn; `default` undoes. Repeatable."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Any key of params.yaml. Repeatable."),
]
Name = Annotated[
    str | None, Option(help="The registered model, if not that of the current data set.")
]


@app.command()
def init(folder: Path) -> None:
    """Start a project: git, DVC, params and stages."""
    from pipelines.project.scaffold import create_project

    create_project(folder)
    print(f"Made a project in {folder}. There, try `fsl run`, or `fsl run --images FOLDER`.")


@app.command()
def run(
    dataset: Dataset = None,
    images: Images = None,
    recipes: Recipes = None,
    assignments: Assignments = None,
    unlabelled: Annotated[list[Path] | None, Option(help="The survey, to learn from too.")] = None,
) -> None:
    """Train, evaluate, register and gate a model. Options are kept in params.yaml."""
    from pipelines.flows.operation import run_once

    survey = [path.expanduser().resolve() for path in unlabelled or []]
    run_once(replace(_options(dataset, images, recipes, assignments), unlabelled=survey))


@app.command()
def register(
    model: Annotated[Path, Argument(help="A model folder, or a review that has saved results.")],
) -> None:
    """Put a model from `fsl fit` or a review before the gate."""
    from pipelines.registry.outside import register_model

    model = model.expanduser().resolve()
    _enter_project()
    summary = register_model(model)
    print(f"Model:   models:/{summary.name}/{summary.version}. {summary.about}\n{summary.text()}")


@app.command()
def prune(
    keep: Annotated[
        int | None,
        Option(min=0, help="The newest versions to keep. [default: prune.keep_versions]"),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Free old versions, checkpoints and cache entries, after showing them."""
    from pipelines.project.params import load_params
    from pipelines.project.versioning import run_lock
    from pipelines.registry.pruning import plan_pruning

    _enter_project()
    params = load_params().changed({} if keep is None else {"prune.keep_versions": keep})
    with run_lock():
        if not (removals := plan_pruning(params)):
            print("There is nothing to remove.")
            return
        print("To be removed:", *removals, sep="\n  ")
        print("Photos, labels, aliases and former champions are kept.", flush=True)
        if not (yes or _agrees("Remove these?")):
            print("Nothing was removed. `fsl prune --yes` does not ask.")
            return
        for removal in removals:
            removal.carry_out()
    print("Removed.")


@app.command()
def ui(mlflow_port: int = MLFLOW_PORT, prefect_port: int = PREFECT_PORT) -> None:
    """Serve MLflow, Prefect and the scheduled flows until Ctrl-C."""
    from pipelines.flows.operation import serve_ui

    _enter_project()
    serve_ui(mlflow_port, prefect_port)


@app.command()
def models(name: Name = None) -> None:
    """List the registered versions, their aliases and their verdicts."""
    from pipelines.registry.gate import REASON, VERDICT

    registry = _registry(name)
    aliases, versions = registry.aliases_by_version(), registry.versions()
    print(registry.name if versions else f"{registry.name} has no versions yet. Run `fsl run`.")
    for version in versions:
        tags, names = version.tags, ", ".join(aliases[int(version.version)])
        verdict = f"{tags[VERDICT]}: {tags.get(REASON, '')}" if VERDICT in tags else "not judged"
        print(f"{version.version:>4}  {names:<20}  {tags.get('dataset', ''):<8}  {verdict}")


@app.command()
def promote(
    version: Annotated[int | None, Argument(help="By default the challenger.")] = None,
    name: Name = None,
) -> None:
    """Make a version the champion, whatever the gate said."""
    from pipelines.registry.versions import CHALLENGER

    registry = _registry(name)
    if version is None and not (version := registry.aliases().get(CHALLENGER)):
        raise InputError(f"{registry.name} has no challenger. Run `fsl run`, or name a version.")
    registry.promote(version)
    print(f"Version {version} of {registry.name} is the champion.")


@app.command()
def rollback(name: Name = None) -> None:
    """Go back to the champion before this one."""
    registry = _registry(name)
    print(f"Version {registry.rollback()} of {registry.name} is the champion again.")


@app.command()
def benchmark(
    table: Annotated[
        Literal["methods", "ablation", "dbrn", "reconstruction"], Argument(help="Which table.")
    ] = "methods",
    dataset: Dataset = None,
    images: Images = None,
    recipes: Recipes = None,
    assignments: Assignments = None,
    methods: Annotated[str | None, Option(help="Names with commas between. [default: all]")] = None,
    shots: Annotated[str | None, Option(help="Such as 1,5. [default: evaluate.shots]")] = None,
    repeats: Annotated[int, Option(min=1, help="Trainings of each row, with other seeds.")] = 1,
    transfer: Annotated[Path | None, Option(help="Labelled photos to test on as well.")] = None,
    trials: Annotated[int, Option(min=0, help="Tune each row with so many trials first.")] = 0,
) -> None:
    """Compare methods on the same episodes."""
    transfer = transfer and transfer.resolve()
    assignments = [*(assignments or []), *([f"evaluate.shots=[{shots}]"] if shots else [])]
    options = _options(dataset, images, recipes, assignments)
    from pipelines.experiments.benchmark import run_benchmark

    chosen = methods.split(",") if methods else []
    print(run_benchmark(options, table, chosen, repeats, transfer, trials))


def _agrees(question: str) -> bool:
    try:
        return confirm(question)
    except Abort:  # There is nobody to answer.
        return False


def _enter_project() -> None:
    if not (project := paths.find_project()):
        raise InputError(
            "This folder is in no project. Make one with `fsl init DIR`, and go there."
        )
    os.chdir(project)
    paths.use_project_cache()


def _options(
    dataset: str | None,
    images: Path | None,
    recipes: list[str] | None,
    assignments: list[str] | None,
) -> Options:
    from pipelines.project.options import Options

    images = images and images.expanduser().resolve()
    _enter_project()
    return Options(dataset, images, recipes or [], assignments or [])


def _registry(name: str | None) -> Registry:
    from pipelines.project.params import load_params
    from pipelines.registry.versions import Registry, model_name

    if name:
        return Registry(name)
    _enter_project()
    return Registry(model_name(load_params().data.name))
