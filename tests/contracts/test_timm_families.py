"""Each of timm's families gives a square feature map, or is refused by name."""

import math

import pytest
import timm
import torch

from fsl.core.errors import InputError
from fsl.encoders import build_backbone
from fsl.encoders.encoder import Encoder
from fsl.encoders.families.timm_models import WITHOUT_ONE_MAP, TimmModel
from fsl.settings import EncoderSettings

SMALLER = {"sequencer": 28}  # Its LSTMs take a step for each row, which is slow on the meta device.


def shallow_member(family):
    """Building a model takes a time that grows with its depth, even on the meta device."""
    names = timm.list_models(module=family)
    small = [name for name in names if any(word in name for word in ("tiny", "nano", "small"))]
    return min(small or names, key=len)


def shapes_only(name, size=None):
    size = size or timm.get_pretrained_cfg(name).input_size[-1]
    with torch.device("meta"):
        backbone = build_backbone(EncoderSettings(name=name, size=size)).eval()
        return backbone, backbone.feature_map(torch.zeros(2, size, size, 3))


@pytest.mark.parametrize(
    "family", [one for one in timm.list_modules() if one not in WITHOUT_ONE_MAP]
)
def test_a_family_works_at_its_own_size(family, monkeypatch):
    monkeypatch.setattr(TimmModel, "_try_once", lambda _: None)  # Running each once is enough.
    backbone, features = shapes_only(shallow_member(family), SMALLER.get(family))
    count, cells, channels = features.cells.shape
    assert (count, math.isqrt(cells) ** 2, channels) == (2, cells, backbone.channels)
    assert backbone.vectors(features).shape == (2, sum(width for width, *_ in backbone.blocks))


@pytest.mark.parametrize("name", ["crossvit_9_240", "efficientvim_m1", "bat_resnext26ts"])
def test_what_cannot_work_is_refused_by_name(name):
    with pytest.raises(InputError, match=name):
        shapes_only(name, 224)


@pytest.mark.parametrize(
    ("name", "class_token"),
    [("coat_lite_tiny", True), ("volo_d1_224", True), ("vit_wee_patch16_reg1_gap_256", False)],
)
def test_the_summary_is_a_class_token_and_never_a_register(name, class_token):
    backbone = build_backbone(EncoderSettings(name=name, size=64)).eval()
    inputs = torch.randn(1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        features, tokens = backbone.extract(inputs), backbone.network.forward_features(inputs)
    torch.testing.assert_close(features.cells, tokens[:, 1:])
    summary = tokens[:, :1] if class_token else tokens[:, 1:].amax(1, keepdim=True)
    torch.testing.assert_close(features.summary, summary)


def test_a_model_that_onnx_cannot_express_runs_only_in_float32(capfd):
    def encoder(precision):
        backbone = build_backbone(EncoderSettings(name="test_resnet", size=32, precision=precision))
        backbone.network.conv1.register_forward_hook(lambda _, __, output: output.lgamma())
        return Encoder.of(backbone).on_cpu()

    with pytest.raises(InputError, match=r"test_resnet .* --float32"):
        encoder("int8")
    assert encoder("float32").runs_on == "cpu"
    assert not capfd.readouterr().out
