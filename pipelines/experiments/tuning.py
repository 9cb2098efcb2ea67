"""The Optuna search, on validation episodes only."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from fsl.core.errors import InputError
from fsl.core.files import fingerprint
from fsl.core.progress import say
from fsl.training.loop import DivergedError, Epoch, best_epoch
from pipelines.experiments.experiment import Experiment
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.registry.tracking import Tracker

FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
RANDOM_TRIALS = 3  # Optuna's own ten would use up the default budget of six.


def tune(experiment: Experiment) -> tuple[dict[str, float], list[dict[str, Any]]]:
    """The winning values by dotted key, and all trials. Those already finished are kept."""
    params = experiment.params
    budget = params.tune.model_dump(exclude={"trials"})
    name = fingerprint(experiment.key("method", "train"), budget)
    storage = os.environ.get("FSL_STUDY_URL") or paths.sqlite_url(paths.state("studies.db"))
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        storage=storage, study_name=name, direction="maximize", load_if_exists=True
    )
    _requeue(study, {key: params.flat()[key] for key in search_space(params)})
    tracker = Tracker()
    parent = tracker.run(f"study {name}", f"tuning {params.method.name} on {params.data.name}")
    run_trials = _runner(experiment, storage, name)
    logged: set[int] = set()
    while True:
        trials = study.get_trials(states=FINISHED)[: params.tune.trials]
        for place, trial in enumerate(trials, 1):
            if trial.number not in logged:
                logged.add(trial.number)
                _log(tracker, parent, name, trial)
                outcome = "pruned" if trial.state == TrialState.PRUNED else f"{trial.value:.2f}"
                say(f"Trial {place} of {params.tune.trials}: {outcome}")
        if len(trials) == params.tune.trials:
            break
        run_trials(range(len(trials), params.tune.trials))
    tracker.finish(parent)
    if not (complete := [trial for trial in trials if trial.state == TrialState.COMPLETE]):
        raise InputError("Every trial diverged. Lower train.learning_rate and tune.learning_rate.")
    rows = [{"state": t.state.name.lower(), "validation": t.value, **t.params} for t in trials]
    return max(complete, key=lambda trial: trial.value or 0).params, rows


def search_space(params: Params) -> dict[str, tuple[float, float]]:
    """A loss that is switched off stays off."""
    space = {"train.learning_rate": params.tune.learning_rate}
    if params.method.name in {"attbhfa", "hela_vfa"}:
        space["method.attbhfa.temperature"] = params.tune.temperature
        for term in ("similarity", "cce", "reconstruction"):
            if getattr(params.method.attbhfa, f"{term}_weight"):
                space[f"method.attbhfa.{term}_weight"] = params.tune.loss_weight
    return space


def run_trial(experiment: Experiment, storage: str, name: str, place: int) -> None:
    """Seeded by its place in the study, so that no restart or worker repeats another's trial."""
    params = experiment.params
    seed = int(fingerprint(params.train.seed, place)[:7], 16)
    study = optuna.load_study(
        study_name=name,
        storage=storage,
        sampler=optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )

    def objective(trial: optuna.Trial) -> float:
        def report(epoch: Epoch) -> None:
            trial.report(epoch["validation"], int(epoch["epoch"]))
            if epoch["epoch"] < params.tune.epochs and trial.should_prune():
                raise optuna.TrialPruned

        with warnings.catch_warnings(action="ignore"):  # The first trial may lie outside a range.
            space = search_space(params).items()
            values = {key: trial.suggest_float(key, *bounds, log=True) for key, bounds in space}
        shorter = experiment.changed({**values, "train.epochs": params.tune.epochs})
        try:
            return best_epoch(shorter.train(report, resumable=False)[1])["validation"]
        except DivergedError as error:
            raise optuna.TrialPruned from error

    study.optimize(objective, n_trials=1)


def _runner(experiment: Experiment, storage: str, name: str) -> Callable[[range], object]:
    """Runs the next of the missing trials here, or all of them on a cluster."""
    if not (address := experiment.params.compute.ray_address):
        return lambda places: run_trial(experiment, storage, name, places[0])
    from fsl.features.cluster import connect

    ray = connect(address)
    gpus = 1 if ray.cluster_resources().get("GPU") else 0
    remote, shared = ray.remote(num_cpus=1, num_gpus=gpus)(run_trial), ray.put(experiment)
    return lambda places: ray.get([remote.remote(shared, storage, name, p) for p in places])


def _requeue(study: optuna.Study, as_written: dict[str, float]) -> None:
    """A killed trial stays RUNNING; fail it, and try its values again."""
    killed = study.get_trials(states=(TrialState.RUNNING,))
    for trial in killed:
        study.tell(trial.number, state=TrialState.FAIL)
    if not study.get_trials(states=(*FINISHED, TrialState.WAITING)):
        study.enqueue_trial(as_written)
    for trial in killed:
        if trial.params and trial.params != as_written:
            study.enqueue_trial(trial.params)


def _log(tracker: Tracker, parent: str, study: str, trial: FrozenTrial) -> None:
    run = tracker.run(f"study {study} trial {trial.number}", f"trial {trial.number}", parent)
    curve = [{"epoch": step, "validation": v} for step, v in trial.intermediate_values.items()]
    tracker.log(run, params=trial.params | {"state": trial.state.name.lower()}, curves=curve)
    tracker.finish(run)
