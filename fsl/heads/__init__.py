"""From features to class scores. A head is one file in `kinds/`, or any inductive method."""

from typing import TYPE_CHECKING

from fsl.core.catalogue import Catalogue
from fsl.methods import INDUCTIVE

if TYPE_CHECKING:
    from fsl.heads.head import Head
    from fsl.settings import EncoderSettings

DEFAULT_HEAD, COVER_HEAD = "linear", "rbf"
HEADS: Catalogue[type[Head]] = Catalogue("fsl.heads.kinds")


def head_names() -> list[str]:
    return [*HEADS, *INDUCTIVE]


def default_head(encoder: EncoderSettings) -> str:
    """Buildings that look alike often differ in damage, which misleads the linear head."""
    return "gaussian_process" if "mask" in encoder.layers else DEFAULT_HEAD
