"""Made-up ground of water and land, with its true masks."""

import numpy as np
from PIL import Image

from fsl import CoverSurvey, EncoderSettings

SMALL = EncoderSettings(size=224)  # It takes a fifth of the default's time.
CLASSES = ["land", "water"]
WIDTH, HEIGHT = 320, 240


def is_water(x, y, number):
    """Right of a winding shore, which lies further right in each frame."""
    return x > 60 + 35 * number + 25 * np.sin(y / 40 + number)


def painted(wet, seed=0):
    """[..., 3]: land is rough and green, and water smooth and blue."""
    noise = np.random.default_rng(seed).normal(size=(*wet.shape, 1))
    pixels = np.where(wet[..., None], (70, 100, 150) + 3 * noise, (90, 130, 50) + 25 * noise)
    return pixels.clip(1, 255).astype(np.uint8)


def truth(number):
    return is_water(*np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT)), number)


def write_frames(folder, numbers=range(6)):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        Image.fromarray(painted(truth(number), int(10 * number))).save(
            folder / f"{number}.jpg", quality=92
        )
    return folder


def class_at(path, x, y):
    return CLASSES[int(is_water(x, y, int(path.stem)))]


def taught(frames, **options):
    survey = CoverSurvey(frames, **{"encoder": SMALL} | options)
    for _ in range(4):
        for point in survey.suggest(4):
            survey.label(point, class_at(*point))
    return survey
