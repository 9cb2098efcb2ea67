"""Finding the files that hold samples."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import StrPath
from fsl.core.progress import say
from fsl.sources.litter import MASK_LEGEND, holds_copies, is_litter
from fsl.sources.photo import looks_like_photo
from fsl.sources.source import Sampling, source_for, sources_by_suffix

Photos = StrPath | Iterable[StrPath]


def list_files(photos: Photos) -> list[Path]:
    """The given files, and those under the given folders: each once, in a fixed order."""
    given = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    found: dict[str, Path] = {}
    passed_over: list[Path] = []
    for path in map(Path, given):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
        for file in walk(path, passed_over.append) if path.is_dir() else [path]:
            found.setdefault(os.path.abspath(file), file)  # noqa: PTH100  Links stay as they are.
    if passed_over:
        say(
            f"Passed over {len(passed_over)} folder(s) of thumbnails or backups, such as "
            f"{passed_over[0]}. To read one, rename it or give it by name."
        )
    if not found:
        names = ", ".join(map(str, given)) or "the empty list"
        raise InputError(f"{names}: no photos here. Give photo files or a folder that holds some.")
    return list(found.values())


def part_columns(paths: Iterable[Path], sampling: Sampling | None = None) -> list[str]:
    """The columns that only some samples have, such as `time` where there are clips."""
    sampling = sampling or Sampling()
    sources = sorted({source_for(path, sampling) for path in paths}, key=lambda one: one.kind)
    return list(dict.fromkeys(column for one in sources for column in one.columns(sampling)))


def walk(
    folder: Path,
    on_copies: Callable[[Path], None] = lambda _: None,
    ancestors: frozenset[Path] = frozenset(),
) -> Iterator[Path]:
    """Every photo and clip under a folder, damaged ones too. Links are followed, loops are not.

    A folder that cannot be opened is yielded itself, so that it is reported as unreadable.
    `on_copies` is told of each folder that is passed over although a person may have named it.
    """
    if (real := folder.resolve()) in ancestors:
        return
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder
        return
    for entry in entries:
        if is_litter(entry.name):
            continue
        path = folder / entry.name
        try:
            is_folder, is_file = entry.is_dir(), entry.is_file()
        except OSError:  # It is a link to a locked place, or to itself.
            yield path
            continue
        if is_folder and holds_copies(entry.name):
            on_copies(path)
        elif is_folder and os.path.exists(path / MASK_LEGEND):  # noqa: PTH110  It may be locked.
            continue
        elif is_folder:
            yield from walk(path, on_copies, ancestors | {real})
        elif path.suffix.lower() in sources_by_suffix() or (is_file and looks_like_photo(path)):
            yield path
