"""Finding copies of a photo, and near-copies such as neighbouring video frames.

Coarse colours propose a few candidates for each photo. A pair is a match if its fine detail
agrees at some small shift: two different sunsets share their colours, but not their detail.
"""

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from fsl.core.neighbours import edges, nearest, unordered
from fsl.core.vectors import normalize
from fsl.features.cache import Record
from fsl.features.job import Job
from fsl.sources.photo import Photo

COARSE, FINE = 6, 32  # These are the sides at which colours and detail are compared.
MAX_SHIFT = 4  # This is an eighth of the frame, as between neighbouring frames of a clip.
CANDIDATES = 6  # A run of frames is linked as a chain, so each needs only a few.
# Unrelated photos correlate near 0. The first threshold is low enough to link runs of video frames,
# and the second so high that it links only a photo and its saved copies.
NEARLY_SAME, SAME = 0.45, 0.97


class Sketch(Job):
    """Records hold a photo's `colours`, a unit vector, and its `detail`, int8 [FINE, FINE]."""

    side, batch_size = 4 * FINE, 16

    def cache_key(self) -> tuple[object, ...]:
        return COARSE, FINE

    def prepare(self, photo: Photo) -> Record:
        image = photo.image.resize((FINE, FINE), Image.Resampling.BILINEAR)
        colours = np.asarray(image.resize((COARSE, COARSE), Image.Resampling.BILINEAR), np.float32)
        grey = np.asarray(image.convert("F"))
        detail = grey - ndimage.uniform_filter(grey, 5)
        # Neither a horizon nor one strong outline may decide a match.
        detail = np.tanh(detail / (np.abs(detail).mean() + 0.5))
        detail -= detail.mean(0)
        detail -= detail.mean(1, keepdims=True)
        return {
            "colours": normalize((colours - colours.mean()).ravel()),
            "detail": (detail * 60).clip(-127, 127).round().astype(np.int8),
        }


def look_alikes(colours: np.ndarray, details: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of rows, [P, 2], that show nearly the same picture, and whether it is the very same."""
    near, _ = nearest(colours, min(CANDIDATES, len(colours)))
    pairs = unordered(edges(near))
    chunks = np.array_split(pairs, 1 + len(pairs) // 256)
    shifted, unshifted = np.hstack([_agreement(*details[chunk.T]) for chunk in chunks])
    return pairs[shifted >= NEARLY_SAME], unshifted[shifted >= NEARLY_SAME] >= SAME


def _agreement(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each pair's correlation at its best shift, and with none: [2, P]."""
    shape = (FINE + MAX_SHIFT,) * 2
    one, other = (
        fft.rfft2(normalize(side.reshape(-1, FINE * FINE)).reshape(side.shape), shape)
        for side in (first, second)
    )
    by_shift = fft.irfft2(one * other.conj(), shape)
    shifts = np.arange(-MAX_SHIFT, MAX_SHIFT + 1)
    return np.stack([by_shift[:, shifts[:, None], shifts].max((1, 2)), by_shift[:, 0, 0]])
