"""The flow that trains, registers and judges a model, in the project's folder."""

from dataclasses import asdict
from typing import Any

from prefect import flow, get_run_logger, task
from prefect.artifacts import create_link_artifact, create_markdown_artifact, create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import deployment, flow_run

from fsl.core.files import read_json, write_json
from fsl.core.progress import say
from fsl.datasets.manifest import read_entries
from fsl.reports.verdict import VerdictSummary
from pipelines.experiments.results import read_results
from pipelines.flows.links import run_link
from pipelines.flows.recovery import note_run_by_hand
from pipelines.flows.stage_task import log, stage
from pipelines.project import paths
from pipelines.project.options import Options
from pipelines.project.params import Params, load_params
from pipelines.project.versioning import (
    DATA_RECORD,
    prepare_run,
    run_lock,
    stage_graph,
    stale_stages,
)
from pipelines.registry.gate import VERDICT, judge
from pipelines.registry.pruning import UNATTENDED, plan_pruning
from pipelines.registry.publishing import find_version
from pipelines.registry.summary import summarise_version
from pipelines.registry.versions import Registry

REPORT = "report"  # The gate comes before this stage, whose page opens with the verdict.


@flow(name="retrain")
def retrain() -> str:
    """Train on any new photos or params, and promote the model if the evidence is for it."""
    paths.use_project_cache()
    with run_lock():
        if deployment.id:
            params = Options().apply()  # `fsl run` has done this already.
        else:
            note_run_by_hand(flow_run.id)
            params = load_params()
        prepare_run(params)
        _forget_lost_registration()
        stale, states, graph = stale_stages(), dict[str, Any](), stage_graph()
        if params.data.name != "own":
            stale.discard(DATA_RECORD.name)  # Its photos may not have been pulled.
        for name, needs in graph.items():
            before = [states[need] for need in needs]
            if name == REPORT:
                verdict = gate(params, wait_for=before)
            if needs & stale or (name == REPORT and not paths.PAGE.exists()):
                stale.add(name)
            step = stage.with_options(name=name)
            states[name] = step(name, name in stale, wait_for=before, return_state=True)
            states[name].result()
        if REPORT not in graph:
            verdict = gate(params, wait_for=list(states.values()))
        _publish_artifacts(params, verdict)
        if deployment.id:
            say(verdict.sentence)
            prune(params)
        return verdict.sentence


@task(cache_policy=NO_CACHE)
def gate(params: Params) -> VerdictSummary:
    registration = read_json(paths.REGISTRATION)
    registry, number = Registry(registration["name"]), registration["version"]
    if deployment.id and VERDICT not in registry.version(number).tags:
        registry.tag(number, {UNATTENDED: "true"})
    judge(registry, number, params, read_entries(paths.MANIFEST))
    summary = summarise_version(registry, number)
    get_run_logger().info(summary.sentence)
    if not paths.VERDICT.exists() or read_json(paths.VERDICT) != asdict(summary):
        paths.PAGE.unlink(missing_ok=True)  # DVC cannot see the registry, but it can see this.
        write_json(paths.VERDICT, asdict(summary))
    return summary


@task(cache_policy=NO_CACHE)
def prune(params: Params) -> None:
    """Nobody is there to be asked, so the only versions removed are those of unattended runs."""
    for removal in plan_pruning(params, unattended=True):
        log(f"Removing {removal}")
        removal.carry_out()


def _forget_lost_registration() -> None:
    """DVC cannot see that the registry was emptied or exchanged; without the file, it registers."""
    if paths.REGISTRATION.exists():
        record = read_json(paths.REGISTRATION)
        registry = Registry(record["name"])
        version = find_version(registry, record["model_hash"])
        is_gone = not version or int(version.version) != record["version"]
        if is_gone or not registry.tracker.is_active(record["run"]):
            paths.REGISTRATION.unlink()


def _publish_artifacts(params: Params, verdict: VerdictSummary) -> None:
    results, record = read_results(params), read_json(paths.REGISTRATION)
    link = run_link(record["experiment"], record["run"])
    about = f"{results.method} on {results.dataset}: [MLflow run]({link})"
    figures = [{"figure": name, "value": value} for name, value in results.headline().items()]
    classes, counts = results.confusion["classes"], results.confusion["counts"]
    matrix = [
        {"true class": name, **{f"as {other}": n for other, n in zip(classes, row, strict=True)}}
        for name, row in zip(classes, counts, strict=True)
    ]
    create_markdown_artifact(verdict.markdown(), key="verdict", description=about)
    create_table_artifact(figures, key="results", description=about)
    create_table_artifact(matrix, key="confusion-matrix", description=about)
    create_link_artifact(link, "MLflow run", key="mlflow-run")
