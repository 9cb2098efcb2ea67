"""Writing cover as masks: a PNG for each photo or frame, and a GeoTIFF for each raster."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from fsl.core.errors import InputError
from fsl.core.files import replacing
from fsl.model.cover import NO_DATA, Cover
from fsl.model.prediction import Prediction
from fsl.reports.colours import cover_colours, rgb
from fsl.reports.markup import GENERATOR
from fsl.reports.sample_tables import write_table
from fsl.sources.litter import MASK_LEGEND
from fsl.sources.points import picture_size
from fsl.sources.sample import Sample

Paste = Callable[[Cover], None]
LEGEND = ["value", "class", "written by"]


def writing_masks(
    rows: Iterable[Prediction], folder: Path | None, paths: Sequence[Path], classes: list[str]
) -> Generator[Prediction]:
    """The same rows, whose masks are written on the way if there is a folder for them.

    The folder is replaced whole, and only after the last row, so it never mixes two models' masks.
    """
    if not folder:
        yield from rows
        return
    check_replaceable(folder)
    names = mask_names(paths)
    with replacing(folder) as draft:
        legend = (dict(zip(LEGEND, (*one, GENERATOR), strict=True)) for one in enumerate(classes))
        write_table(draft / MASK_LEGEND, LEGEND, legend)
        for (path, time), frames in groupby(rows, lambda row: (row.sample.path, row.sample.time)):
            file = draft / names[path] / ("" if time is None else f"{time:09.3f}s")
            yield from _writing(frames, file, classes)


def _writing(frames: Iterable[Prediction], file: Path, classes: list[str]) -> Iterator[Prediction]:
    """The frames are of one picture."""
    with ExitStack() as stack:
        paste = None
        for row in frames:
            if row.cover and not paste:
                file.parent.mkdir(parents=True, exist_ok=True)
                write = _tiff if row.sample.corners else _png
                size = picture_size(row.sample, row.cover.window)
                paste = stack.enter_context(write(file, row.sample, size, classes))
            if row.cover and paste:
                paste(row.cover)
            yield row


def mask_names(paths: Sequence[Path]) -> dict[Path, Path]:
    """Each file's place under the folder that holds them all, with its suffix only where needed."""
    places = {path: Path(os.path.abspath(path)) for path in paths}  # noqa: PTH100  Links must stay.
    try:
        root = Path(os.path.commonpath([place.parent for place in places.values()]))
        names = {path: place.relative_to(root) for path, place in places.items()}
    except ValueError:  # On Windows, they are on several drives.
        names = {k: Path(v.drive.strip(":\\"), *v.parts[1:]) for k, v in places.items()}
    stems = Counter(str(name.with_suffix("")).casefold() for name in names.values())
    return {
        path: name if stems[str(name.with_suffix("")).casefold()] > 1 else name.with_suffix("")
        for path, name in names.items()
    }


def check_replaceable(folder: Path) -> None:
    """A mask that a person drew, or edited and saved, lacks our mark."""
    if folder.is_file():
        raise InputError(f"{folder} is a file, and masks go in a folder. Choose another name.")
    for file in folder.rglob("*"):
        if file.is_file() and not _is_ours(file):
            raise InputError(
                f"{folder} holds {file.relative_to(folder)}, which writing masks would remove. "
                "Name a new folder."
            )


def _is_ours(file: Path) -> bool:
    if file.name in {".DS_Store", "Thumbs.db"} or file.name.endswith(".aux.xml"):
        return True  # Viewers leave these.
    if file.name == MASK_LEGEND:
        return GENERATOR.encode() in file.read_bytes()
    if file.suffix == ".tif":
        import rasterio

        with suppress(OSError), rasterio.open(file, driver="GTiff") as raster:
            return raster.tags().get("TIFFTAG_SOFTWARE") == GENERATOR
    with suppress(OSError), Image.open(file, formats=["PNG"]) as image:
        return image.info.get("Software") == GENERATOR
    return False


@contextmanager
def _png(file: Path, frame: Sample, size: tuple[int, int], classes: list[str]) -> Iterator[Paste]:
    image, notes = Image.new("P", size, NO_DATA), PngInfo()
    yield lambda cover: image.paste(_paletted(cover.mask()), cover.window)
    colours = np.zeros((NO_DATA + 1, 3), np.uint8)
    colours[: len(classes)] = _palette(classes)
    image.putpalette(colours.tobytes())
    notes.add_text("Software", GENERATOR)
    image.save(f"{file}.png", pnginfo=notes, compress_level=3)


def _palette(classes: list[str]) -> list[tuple[int, ...]]:
    return list(map(rgb, cover_colours(classes).values()))


def _paletted(places: np.ndarray) -> Image.Image:
    return Image.frombytes("P", places.shape[::-1], places.tobytes())


@contextmanager
def _tiff(file: Path, frame: Sample, size: tuple[int, int], classes: list[str]) -> Iterator[Paste]:
    """On the raster's own grid. Tiles that are never written read as no data."""
    import rasterio

    from fsl.sources.raster import open_geotiff

    with open_geotiff(frame.path, sidecars=True) as source:
        place = {"crs": source.crs, "transform": source.transform}
        if source.transform.is_identity:
            place = dict(zip(("gcps", "crs"), source.gcps, strict=True))
    layout = {"tiled": True, "compress": "deflate", "bigtiff": "if_safer", "nodata": NO_DATA}
    with rasterio.open(
        f"{file}.tif", "w", "GTiff", *size, 1, dtype="uint8", **place, **layout
    ) as raster:
        raster.write_colormap(1, dict(enumerate(_palette(classes))))
        names = {f"CLASS_{value}": name for value, name in enumerate(classes)}
        raster.update_tags(TIFFTAG_SOFTWARE=GENERATOR, **names)

        def paste(cover: Cover) -> None:
            left, top, right, bottom = cover.window
            raster.write(cover.mask(), 1, window=((top, bottom), (left, right)))

        yield paste
