"""Content hashes, and writes that never leave half a file in place of a good one."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

DRAFTS = ".*.partial*"

StrPath = str | os.PathLike[str]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def fingerprint(*values: object) -> str:
    """A short, stable name for JSON-like values."""
    return digest(json.dumps(values, sort_keys=True, default=str).encode())[:16]


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at; it becomes `target` only on success."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    previous = draft.with_name(f"{draft.name}.old")
    try:
        yield draft
        if draft.is_dir() and target.is_dir():
            target.rename(previous)
        elif draft.is_file():
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(target)
        remove(previous)
    finally:
        remove(draft)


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
