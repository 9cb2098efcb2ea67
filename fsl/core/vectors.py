"""Small operations on NumPy arrays. Importing SciPy for them would slow every command's start."""

import numpy as np

EARTH_RADIUS = 6_371_000


def normalize(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit length."""
    vectors = vectors.astype(np.result_type(vectors, np.float32), copy=False)
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-8)[..., None]


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return odds / odds.sum(-1, keepdims=True)


def on_the_globe(positions: np.ndarray) -> np.ndarray:
    """From [N, 2] latitudes and longitudes to metres from the Earth's centre, [N, 3]."""
    lat, lon = np.radians(positions).T
    return EARTH_RADIUS * np.stack(
        [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], 1
    )


def sample_rows(count: int, most: int) -> np.ndarray:
    """A fixed random choice of at most `most` of `count` rows, in order."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


def signatures(vectors: np.ndarray) -> np.ndarray:
    """A number for each row that is equal only for the very same vector: the sum of its bits."""
    return np.ascontiguousarray(vectors, np.float32).view(np.uint32).sum(1, dtype=np.uint64)


def chunks(count: int, size: int) -> list[slice]:
    """Slices that cover `count` rows, `size` at a time."""
    return [slice(start, start + size) for start in range(0, count, size)]
