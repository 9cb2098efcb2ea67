from fsl.core.files import remove, write_json
from fsl.core.progress import say
from fsl.datasets.manifest import read_entries
from fsl.encoders.encoder import Encoder
from fsl.model.classifier import Classifier
from fsl.model.trained import build_model
from fsl.training import ranks
from fsl.training.loop import Epoch, best_epoch
from pipelines.experiments.experiment import Experiment, use_processes
from pipelines.experiments.final_model import save_final_model
from pipelines.project import paths
from pipelines.project.params import Params, read_yaml
from pipelines.project.validation import Validation


def run(params: Params) -> None:
    trained, history = _train(params) if Validation.of(params).has_episodes else (None, [])
    if ranks.rank() > 0:
        return
    remove(paths.METHOD)
    if trained:
        trained.save(paths.METHOD)
    # DVC plots only rows with equal keys, and epoch 0 has no losses.
    write_json(paths.HISTORY, [dict.fromkeys(history[-1]) | epoch for epoch in history])
    save_final_model(params, trained)


def _train(params: Params) -> tuple[Classifier | None, list[Epoch]]:
    use_processes("train", params)
    experiment = Experiment.load(params.changed(read_yaml(paths.BEST)), pretrained=True)
    network, history = experiment.train()
    if ranks.rank() > 0:
        return None, history
    before, best = history[0], best_epoch(history)
    after = f"{best['validation']:.1f} at epoch {best['epoch']}"
    say(
        f"Validation accuracy: {before['validation']:.1f} before training, "
        + ("and no better after, so the starting weights are kept" if best is before else after)
    )
    settings = params.encoder
    if experiment.training.vectors is None:  # The first release's arrays hold only the last layer.
        settings = settings.model_copy(update={"middle_layer": False})
    encoder = Encoder.of(network.backbone) if network.backbone else Encoder.pretrained(settings)
    entries = read_entries(paths.MANIFEST, "train")
    model = build_model(network, encoder, experiment.training, experiment.validation, entries)
    return model, history
