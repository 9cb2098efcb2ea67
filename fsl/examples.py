"""The labelled photos that a model keeps, as features."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from fsl.data.labels import Example, check_spelling
from fsl.encoding.encoder import Encoder
from fsl.encoding.features import Encode
from fsl.encoding.stream import Picture, process
from fsl.errors import InputError
from fsl.heads.space import describe
from fsl.progress import say, track


@dataclass(frozen=True)
class Examples:
    vectors: np.ndarray  # float32 [N, 2C], in the encoder's own feature space
    labels: np.ndarray  # [N] class names
    digests: np.ndarray  # [N] SHA-256 of each file

    @classmethod
    def encode(cls, labelled: list[Example], encoder: Encoder) -> Self:
        """Copies count once. Unreadable photos, and those with two labels, are left out."""
        copies: dict[str, list[Example]] = defaultdict(list)
        vectors = {}
        pictures = process((Picture(example.path) for example in labelled), Encode(encoder))
        pictures = track(pictures, "Encoding labelled photos", len(labelled))
        for example, picture in zip(labelled, pictures, strict=True):
            if picture.error:
                say(f"Left out {example.path}: {picture.error}.")
                continue
            copies[picture.digest].append(example)
            vectors[picture.digest] = describe(picture.record["tokens"])
        labels = {}
        for digest, same in sorted(copies.items()):
            if len({example.label for example in same}) == 1:
                labels[digest] = same[0].label
            else:
                places = " and ".join(f"{example.path} ({example.label})" for example in same)
                say(f"Left out {places}: one photo under several labels.")
        if lost := sorted({example.label for example in labelled} - set(labels.values())):
            raise InputError(f"No usable photo is left of {', '.join(lost)}. Add one to each.")
        kept = np.stack([vectors[digest] for digest in labels])
        return cls(kept, np.array(list(labels.values())), np.array(list(labels)))

    def over(self, older: "Examples") -> "Examples":
        """These, and those of `older` that are neither of the same classes nor the same photos."""
        check_spelling([*older.labels.tolist(), *self.labels.tolist()])
        kept = ~np.isin(older.labels, self.labels) & ~np.isin(older.digests, self.digests)
        return Examples(
            np.vstack([older.vectors[kept], self.vectors]),
            np.append(older.labels[kept], self.labels),
            np.append(older.digests[kept], self.digests),
        )

    def numbered(self) -> tuple[list[str], np.ndarray]:
        """The classes in order of name, and each photo's place among them."""
        classes, numbers = np.unique(self.labels, return_inverse=True)
        if len(classes) < 2:
            named = f"only {classes.item()!r}" if len(classes) else "none"
            raise InputError(f"A model needs at least two classes, and has {named}. Label another.")
        return classes.tolist(), numbers
