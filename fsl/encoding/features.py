"""The job that turns photos into tokens, thumbnails and positions."""

from copy import copy
from typing import Self

import numpy as np
from PIL import Image

from fsl.data.photo import Photo, decode
from fsl.encoding.cache import Record
from fsl.encoding.encoder import Encoder
from fsl.encoding.stream import Job

THUMBNAIL_SIDE = 144
DECODER_SIDE = 32  # On a frozen encoder, the decoder rebuilds pictures at this size.


class Encode(Job):
    """Records hold `tokens`, a JPEG `thumbnail`, a tiny square `picture`, and any `position`."""

    def __init__(self, encoder: Encoder, *, cached: bool = True) -> None:
        self.encoder, self.cached = encoder, cached
        self.batch_size = 1 if encoder.runs_on == "int8" else 16

    def cache_name(self) -> str | None:
        return f"features-{self.encoder.key}" if self.cached else None

    def for_cluster(self) -> Self:
        job = copy(self)
        job.encoder = self.encoder.on_cpu()
        return job

    def prepare(self, data: bytes) -> Record:
        photo = decode(data, self.encoder.settings.side)
        return inputs(photo.pixels(self.encoder.settings.side)) | {
            "thumbnail": np.frombuffer(photo.jpeg(THUMBNAIL_SIDE), np.uint8),
            "position": np.array(photo.position or (), np.float64),
        }

    def finish(self, records: list[Record]) -> None:
        tokens = self.encoder(np.stack([record.pop("pixels") for record in records]))
        for record, own in zip(records, tokens, strict=True):
            record["tokens"] = own


def inputs(pixels: np.ndarray) -> Record:
    """What the encoder is to see, and what a decoder is to rebuild from it."""
    return {"pixels": pixels, "picture": Photo(Image.fromarray(pixels)).pixels(DECODER_SIDE)}
