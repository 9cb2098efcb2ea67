"""The job that turns samples into features and thumbnails."""

from copy import copy
from typing import Self

import numpy as np
from PIL import Image

from fsl.core.errors import UnreadableError
from fsl.encoders import small
from fsl.encoders.encoder import Encoder
from fsl.features.cache import Record
from fsl.features.job import Job
from fsl.features.perceptual import SIDE, perceptual_hashes
from fsl.settings import Layer
from fsl.sources.photo import Photo

THUMBNAIL_SIDE = 144  # This is the width of a tile in the gallery.
DECODER_SIDE = SIDE  # On a frozen encoder, the decoder rebuilds pictures at this size.
WITHOUT_LAYER = {
    "mask": "the model sorts buildings, and this has no outline",
    "before": "no raster shows this ground before the event",
}


class Encode(Job):
    """Records hold a `vector`, `tokens`, a JPEG `thumbnail`, a tiny `picture` and its `hash`.

    Those of samples with a picture from before the event also hold a `before_thumbnail`.
    """

    def __init__(self, encoder: Encoder, *, cached: bool = True) -> None:
        self.encoder, self.cached, self.side = encoder, cached, encoder.settings.side
        self.batch_size = 1 if encoder.runs_on == "onnx" else 16

    def cache_key(self) -> tuple[object, ...] | None:
        return (self.encoder.key, THUMBNAIL_SIDE, DECODER_SIDE) if self.cached else None

    def for_cluster(self) -> Self:
        job = copy(self)
        job.encoder = self.encoder.on_cpu()
        return job

    def prepare(self, photo: Photo) -> Record:
        record = previews(photo, self.side)
        layers = [self._layer(photo, name) for name in self.encoder.settings.layers]
        return record | {"pixels": np.dstack([record["pixels"], *layers])}

    def _layer(self, photo: Photo, name: Layer) -> np.ndarray:
        if (layer := getattr(photo, name)) is None:
            raise UnreadableError(WITHOUT_LAYER[name])
        return Photo(layer).pixels(self.side)

    def finish(self, records: list[Record]) -> None:
        features = self.encoder(np.stack([record.pop("pixels") for record in records]))
        assert features.tokens is not None
        for record, vector, tokens in zip(records, features.vectors, features.tokens, strict=True):
            record |= {"vector": vector, "tokens": tokens}


class EncodeSmall(Job):
    """Records hold the small encoder's `sketch` in place of a vector and tokens."""

    side = small.SIDE
    batch_size = 16  # A student takes as long over this many sketches as over a few.

    def __init__(self, encoder: small.SmallEncoder, *, cached: bool = True) -> None:
        self.encoder, self.cached = encoder, cached

    def cache_key(self) -> tuple[object, ...] | None:
        return (self.encoder.checksum, THUMBNAIL_SIDE, DECODER_SIDE) if self.cached else None

    def prepare(self, photo: Photo) -> Record:
        record = previews(photo, self.side)
        del record["picture"]
        record["sketch"] = self.encoder(record.pop("pixels")[None])[0]
        return record


def previews(photo: Photo, side: int) -> Record:
    """Its `pixels` for an encoder, its tiny `picture` with a `hash`, and its thumbnails."""
    pixels = photo.pixels(side)
    picture = Photo(Image.fromarray(pixels)).pixels(DECODER_SIDE)
    shown = {"thumbnail": photo} | (
        {"before_thumbnail": Photo(photo.before)} if photo.before else {}
    )
    return {
        "pixels": pixels,
        "picture": picture,
        "hash": perceptual_hashes(picture[None])[0],
        **{name: np.frombuffer(one.jpeg(THUMBNAIL_SIDE), np.uint8) for name, one in shown.items()},
    }
