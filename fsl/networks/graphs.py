"""Networks as ONNX graphs."""

import io
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import onnx
import torch
from torch import Tensor, nn

OPSET = 18


class Function(nn.Module):
    """Any function of one tensor, in the form that `trace` takes."""

    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, inputs: Tensor) -> Tensor:
        return self.function(inputs)


def trace(
    module: nn.Module, example: Tensor, takes: str, *gives: str, batched: bool = False
) -> onnx.ModelProto:
    """The graph for inputs of exactly the example's shape, or with `batched` of any length."""
    buffer = io.BytesIO()
    # The exporter tests this function without calling it, so a failure would print the whole graph.
    quiet = patch.object(torch._C, "_jit_is_onnx_log_enabled", False)
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), quiet:
        # Tracing takes a second where the newer exporter takes twenty.
        torch.onnx.export(
            module.eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=[takes],
            output_names=list(gives),
            dynamic_axes={name: {0: "N"} for name in (takes, *gives)} if batched else None,
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def quantise(graph: onnx.ModelProto) -> onnx.ModelProto:
    """Matrix products in int8. Activations are scaled for each run, so run one photo at a time."""
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)
    try:
        with TemporaryDirectory() as folder:
            file = Path(folder, "int8.onnx")
            # Seven-bit weights cannot overflow on processors without VNNI instructions.
            quantize_dynamic(graph, file, ["MatMul"], per_channel=True, reduce_range=True)
            return onnx.load(file)
    finally:
        logging.disable(logging.NOTSET)
