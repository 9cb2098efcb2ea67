"""The MLflow model: base64 photos in the column `image`, one prediction row for each.

MLflow stores this file and the `fsl` package with the model, so it must not import `pipelines`.
"""

import base64
import re
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel

from fsl.classifier import Classifier
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.prediction import columns


class PhotoModel(PythonModel):
    def load_context(self, context: Any) -> None:
        self.model = Classifier.load(context.artifacts["model"])

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        # In Python, MLflow turns {"image": [...]} into one row that holds the list.
        pictures = map(_picture, model_input["image"].explode())
        rows = self.model.judge(process(pictures, Encode(self.model.encoder, cached=False)))
        names = [name for name in columns(self.model.classes) if name != "path"]
        # As objects, empty cells stay None and reach the client as null; NaN is not JSON.
        return pd.DataFrame([row.cells(names) for row in rows], columns=names, dtype=object)


def _picture(text: object) -> Picture:
    """The text is only ever decoded. It is never opened as a path or fetched as a URL."""
    try:
        bare = re.sub(r"^data:[\w/+.-]*;base64,", "", text if isinstance(text, str) else "")
        return Picture(Path(), data=base64.b64decode("".join(bare.split()), validate=True))
    except ValueError:
        return Picture(Path(), error="not base64; send the bytes of a photo file in base64")


set_model(PhotoModel())
