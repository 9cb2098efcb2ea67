"""Layers rewritten to suit ONNX Runtime on a CPU. In exact arithmetic, each gives what it gave."""

import re
from copy import deepcopy
from typing import Any

import torch
from onnx import TensorProto
from timm.layers import Attention
from torch import Tensor, nn
from torch.nn import functional

# Above this many tokens, attention is a large share of the work. At DINOv2's 257, taking the heads
# in turn gained a twentieth, and at the 1,025 of a cover map a fifth.
LONG_SEQUENCE = 500
INT7 = 63.0  # Seven bits cannot overflow on processors without VNNI instructions.


def rewritten(network: nn.Module, outlier_layers: str, *, int8: bool) -> nn.Module:
    """A copy for tracing on one picture. `outlier_layers` is a pattern for linear layers' names."""
    copy = deepcopy(network)
    for name, layer in list(copy.named_modules()):
        if type(layer) is Attention and _is_plain(layer):
            copy.set_submodule(name, HeadByHead(layer, int8=int8))
        elif int8 and outlier_layers and re.search(outlier_layers, name):
            copy.set_submodule(name, TokenScaled(layer))
    return copy


class TokenScaled(nn.Module):
    """A linear layer that scales each token alone, so that outliers cost no other its precision."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, tokens: Tensor) -> Tensor:
        scales = tokens.abs().amax(-1, keepdim=True).clamp(min=1e-6)
        return functional.linear(tokens / scales, self.linear.weight) * scales + self.linear.bias


class HeadByHead(nn.Module):
    """Attention that takes one head at a time, whose scores then stay in the processor's cache."""

    def __init__(self, attention: Attention, *, int8: bool) -> None:
        super().__init__()
        self.attention, self.product = attention, _Int8Product.apply if int8 else torch.matmul

    def forward(self, tokens: Tensor, **options: Any) -> Tensor:
        attention, heads = self.attention, self.attention.num_heads
        is_masked = options.get("attn_mask") is not None or options.get("is_causal")
        if tokens.shape[0] > 1 or tokens.shape[1] < LONG_SEQUENCE or is_masked:
            return attention(tokens, **options)
        parts, outputs = attention.qkv(tokens).squeeze(0).split(attention.head_dim, 1), []
        for queries, keys, values in (parts[head::heads] for head in range(heads)):
            # The softmax ignores the keys' mean, which would only use up their range in int8.
            scores = self.product(queries * attention.scale, (keys - keys.mean(0)).T)
            outputs.append(scores.softmax(1) @ values)
        return attention.proj(torch.cat(outputs, 1)[None])


class _Int8Product(torch.autograd.Function):
    """A product of two activations. ONNX Runtime's quantiser would leave it in float32."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        return left @ right

    @staticmethod
    def symbolic(graph: Any, left: Any, right: Any) -> Any:
        op = graph.op
        largest = op("ReduceMax", op("Abs", right), keepdims_i=0)
        right_scale = op("Div", largest, op("Constant", value_t=torch.tensor(INT7)))
        zero = op("Constant", value_t=torch.tensor(0, dtype=torch.int8))
        right = op("QuantizeLinear", right, right_scale, zero)
        left, left_scale, left_zero = op("DynamicQuantizeLinear", left, outputs=3)
        product = op("Cast", op("MatMulInteger", left, right, left_zero), to_i=TensorProto.FLOAT)
        return op("Mul", product, op("Mul", left_scale, right_scale))


def _is_plain(attention: Attention) -> bool:
    """Whether it has no gate and no normalisation of its own."""
    norms = attention.q_norm, attention.k_norm, attention.norm
    return attention.gate is None and all(isinstance(norm, nn.Identity) for norm in norms)
