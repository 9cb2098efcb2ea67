"""SigLIP, which embeds pictures and words in one space. Zhai et al. 2023."""

from pathlib import Path
from typing import Any

from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from fsl.core.errors import InputError

REPOSITORY = "google/siglip-base-patch16-224"
PATCH_SIZE = 16
# With one int8 scale for all their tokens, centred embeddings of photos had a cosine of 0.94 to
# float32's, and not 0.985.
OUTLIER_LAYERS = r"(layers\.\d+|head)\.mlp\.fc2$"


def image_tower(side: int, pretrained: bool) -> nn.Module:
    from transformers import SiglipVisionConfig, SiglipVisionModel

    if not pretrained:  # The configuration's defaults are those of this model.
        # Its own GELU, but written in the form that ONNX Runtime fuses into one step.
        changes = {"image_size": side, "hidden_act": "gelu_new"}
        config = SiglipVisionConfig.from_dict(changes, attn_implementation="eager")
        return SiglipVisionModel(config).eval()
    weights, tower = _fetch(SiglipVisionModel).state_dict(), image_tower(side, pretrained=False)
    (name,) = (name for name in weights if name.endswith("position_embedding.weight"))
    grid = [side // PATCH_SIZE] * 2
    weights[name] = resample_abs_pos_embed(weights[name][None], grid, num_prefix_tokens=0)[0]
    tower.load_state_dict(weights)
    return tower


class TextTower(nn.Module):
    """Maps token ids, [N, T], to embeddings."""

    def __init__(self) -> None:
        from transformers import SiglipTextModel

        super().__init__()
        self.network = _fetch(SiglipTextModel)

    def forward(self, ids: Tensor) -> Tensor:
        return self.network(input_ids=ids).pooler_output


def vocabulary() -> bytes:
    """The text tower's SentencePiece model."""
    from transformers import SiglipTokenizer

    return Path(_fetch(SiglipTokenizer).vocab_file).read_bytes()


def _fetch(kind: Any) -> Any:
    """The network is contacted only for files that are not yet on disk."""
    from huggingface_hub import try_to_load_from_cache
    from transformers.utils import logging

    logging.set_verbosity_error()  # Each tower would list the other's weights as unused.
    file = "model.safetensors" if issubclass(kind, nn.Module) else "spiece.model"
    on_disk = isinstance(try_to_load_from_cache(REPOSITORY, file), str)
    if on_disk:
        logging.disable_progress_bar()
    try:
        return kind.from_pretrained(REPOSITORY, local_files_only=on_disk)
    except (OSError, RuntimeError, TypeError) as error:
        raise InputError(
            f"Could not load {REPOSITORY}. Its first use needs a connection to huggingface.co, "
            "for 800 MB."
        ) from error
