"""SigLIP's embedding of words. Once prepared, it needs no torch, whose import takes seconds."""

import string
from functools import cache
from typing import Any

import numpy as np

from fsl.core.tensor_file import Arrays
from fsl.encoders.encoder import Engine, onnx_engine
from fsl.encoders.prepared import prepared

FILE_NAME = "encoder-text-1.safetensors"  # Raise the number when the network changes.
TOKENS = 64  # It was trained on texts padded to this length.


def embed_text(text: str) -> np.ndarray:
    return _ready()[1](tokenize(text)[None])[0][0]


def tokenize(text: str) -> np.ndarray:
    """As in its training: in lower case, with no punctuation, and padded with end tokens."""
    tokenizer = _ready()[0]
    words = text.lower().translate(str.maketrans("", "", string.punctuation)).split()
    ids = tokenizer.encode(" ".join(words))[: TOKENS - 1]
    return np.array(ids + [tokenizer.eos_id()] * (TOKENS - len(ids)), np.int64)


@cache
def _ready() -> tuple[Any, Engine]:
    from sentencepiece import SentencePieceProcessor

    arrays, _ = prepared(FILE_NAME, "SigLIP for words", _prepare)
    tokenizer = SentencePieceProcessor(model_proto=arrays["vocabulary"].tobytes())
    return tokenizer, onnx_engine(arrays["graph"].tobytes(), "ids")


def _prepare() -> Arrays:
    import torch

    from fsl.networks.graphs import quantise, trace
    from fsl.networks.rewrites import rewritten
    from fsl.networks.siglip import OUTLIER_LAYERS, TextTower, vocabulary

    tower = rewritten(TextTower(), OUTLIER_LAYERS, int8=True)
    graph = quantise(trace(tower, torch.ones(1, TOKENS, dtype=torch.int64), "ids", "embedding"))
    files = {"graph": graph.SerializeToString(), "vocabulary": vocabulary()}
    return {name: np.frombuffer(data, np.uint8) for name, data in files.items()}
