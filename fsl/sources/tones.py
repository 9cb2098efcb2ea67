"""Turning a sensor's values, of any depth and range, into the 256 tones of a photo."""

import math

import numpy as np

WHITES = (1, *(2**bits - 1 for bits in (8, 10, 12, 14, 16)))  # Floats often end at 1.
# The next three are customary or a matter of judgement, and none was tuned.
LEAST_CONTRAST = 0.25  # Values that span less of their depth's range than this are stretched.
CLIPPED_PERCENT = 0.5  # A stretch gives up this much at each end, so hot pixels do not decide it.
SAMPLED_PIXELS = 1_000_000

ToneRange = tuple[float, float]  # The values that become black and white.


def tone_range(bands: np.ndarray, valid: np.ndarray) -> ToneRange:
    """For [bands, H, W], judged by the values at which `valid` is true.

    A file seldom says how many of its 16 bits are used, so the smallest depth that holds its values
    is taken. All bands are scaled alike, which keeps the colours.
    """
    step = math.ceil(math.sqrt(bands[0].size / SAMPLED_PIXELS))
    sample = bands[:, ::step, ::step][valid[:, ::step, ::step]]
    return _black_and_white(sample.astype(np.float64)) if sample.any() else (0, 0)


def eight_bit(bands: np.ndarray, valid: np.ndarray, black: float, white: float) -> np.ndarray:
    tones = np.zeros(bands.shape, np.uint8)
    scale = 255 / ((white - black) or 1)
    for top in range(0, bands.shape[1], rows := 1 + SAMPLED_PIXELS // bands.shape[2]):
        strip = np.s_[:, top : top + rows]  # All of it in float64 could take gigabytes.
        values = np.where(valid[strip], bands[strip], np.float64(black)).clip(black, white)
        tones[strip] = ((values - black) * scale).round()
    return tones


def _black_and_white(values: np.ndarray) -> ToneRange:
    least, most = values.min(), values.max()
    # Zeros are often a border that the file does not declare.
    low, high = np.percentile(values[values != 0], [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    white = next((white for white in WHITES if most <= white), math.inf)
    if least >= 0 and high - low >= LEAST_CONTRAST * white:
        return 0, white
    return (low, high) if low < high else (least, most)
