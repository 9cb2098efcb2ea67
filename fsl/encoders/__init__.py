"""From pixels to tokens. Each family of networks is one file in `families/`."""

from typing import TYPE_CHECKING

from fsl.core.catalogue import Catalogue
from fsl.settings import EncoderSettings

if TYPE_CHECKING:
    from fsl.encoders.backbone import Backbone

FAMILIES: Catalogue[type[Backbone]] = Catalogue("fsl.encoders.families")


def build_backbone(settings: EncoderSettings, *, pretrained: bool = False) -> Backbone:
    """A name that is no family's own is taken for one of timm's models."""
    if settings.layers:
        from fsl.encoders.layered import Layered

        return Layered(settings, pretrained=pretrained)
    family = FAMILIES[settings.name if settings.name in FAMILIES else "timm_models"]
    return family(settings, pretrained=pretrained)
