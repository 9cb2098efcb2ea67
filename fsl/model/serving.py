"""Predictions for photos that arrive as text in a request.

A registered model stores a script that calls `predict_base64`, so that name must stay.
"""

import base64
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from fsl.features.encode import Encode
from fsl.features.stream import process
from fsl.model.classifier import Classifier
from fsl.model.prediction import columns
from fsl.sources.sample import Sample
from fsl.sources.source import Picture


def predict_base64(model: Classifier, texts: Iterable[object]) -> pd.DataFrame:
    job, screen = Encode(model.encoder, cached=False), model.screen(cached=False)
    rows = model.judge(process(map(_picture, texts), job, screen=screen))
    names = [name for name in columns(model.classes) if name != "path"]
    # As objects, empty cells stay None and reach the client as null; NaN is not JSON.
    return pd.DataFrame([row.cells(names) for row in rows], columns=names, dtype=object)


def _picture(text: object) -> Picture:
    """The text is only ever decoded. It is never opened as a path or fetched as a URL."""
    sample = Sample(Path())
    try:
        bare = re.sub(r"^data:[\w/+.-]*;base64,", "", text if isinstance(text, str) else "")
        return Picture(sample, base64.b64decode("".join(bare.split()), validate=True))
    except ValueError:
        return Picture(sample, error="not base64; send the bytes of a photo file in base64")
