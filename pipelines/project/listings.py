"""Letting DVC see a change in the folders outside the project that a run reads."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fsl.core.files import fingerprint
from fsl.sources.litter import is_litter
from pipelines.project.params import DataParams


def listings(data: DataParams) -> dict[str, str | None]:
    """New values for the params that stand for those folders.

    One that is out of reach, as on a card that was taken out, keeps its value.
    """
    values: dict[str, str | None] = {}
    for name, places in (("source", [data.source or ""]), ("unlabelled", data.unlabelled)):
        paths = [Path(place).expanduser() for place in places if place]
        if all(path.exists() for path in paths) and (paths or getattr(data, f"{name}_listing")):
            values[f"data.{name}_listing"] = _listing(paths) if paths else None
    return values


def _listing(paths: Iterable[Path]) -> str:
    """Of names, sizes and times, since hashing a large folder for every run would take minutes."""
    files = []
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else [path]:
            with suppress(OSError):
                if file.is_file() and not is_litter(file.name):
                    status = file.stat()
                    files.append((str(file.relative_to(path)), status.st_size, status.st_mtime_ns))
    return fingerprint(sorted(files))
