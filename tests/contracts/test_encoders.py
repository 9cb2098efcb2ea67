"""What every encoder must do. A new file in `fsl/encoders/families/` is picked up unaided."""

import numpy as np
import pytest
import torch

from fsl import Classifier
from fsl.core.vectors import normalize
from fsl.encoders import FAMILIES, build_backbone
from fsl.encoders.backbone import BothOutputs
from fsl.encoders.encoder import Encoder
from fsl.labels.labelled import read_labelled
from fsl.model.examples import Examples
from fsl.model.export import export_model
from tests.helpers import scene_part

EXAMPLES = [settings for family in FAMILIES.values() for settings in family.examples]


@pytest.fixture(scope="module", params=EXAMPLES, ids=lambda settings: settings.name)
def encoder(request):
    settings = request.param
    return Encoder.pretrained(settings) if settings.frozen else Encoder.of(build_backbone(settings))


def test_features_are_the_same_alone_after_saving_and_in_torch(encoder, tmp_path):
    settings, backbone = encoder.settings, encoder.backbone()
    pixels = scene_part([0], settings.side).pixels[:, 0]
    features = encoder(pixels)
    assert features.tokens.shape == (3, 1 + settings.grid**2, backbone.channels)
    assert features.vectors.shape == (3, sum(block.width for block in encoder.blocks))
    assert np.isfinite(features.tokens).all() and (features.vectors[0] != features.vectors[1]).any()
    assert encoder(pixels[1:2]).vectors == pytest.approx(features.vectors[1:2], abs=1e-4)

    encoder.save(tmp_path / "encoder")
    loaded = Encoder.load(settings, tmp_path / "encoder")
    assert loaded.key == encoder.key
    assert (loaded(pixels).vectors == features.vectors).all()
    with torch.no_grad():
        in_torch = BothOutputs(backbone)(torch.tensor(pixels))
    for ours, theirs in zip((features.tokens, features.vectors), in_torch, strict=True):
        assert (normalize(ours) * normalize(theirs.numpy())).sum(-1).mean() > 0.95


def test_a_mirrored_resnet_gives_a_photo_and_its_mirror_one_vector():
    plain, mirrored = map(build_backbone, FAMILIES["resnet12"].examples)
    mirrored.load_state_dict(plain.state_dict())
    plain, mirrored = Encoder.of(plain), Encoder.of(mirrored)
    pixels = scene_part([0], 32).pixels[:, 0]
    for encoder, are_alike in ((plain, False), (mirrored, True)):
        vectors = (encoder(one).vectors for one in (pixels, pixels[:, :, ::-1].copy()))
        assert np.allclose(*vectors, atol=1e-5) == are_alike
    assert plain.key != mirrored.key


def test_a_model_on_it_sorts_and_exports(encoder, labelled, survey_photos, tmp_path):
    model = Classifier.from_examples(encoder, Examples.encode(read_labelled(labelled), encoder))
    paths = sorted(survey_photos.glob("*/10[01].jpg"))
    right = model.predict(paths).label == [path.parent.name for path in paths]
    assert right.mean() > 0.8 or not encoder.settings.frozen
    assert export_model(model, tmp_path / "model.onnx", paths[:2]).difference < 0.02
