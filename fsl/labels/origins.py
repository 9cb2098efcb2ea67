"""What class folders cannot say of a photo: how it was chosen, and what it was cut from."""

from pathlib import Path

from fsl.core.errors import InputError
from fsl.core.files import read_json, write_json

FILE = ".origins.json"
GROUP = "group"  # Samples of one group overlap, so they stay on one side of a split.
ORIGIN = "origin"
SUGGESTED, CHECKED = "suggested", "random check"  # A label from elsewhere has no origin.

Origins = dict[str, dict[str, str]]  # These are notes, by the id of a file in the archive.


def read_origins(archive: Path) -> Origins:
    try:
        return read_json(file) if (file := archive / FILE).exists() else {}
    except ValueError as error:
        raise InputError(f"{file} is damaged. Restore it with DVC, or remove it.") from error


def add_origins(archive: Path, origins: Origins) -> None:
    if (merged := (known := read_origins(archive)) | origins) != known:
        write_json(archive / FILE, dict(sorted(merged.items())))
