"""Turning a manifest's photos into the arrays that training reads."""

from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap

from fsl.data.augment import Augmenter
from fsl.data.manifest import Entry
from fsl.data.photo import decode
from fsl.encoding.cache import Record
from fsl.encoding.encoder import Encoder
from fsl.encoding.features import Encode, inputs
from fsl.encoding.stream import Job, Picture, process
from fsl.errors import InputError
from fsl.files import digest, fingerprint
from fsl.progress import say, track
from fsl.settings import AugmentSettings, EncoderSettings


class Shrink(Job):
    """Records hold a `picture`: the photo as a small square."""

    batch_size = 16

    def __init__(self, side: int) -> None:
        self.side = side

    def prepare(self, data: bytes) -> Record:
        return {"picture": decode(data, self.side).pixels(self.side)}


class EncodeView(Encode):
    """Encodes one augmented view of each photo, which the photo's content seeds."""

    def __init__(self, encoder: Encoder, augment: AugmentSettings, view: int) -> None:
        super().__init__(encoder)
        self.augment, self.view = augment, view

    def cache_name(self) -> str:
        changes = self.augment.model_dump(exclude={"mixup", "cutmix", "views"})
        return f"views-{fingerprint(self.encoder.key, self.view, changes)}"

    def prepare(self, data: bytes) -> Record:
        side, seed = self.encoder.settings.side, int(fingerprint(digest(data), self.view)[:7], 16)
        pixels = decode(data, side).pixels(side)
        return inputs(self._augmenter(pixels[None], seed)[0])

    @cached_property
    def _augmenter(self) -> Augmenter:
        return Augmenter(self.augment, self.encoder.settings.side)


def write_parts(
    parts: dict[str, list[Entry]],
    folder: Path,
    settings: EncoderSettings,
    augment: AugmentSettings,
    support_scales: tuple[float, ...] = (1.0,),
    cluster: str | None = None,
) -> None:
    """Write each part where `Part.load` finds it. Only the part named `train` is augmented."""
    writers = {name: _Writer(entries, folder / name, cluster) for name, entries in parts.items()}
    if not settings.frozen:
        for writer in writers.values():
            writer.pixels(settings.side)
        return
    encoder = Encoder.pretrained(settings)
    rescaled = [encoder.rescaled(ratio) for ratio in support_scales]
    for name, writer in writers.items():
        writer.tokens(encoder, augment if name == "train" else None)
        if support_scales != (1.0,):
            writer.support_tokens(rescaled)
    encoded = sum(writer.encoded for writer in writers.values())
    say(f"Encoded {encoded:,} photos and views; any others came from the cache")


class _Writer:
    """Writes one part's arrays straight to disk, so a part need not fit in memory."""

    def __init__(self, entries: list[Entry], folder: Path, cluster: str | None = None) -> None:
        self.entries, self.folder, self.cluster = entries, folder, cluster
        self.encoded = 0  # How many views were not in the cache.
        folder.mkdir(parents=True, exist_ok=True)
        np.save(folder / "labels.npy", np.array([entry.label for entry in entries]))

    def pixels(self, side: int) -> None:
        self._write([Shrink(side)], pixels="picture")

    def tokens(self, encoder: Encoder, augment: AugmentSettings | None) -> None:
        jobs: list[Job] = [Encode(encoder)]
        if augment:
            jobs += [EncodeView(encoder, augment, view) for view in range(augment.views)]
        self._write(jobs, pixels="picture", tokens="tokens")

    def support_tokens(self, encoders: list[Encoder]) -> None:
        """The mean over one encoder at several input sizes."""
        self._write([Encode(encoder) for encoder in encoders], scales="tokens")
        scales = np.load(self.folder / "scales.npy", mmap_mode="r")
        mean = self._create("support_tokens", scales[:, 0].shape, scales.dtype)
        for row, tokens in enumerate(scales):
            mean[row] = tokens.mean(0, dtype=np.float32)
        (self.folder / "scales.npy").unlink()

    def _write(self, jobs: list[Job], **fields: str) -> None:
        """Each named array gets a row for each photo and a column for each job."""
        arrays: dict[str, np.ndarray] = {}
        for column, job in enumerate(jobs):
            pictures = process((Picture(Path(e.path)) for e in self.entries), job, self.cluster)
            title = f"Reading {self.folder.name} photos, pass {column + 1} of {len(jobs)}"
            for row, picture in enumerate(track(pictures, title, len(self.entries))):
                if picture.error or picture.digest != self.entries[row].digest:
                    raise InputError(f"{picture.path} changed after the split. Run again.")
                self.encoded += picture.computed and "tokens" in picture.record
                for name, field in fields.items():
                    value = picture.record[field]
                    if name not in arrays:
                        shape = (len(self.entries), len(jobs), *value.shape)
                        arrays[name] = self._create(name, shape, value.dtype)
                    arrays[name][row, column] = value

    def _create(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        file = self.folder / f"{name}.npy"
        array = open_memmap(file, "w+", dtype, shape)
        # On a full disk, a write to a mapped hole kills the process; a plain write only fails.
        with file.open("r+b") as out:
            out.seek(array.offset)
            out.writelines(bytes(array[0].nbytes) for _ in array)
        return array
