"""Masks that people have drawn: which photo each is of, and which class each value means."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from fsl.core.errors import InputError
from fsl.labels.label import clean_label
from fsl.labels.spelling import spellings
from fsl.labels.tables import read_tables
from fsl.sources.listing import walk
from fsl.sources.litter import MASK_LEGEND
from fsl.sources.photo import is_tiff
from fsl.sources.sample import Window

ENDING = re.compile(r"[-_. ](lab|labels?|masks?|gt|seg)$", re.IGNORECASE)
COLOUR = re.compile(r"#[0-9a-f]{6}", re.IGNORECASE)
SHAPE_TOLERANCE = 0.02  # A mask may be scaled, if its sides keep their ratio to within this.


def read_values(folder: Path, given: str | None, classes: list[str]) -> dict[int | str, int]:
    """The place among the classes of each value, or each colour such as "#ff0000"."""
    if given:
        pairs = [part.partition("=")[::2] for part in re.split(r",(?=[^,=]*=)", given)]
    elif (folder / MASK_LEGEND).is_file():
        pairs = _legend(folder / MASK_LEGEND)
    elif all(name.isdecimal() for name in classes):
        pairs = [(name, name) for name in classes]
    else:
        raise InputError(
            f"Say which class each value in the masks means, as --values '0={classes[0]},"
            f"1={classes[1]}', or in {folder / MASK_LEGEND} with the columns 'value' and 'class'."
        )
    values: dict[int | str, int] = {}
    for typed, label in pairs:
        text = re.sub(r"[.,]0+$", "", typed.strip().lower())  # A GIS may save 3 as 3.0.
        if not (text.isdecimal() or COLOUR.fullmatch(text)) or not label.strip():
            raise InputError(f"{text!r} needs to be a whole number or a colour, with its class.")
        (name,) = spellings([clean_label(label)], classes).values()
        if name not in classes:
            raise InputError(f"The model has no class {name!r}; it has {', '.join(classes)}.")
        place = classes.index(name)
        if values.setdefault(int(text) if text.isdecimal() else text, place) != place:
            raise InputError(f"The value {text} is given two classes. Remove one.")
    return values


def pair_masks(paths: Sequence[Path], folder: Path) -> dict[Path, Path]:
    """A mask has its photo's name, perhaps with an ending such as `_mask`. Folders break ties."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of masks. Check the path.")
    masks, by_stem = set(walk(folder)), defaultdict(list)
    for mask in masks:
        for stem in {mask.stem, ENDING.sub("", mask.stem)}:
            by_stem[stem.casefold()].append(mask)
    real, pairs = set(map(Path.resolve, masks)), {}
    for path in paths:
        named = by_stem[path.name.casefold()] or by_stem[path.stem.casefold()]
        if named and path.resolve() not in real:
            likeness = {mask: _shared_folders(path, mask.relative_to(folder)) for mask in named}
            best = [mask for mask in named if likeness[mask] == max(likeness.values())]
            if len(best) > 1:
                raise InputError(f"Both {min(best)} and {max(best)} could be the mask of {path}.")
            pairs[path] = best[0]
    owners: dict[Path, Path] = {}
    for path, mask in pairs.items():
        if owners.setdefault(mask, path) != path:
            raise InputError(f"{mask} could be the mask of both {owners[mask]} and {path}.")
    if not pairs:
        raise InputError(f"No mask in {folder} has the name of one of the photos.")
    return pairs


def read_mask(
    file: Path, size: tuple[int, int], window: Window, values: dict[int | str, int], other: int
) -> np.ndarray:
    """The class of each pixel in a window of a picture of that size. Unnamed values get `other`."""
    try:
        pixels, palette = _pixels(file, size, window)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{file} cannot be read as a mask: {error}.") from error
    numbers = (
        pixels
        if pixels.ndim == 2
        else np.where(np.ptp(pixels, axis=2), -1, pixels[..., 0].astype(int))
    )
    places = np.full(numbers.shape, other, np.uint8)
    for value, place in values.items():
        if isinstance(value, int):
            places[numbers == value] = place
        else:
            colours = pixels if palette is None else palette[pixels]
            places[(np.atleast_3d(colours) == list(bytes.fromhex(value[1:]))).all(2)] = place
    return places


def _pixels(
    file: Path, size: tuple[int, int], window: Window
) -> tuple[np.ndarray, np.ndarray | None]:
    """Values, [h, w], with any palette; or else colours, [h, w, 3]."""
    shape = window[2] - window[0], window[3] - window[1]
    if is_tiff(file):
        from fsl.sources.raster import open_geotiff

        with open_geotiff(file) as raster:
            left, top, right, bottom = _scaled(window, size, (raster.width, raster.height))
            bands = [1, 2, 3] if raster.count >= 3 else 1
            part = raster.read(bands, window=((top, bottom), (left, right)), out_shape=shape[::-1])
            with suppress(ValueError):
                return part, np.array(list(raster.colormap(1).values()))[:, :3]
            return part if part.ndim == 2 else np.moveaxis(part, 0, 2), None
    with Image.open(file) as image:
        part = image.resize(shape, Image.Resampling.NEAREST, _scaled(window, size, image.size))
        if image.mode == "P":
            return np.asarray(part), np.resize(np.array(image.getpalette()), (256, 3))
        is_colour = len(image.getbands()) > 1 or image.mode == "1"
        return np.asarray(part.convert("RGB") if is_colour else part), None


def _scaled(
    window: Window, size: tuple[int, int], own: tuple[int, int]
) -> tuple[float, float, float, float]:
    across, down = own[0] / size[0], own[1] / size[1]
    if abs(across / down - 1) > SHAPE_TOLERANCE:
        raise ValueError(f"it is {own[0]} x {own[1]} px, and its photo {size[0]} x {size[1]}")
    scaled = np.multiply(window, (across, down, across, down))
    return tuple(np.minimum(scaled, [*own, *own]).tolist())


def _legend(file: Path) -> list[tuple[str, str]]:
    def places(cells: list[str]) -> list[int]:
        names = [cell.strip().casefold() for cell in cells]
        return [names.index(name) for name in ("value", "class") if name in names]

    if not (tables := read_tables(file, lambda cells: len(places(cells)) == 2)):
        raise InputError(f"{file} has no header row with the columns 'value' and 'class'.")
    value, name = places(tables[0].header.cells)
    rows = (row.cells + [""] * max(value, name) for row in tables[0].rows if any(row.cells))
    return [(cells[value], cells[name]) for cells in rows]


def _shared_folders(photo: Path, mask: Path) -> int:
    return len(set(photo.absolute().parent.parts) & set(mask.parent.parts))
