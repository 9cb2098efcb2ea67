"""Finding the photo that a label file names, even by a bare name or another machine's path."""

import os
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

from fsl.core.errors import InputError
from fsl.labels.label_studio import as_path
from fsl.sources.listing import walk
from fsl.sources.photo import RAW_SUFFIXES

Names = tuple[str, ...]  # A path's folders and file name, in the form in which they are compared.


class MissingPhotoError(InputError):
    pass


class PhotoFinder:
    """Looks under one folder. Cameras reuse their file names, so it never picks among several."""

    def __init__(self, folder: Path, photos: list[Path] | None = None) -> None:
        """With `photos`, which lie under the folder, it searches only those."""
        self.folder, self._only = folder.resolve(), photos
        self._entries = cache(_entries)
        self._claims: dict[Path, Names] = {}

    def typed(self, written: str) -> Path:
        """Where the path leads as it stands."""
        return Path(os.path.normpath(self.folder / written.replace("\\", "/")))

    def at(self, path: Path) -> Path | None:
        """The one file whose path differs from `path` at most in accents' form and in case."""
        if os.path.isfile(path):  # noqa: PTH113  Unlike pathlib, it takes a name of any length.
            return path
        found = Path(path.anchor)
        for name in path.parts[1:]:
            if os.path.exists(found / name):  # noqa: PTH110
                found /= name
            elif len(matches := self._entries(found).get(_folded(name), [])) == 1:
                found = matches[0]
            else:
                return None
        return found if found.is_file() else None

    def search(self, written: str) -> Path:
        """The one photo whose path ends most like `written`."""
        path = PureWindowsPath(as_path(written))  # It takes slashes of either kind.
        names = tuple(_loose(name) for name in path.parts[bool(path.anchor) :] if name != "..")
        depth, photos = 0, list[Path]()
        while depth < len(names) and (closer := self._by_ending.get(names[-depth - 1 :])):
            depth, photos = depth + 1, closer
        if len(photos) > 1:
            raise InputError(
                f"{written} fits both {photos[0]} and {photos[1]}. Write more of its path."
            )
        if not photos or not self._may_be(photos[0], names, depth, bool(path.anchor)):
            hint = f"Is {photos[0]} meant? " if photos else ""
            raise MissingPhotoError(
                f"no photo at {self.typed(written)}. {hint}"
                "Write paths in full, or keep this file in a folder above the photos."
            )
        other = self._claims.setdefault(photos[0], names)
        if other[-len(names) : -1] != names[-len(other) : -1]:
            raise InputError(
                f"{written} and an earlier row's path both fit only {photos[0]}. "
                "Put the other photo here too, or remove its row."
            )
        return photos[0]

    def _may_be(self, photo: Path, names: Names, depth: int, is_absolute: bool) -> bool:
        """Whether a photo whose last `depth` names agree is not just a namesake from elsewhere."""
        if depth == len(names):
            return True
        # `card2/1.jpg` is not `card1/1.jpg`, and `day2/DCIM/1.jpg` is not `day1/DCIM/1.jpg`.
        theirs, ours = names[-depth - 1], _loose(photo.parts[max(0, len(photo.parts) - depth - 1)])
        if re.sub(r"\d+", "0", theirs) == re.sub(r"\d+", "0", ours) or theirs in self._folders:
            return False
        return is_absolute or depth >= max(2, len(photo.parts) - len(self.folder.parts))

    @cached_property
    def _photos(self) -> list[Path]:
        return [
            path
            for path in self._only or walk(self.folder)
            if path.suffix.lower() not in RAW_SUFFIXES
        ]

    @cached_property
    def _folders(self) -> set[str]:
        inner = {photo.parts[len(self.folder.parts) : -1] for photo in self._photos}
        return {_loose(name) for names in inner for name in names}

    @cached_property
    def _by_ending(self) -> dict[Names, list[Path]]:
        """The photos under each ending of their paths, with and without the file's suffix."""
        index, loose = defaultdict(list), cache(_loose)
        for photo in self._photos:
            folders = tuple(map(loose, photo.parts[1:-1]))
            for name in {_loose(photo.name), _loose(photo.stem)}:
                for start in range(len(folders) + 1):
                    index[*folders[start:], name].append(photo)
        return index


def _folded(name: str) -> str:
    """Under a locale that is not UTF-8, a file's name holds its other bytes as surrogates."""
    text = name.encode(errors="surrogateescape").decode(errors="replace")
    return unicodedata.normalize("NFC", text).casefold()


def _loose(name: str) -> str:
    """As an upload leaves a name: spaces become underscores, and brackets and the like go."""
    return re.sub(r"[^-\w.]", "", _folded(name).replace(" ", "_"))


def _entries(folder: Path) -> dict[str, list[Path]]:
    entries = defaultdict(list)
    with suppress(OSError):
        for path in folder.iterdir():
            entries[_folded(path.name)].append(path)
    return entries
