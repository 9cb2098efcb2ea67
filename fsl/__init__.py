"""Few-shot image classification for disaster photos."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from fsl import registered_format1

if TYPE_CHECKING:
    from fsl.core.errors import InputError
    from fsl.model.classifier import Classifier
    from fsl.review.cover_survey import CoverSurvey
    from fsl.review.survey import Survey
    from fsl.settings import EncoderSettings

__all__ = ["Classifier", "CoverSurvey", "EncoderSettings", "InputError", "Survey"]

_MODULES = {
    "Classifier": "model.classifier",
    "CoverSurvey": "review.cover_survey",
    "EncoderSettings": "settings",
    "InputError": "core.errors",
    "Survey": "review.survey",
}

# These libraries report usage or look for updates unless told otherwise before their import.
for _name in (
    "DO_NOT_TRACK",
    "HF_HUB_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_UPDATE_CHECK",
    "NO_ALBUMENTATIONS_UPDATE",
    "ORT_DISABLE_TELEMETRY",
):
    os.environ.setdefault(_name, "1")

# Unless these are set, torch's threads spin while they wait for each other. Where other programs
# held the cores, that made training five times as slow.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("GOMP_SPINCOUNT", "1000")

registered_format1.install()


def __getattr__(name: str) -> type:
    """Import the public classes on first use, so that commands start quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module 'fsl' has no attribute {name!r}")
    return getattr(import_module(f"fsl.{_MODULES[name]}"), name)
