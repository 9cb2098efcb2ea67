"""The layers that are rewritten for ONNX Runtime give what the network's own do."""

import numpy as np
import pytest
import torch
from torch import nn

from fsl.core.vectors import normalize
from fsl.encoders import build_backbone
from fsl.encoders.encoder import Encoder, onnx_engine
from fsl.networks.graphs import quantise, trace
from fsl.networks.rewrites import rewritten
from fsl.settings import EncoderSettings
from tests.helpers import scene_part


@pytest.mark.parametrize(("precision", "least_cosine"), [("float32", 0.9999), ("int8", 0.97)])
def test_attention_head_by_head_keeps_every_patch(precision, least_cosine):
    settings = EncoderSettings(size=322, grid=23, precision=precision)
    backbone, pixels = build_backbone(settings, pretrained=True), scene_part([0], 322).pixels[:1, 0]
    encoder = Encoder.of(backbone).on_cpu()
    softmaxes = [node for node in encoder.graph().graph.node if node.op_type == "Softmax"]
    assert (encoder.runs_on, len(softmaxes)) == ("onnx", 12 * 6)
    with torch.no_grad():
        expected = backbone.eval()(torch.tensor(pixels)).numpy()
    cosines = (normalize(encoder(pixels).tokens.astype(np.float32)) * normalize(expected)).sum(-1)
    assert cosines.mean() > least_cosine


def test_one_tokens_outliers_cost_the_others_no_precision():
    torch.manual_seed(0)
    network, tokens = nn.Sequential(nn.Linear(64, 32)), torch.randn(1, 10, 64)
    tokens[0, 0] *= 500
    expected = network(tokens).detach().numpy()

    def error(outlier_layers):
        graph = trace(rewritten(network, outlier_layers, int8=True), tokens, "pixels", "outputs")
        (outputs,) = onnx_engine(quantise(graph).SerializeToString())(tokens.numpy())
        return np.abs(outputs - expected)[0, 1:].mean()

    assert error("0") < 0.02 < 0.2 < error("")
