"""Finding the photos and videos in folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from fsl.data.photo import RAW_SUFFIXES, looks_like_photo
from fsl.errors import InputError
from fsl.files import StrPath

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp"}
PHOTO_SUFFIXES |= {".bmp", ".gif", ".heic", ".heif", ".hif", ".avif", *RAW_SUFFIXES}
VIDEO_SUFFIXES = {".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".mpg"}
PREVIEW_SUFFIXES = {".thm", ".scr"}  # Cameras keep small JPEG copies under these names.
LITTER = {"__macosx", "__pycache__", "$recycle.bin", "system volume information", "@eadir"}
LITTER |= {"lost+found"}

Photos = StrPath | Iterable[StrPath]


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in LITTER


def shown_path(path: StrPath) -> str:
    """As valid text, even where the file's name is not."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def list_photos(photos: Photos, *, videos: bool = False) -> list[Path]:
    """The given files, and the photos under the given folders: each once, in a fixed order."""
    given = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    found: dict[str, Path] = {}
    for path in map(Path, given):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
        for file in walk(path) if path.is_dir() else [path]:
            if videos or not is_video(file):
                found.setdefault(os.path.normpath(file.absolute()), file)
    if not found:
        names = ", ".join(map(str, given)) or "the empty list"
        raise InputError(f"{names}: no photos here. Give photo files or a folder that holds some.")
    return list(found.values())


def walk(folder: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every photo and video under a folder, damaged ones too. Links are followed, loops not."""
    if (real := folder.resolve()) in ancestors:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if is_litter(entry.name):
            continue
        path = folder / entry.name
        suffix = path.suffix.lower()
        if entry.is_dir():
            yield from walk(path, ancestors | {real})
        elif (
            suffix in PHOTO_SUFFIXES
            or suffix in VIDEO_SUFFIXES
            or (suffix not in PREVIEW_SUFFIXES and entry.is_file() and looks_like_photo(path))
        ):
            yield path
