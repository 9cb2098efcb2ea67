from ruamel.yaml import YAML

from fsl.files import write_json
from pipelines import paths
from pipelines.experiment import Experiment
from pipelines.params import Params


def run(params: Params) -> None:
    best: dict[str, float] = {}
    trials: list[dict] = []
    if params.tune.trials:
        from pipelines.tuning import tune

        best, trials = tune(Experiment.load(params, pretrained=True))
    YAML().dump(best, paths.BEST)
    write_json(paths.TRIALS, trials)
