"""The papers' augmentations of single pictures."""

import threading

import albumentations
import numpy as np

from fsl.settings import AugmentSettings

CROP_AREA = (0.35, 1.0)  # A smaller share of a photo would often miss the disaster in it.


class Augmenter:
    """Changes a square uint8 picture at random. The result depends on the seed alone."""

    def __init__(self, settings: AugmentSettings, side: int) -> None:
        inner = round(side * 0.875)
        zoom = [albumentations.CenterCrop(inner, inner), albumentations.Resize(side, side)]
        shift = [
            albumentations.Pad(side // 8, border_mode=4),
            albumentations.RandomCrop(side, side),
        ]
        steps = [
            albumentations.Sequential(zoom, p=settings.center_crop),
            albumentations.RandomResizedCrop((side, side), CROP_AREA, p=settings.random_crop),
            albumentations.Sequential(shift, p=settings.shift),
            albumentations.HorizontalFlip(p=settings.horizontal_flip),
            albumentations.VerticalFlip(p=settings.vertical_flip),
            albumentations.RandomRotate90(p=settings.rotate),
            albumentations.ColorJitter((0.7, 1.3), (0.7, 1.3), (0.7, 1.3), (-0.03, 0.03),
                                       p=settings.color_jitter),
            albumentations.GaussianBlur(sigma_limit=(0.2, max(0.6, side / 128)), p=settings.blur),
            albumentations.ToGray(p=settings.grayscale),
        ]  # fmt: skip
        self._compose = albumentations.Compose([step for step in steps if step.p > 0])
        self._lock = threading.Lock()

    def __call__(self, pictures: np.ndarray, seed: int) -> np.ndarray:
        """Augment each of `pictures`, [N, side, side, 3], in its own way."""
        with self._lock:  # The composition holds the random state.
            self._compose.set_random_seed(seed)
            return np.stack([self._compose(image=picture)["image"] for picture in pictures])
