from safetensors.numpy import save

from fsl.core.files import replacing
from pipelines.project import paths
from pipelines.project.params import Params


def run(params: Params) -> None:
    weights = {}
    if params.pretrain.epochs and not params.encoder.frozen:
        from fsl.training import ranks
        from pipelines.experiments.experiment import Experiment, use_processes

        use_processes("pretrain", params)
        weights = {name: one.numpy() for name, one in Experiment.load(params).pretrain().items()}
        if ranks.rank() > 0:
            return
    with replacing(paths.PRETRAINED) as draft:
        draft.write_bytes(save(weights))
