"""What every method must do on every kind of encoder. A new entry is picked up unaided."""

from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load, save

from fsl import Classifier, InputError
from fsl.data.labels import read_labelled
from fsl.data.manifest import Entry
from fsl.data.part import Part
from fsl.data.photo import read_photo
from fsl.encoding.encoder import Encoder
from fsl.encoding.parts import write_parts
from fsl.evaluation.gradcam import Explainer
from fsl.files import file_digest
from fsl.methods import METHODS
from fsl.models.network import Network
from fsl.settings import EncoderSettings
from fsl.training.fitting import Fitted, build_model
from pipelines.experiment import Experiment
from pipelines.params import Params

ENCODERS = {
    "transformer": EncoderSettings(size=56, grid=2, precision="float32"),
    "convolutional": EncoderSettings(name="resnet18.a1_in1k", size=64, grid=2),
    "scratch": EncoderSettings(name="resnet12", widths=(8, 8, 16, 16), scratch_size=32, grid=2),
}
BRIEF = {
    "train.epochs": 1,
    "train.episodes": 2,
    "train.validation_episodes": 2,
    "pretrain.epochs": 1,
}
UNEQUAL_SHOTS = np.array([12, 0, 5, 6, 11, 7, 10, 13])


@pytest.fixture(scope="module", params=ENCODERS)
def prepared(request, labelled, tmp_path_factory):
    folder, params = tmp_path_factory.mktemp("arrays"), Params(encoder=ENCODERS[request.param])
    entries = [
        Entry(str(e.path), e.label, "", file_digest(e.path)) for e in read_labelled(labelled)
    ]
    write_parts({"train": entries}, folder, params.encoder, params.augment, (1.0, 1.286))
    part = Part.load(folder / "train")
    weights = Network.untrained(params.encoder, params.method, part).backbone
    return Experiment(
        params.changed(BRIEF), part, part, "", weights and weights.state_dict()
    ), entries


@pytest.mark.parametrize("name", METHODS)
def test_trains_scores_unequal_shots_and_survives_saving(prepared, name, tmp_path):
    experiment, entries = prepared[0].changed({"method.name": name}), prepared[1]
    params, part, rows = experiment.params, experiment.training, np.arange(15)
    fresh = Network.untrained(params.encoder, params.method, part)
    if fresh.method.learned:
        with pytest.raises(InputError, match="Train it"):
            Fitted.to(fresh, part, UNEQUAL_SHOTS).logits(part, rows)

    network, _ = experiment.train(resumable=False)
    fitted = Fitted.to(network, part, UNEQUAL_SHOTS)
    logits = fitted.logits(part, rows)
    assert logits.shape == (15, 3)
    assert np.isfinite(logits).all()
    assert np.ptp(logits, axis=1).min() > 0
    in_order = Fitted.to(network, part, np.sort(UNEQUAL_SHOTS)).logits(part, rows)
    assert in_order == pytest.approx(logits, rel=0.02, abs=0.02)
    fresh.load_state_dict(load(save({k: v.contiguous() for k, v in network.state_dict().items()})))
    assert (Fitted.to(fresh, part, UNEQUAL_SHOTS).logits(part, rows) == logits).all()
    if METHODS[name].transductive:
        return

    with torch.no_grad():
        queries = network.embed(part, rows)[None]
        alone = network.method.score(fitted.state, queries[:, 3:4])[0, 0].numpy()
    assert alone == pytest.approx(logits[3], rel=1e-3, abs=1e-3)
    encoder = (
        Encoder.of(network.backbone) if network.backbone else Encoder.pretrained(params.encoder)
    )
    model = build_model(network, encoder, part, part, [entry.digest for entry in entries])
    model.save(tmp_path / "model")
    loaded, paths = Classifier.load(tmp_path / "model"), [entry.path for entry in entries[::4]]
    assert loaded.predict(paths).equals(model.predict(paths))
    if not network.backbone and params.encoder.name.startswith("vit"):
        return  # `test_explain.py` has the transformer, whose start takes longer.
    maps = Explainer(loaded)(read_photo(Path(paths[0]), 64)).maps
    assert len(maps) == 1 + (name == "dbrn")
    assert all(np.isfinite(heat).all() for heat in maps.values())
