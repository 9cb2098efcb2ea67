"""CUDA graphs: a step's kernels are recorded once, and then launched together."""

from collections.abc import Callable

import torch
from torch import Tensor

Tensors = dict[str, Tensor]
EAGER_STEPS = 3  # So many come before recording, as in PyTorch's guide, to set up cuDNN.


class Replayed:
    """Runs `step` on the GPU, which would otherwise wait for Python between its small kernels.

    The step must do the same work for all batches of one shape, and never wait for the device.
    The tensors that it returns, and the gradients that it leaves, are overwritten by the next call.
    """

    def __init__(self, step: Callable[[Tensors], Tensors], device: torch.device) -> None:
        self._step, self._stream = step, torch.cuda.Stream(device)
        self._inputs: Tensors = {}

    def __call__(self, batch: Tensors) -> Tensors:
        if _shapes(batch) != _shapes(self._inputs):
            self._inputs = {name: torch.empty_like(values) for name, values in batch.items()}
            self._graph, self._calls = torch.cuda.CUDAGraph(), 0
        for name, values in batch.items():
            self._inputs[name].copy_(values)
        self._calls += 1
        if self._calls <= EAGER_STEPS:
            return self._eagerly()
        if self._calls == EAGER_STEPS + 1:
            # The loader's thread goes on pinning memory, which the default mode would refuse.
            with torch.cuda.graph(
                self._graph, stream=self._stream, capture_error_mode="thread_local"
            ):
                self._outputs = self._step(self._inputs)
        self._graph.replay()
        return self._outputs

    def _eagerly(self) -> Tensors:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            outputs = self._step(self._inputs)
        torch.cuda.synchronize()
        return outputs


def _shapes(batch: Tensors) -> dict[str, torch.Size]:
    return {name: values.shape for name, values in batch.items()}
