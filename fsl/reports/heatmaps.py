"""Photos beside the heat maps that explain their scores."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps, font_manager
from PIL import Image, ImageDraw, ImageFont

from fsl.data.photo import Photo
from fsl.evaluation.gradcam import Explanation
from fsl.reports.sheets import save_grid

CELLS_IN_A_ROW = 6


def save_panels(file: Path, panels: list[tuple[Photo, Explanation]], side: int) -> None:
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), max(12, side // 26))
    cells = []
    for photo, explanation in panels:
        pixels = photo.pixels(side)
        pictures = [(f"{explanation.label} {explanation.probability:.0%}", pixels)]
        pictures += [(name, _overlay(pixels, heat)) for name, heat in explanation.maps.items()]
        for caption, picture in pictures:
            cells.append(cell := Image.fromarray(picture))
            ImageDraw.Draw(cell).text((5, 4), caption, "white", font, stroke_width=2, stroke_fill=0)
    starts = range(0, len(cells), CELLS_IN_A_ROW)
    save_grid(file, [cells[start : start + CELLS_IN_A_ROW] for start in starts], side)


def _overlay(pixels: np.ndarray, heat: np.ndarray) -> np.ndarray:
    smooth = np.asarray(Image.fromarray(heat).resize(pixels.shape[:2], Image.Resampling.BILINEAR))
    colours = colormaps["inferno"](smooth, bytes=True)[..., :3]
    return (0.45 * pixels + 0.55 * colours).astype(np.uint8)
