from safetensors.torch import save

from fsl.core.files import replacing
from fsl.training import ranks
from pipelines.experiments.experiment import Experiment, use_processes
from pipelines.project import paths
from pipelines.project.params import Params


def run(params: Params) -> None:
    weights = {}
    if params.pretrain.epochs and not params.encoder.frozen:
        use_processes("pretrain", params)
        weights = Experiment.load(params).pretrain()
    if ranks.rank() == 0:
        with replacing(paths.PRETRAINED) as draft:
            draft.write_bytes(save(weights))
