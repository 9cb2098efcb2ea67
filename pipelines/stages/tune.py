from ruamel.yaml import YAML

from fsl.core.files import write_json
from pipelines.project import paths
from pipelines.project.params import Params
from pipelines.project.validation import Validation


def run(params: Params) -> None:
    best: dict[str, float] = {}
    trials: list[dict] = []
    if params.tune.trials and Validation.of(params).has_episodes:
        from pipelines.experiments.experiment import Experiment
        from pipelines.experiments.tuning import tune

        best, trials = tune(Experiment.load(params, pretrained=True))
    YAML().dump(best, paths.BEST)
    write_json(paths.TRIALS, trials)
