"""Pictures laid out in grids."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from fsl.core.files import replacing

GAP, CELL, COLUMNS = 4, 112, 10


def save_grid(
    file: Path, rows: Sequence[Sequence[np.ndarray | Image.Image] | np.ndarray], side: int = CELL
) -> None:
    step = side + GAP
    sheet = Image.new("RGB", (max(map(len, rows)) * step - GAP, len(rows) * step - GAP), "white")
    for down, row in enumerate(rows):
        for across, cell in enumerate(row):
            picture = cell if isinstance(cell, Image.Image) else Image.fromarray(cell)
            sheet.paste(picture.resize((side, side)), (across * step, down * step))
    with replacing(file) as draft:
        sheet.save(draft, quality=90)


def save_blank(file: Path) -> None:
    """For a stage with nothing to show, whose sheet DVC expects all the same."""
    save_grid(file, [[Image.new("RGB", (1, 1), "white")]], side=1)


def save_pairs(file: Path, *versions: np.ndarray) -> None:
    """Twenty pictures, each above its other versions."""
    chosen = np.unique(np.linspace(0, len(versions[0]) - 1, 2 * COLUMNS).astype(int))
    bands = [band for band in (chosen[::2], chosen[1::2]) if len(band)]
    save_grid(file, [version[band] for band in bands for version in versions])
