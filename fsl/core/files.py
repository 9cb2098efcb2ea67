"""Paths, content hashes, and writes that never leave half a file in place of a good one."""

import hashlib
import json
import os
import re
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache, wraps
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

DRAFT = re.compile(r"\.(?P<process>\d+)-[0-9a-f]{8}\.partial")

StrPath = str | os.PathLike[str]


def cache_folder() -> Path:
    """It may be missing or read-only, which should cost its users nothing but time."""
    folder = Path(os.environ.get("FSL_CACHE") or user_cache_path("disaster-fsl"))
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds thumbnails and positions.
    return folder


def note_use(file: Path) -> None:
    """A cached file's time is that of its last use, by which `fsl prune` tells what is old."""
    with suppress(OSError):
        os.utime(file)


def digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def per_version[T](size: int) -> Callable[[Callable[[Path], T]], Callable[[Path], T]]:
    """Keep a function's result for each of `size` files, until that file changes."""

    def decorate(function: Callable[[Path], T]) -> Callable[[Path], T]:
        kept = lru_cache(size)(lambda path, *_version: function(path))
        turn = threading.Lock()  # Without it, every thread would hash the same large file.

        @wraps(function)
        def current(path: Path) -> T:
            status = path.stat()
            version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
            with turn:
                return kept(path, *version)

        return current

    return decorate


def fingerprint(*values: object) -> str:
    """A short, stable name for JSON-like values."""
    return digest(json.dumps(values, sort_keys=True, default=str).encode())[:16]


def shown_path(path: StrPath) -> str:
    """As valid text, even where the file's name is not."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def real_path(path: StrPath) -> Path:
    """One spelling for each file, whichever links lead to its folder."""
    folder, name = os.path.split(path)
    return Path(os.path.realpath(folder), name)


def relative_path(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, as text for a file that is kept in that folder."""
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # On Windows, no relative path leads to another drive.
        return path.absolute().as_posix()


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at; it becomes `target` only on success."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_drafts(target.parent)
    draft = target.with_name(f".{os.getpid()}-{secrets.token_hex(4)}.partial{target.suffix}")
    previous = draft.with_name(f"{draft.name}.old")
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(previous)
        elif draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(target)
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        remove(previous)
        remove(draft)


@cache  # Once for each folder, or writing many files into one would take quadratic time.
def _remove_abandoned_drafts(folder: Path) -> None:
    """A process that was killed could not remove its own."""
    for path in folder.glob(".*.partial*"):
        if match := DRAFT.match(path.name):
            import psutil

            if not psutil.pid_exists(int(match["process"])):
                with suppress(OSError):
                    remove(path)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace")


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))
