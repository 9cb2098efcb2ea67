"""Fetching and unpacking data sets' files."""

import os
import shutil
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

import requests

from fsl.core.errors import InputError, TransientError
from fsl.core.files import file_digest
from fsl.core.progress import track

CHUNK = 1 << 16


@dataclass(frozen=True)
class RemoteFile:
    url: str
    md5: str | None = None

    def fetch(self, folder: Path) -> Path:
        """The whole file in `folder`. A broken download is continued by the next call."""
        name = self.url.rpartition("/")[2]
        mirror = os.environ.get("FSL_MIRROR")
        url = f"{mirror.rstrip('/')}/{name}" if mirror else self.url
        file, partial = folder / name, folder / f"{name}.partial"
        if file.exists():
            return file
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _append(url, partial)
        except requests.RequestException as error:
            raise TransientError(
                f"The download of {url} broke off ({type(error).__name__}). "
                "Run again to continue it, or give a local copy with --images."
            ) from error
        if self.md5 and file_digest(partial, "md5") != self.md5:
            partial.unlink()
            raise TransientError(f"{url} has the wrong checksum. Run again to download it afresh.")
        return partial.replace(file)


def _append(url: str, partial: Path) -> None:
    have = partial.stat().st_size if partial.exists() else 0
    headers = {"Range": f"bytes={have}-", "Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=60) as response:
        if response.status_code == requests.codes.range_not_satisfiable:
            return  # Nothing was left to fetch.
        response.raise_for_status()
        chunks = -(-int(response.headers.get("Content-Length", 0)) // CHUNK)
        with partial.open("ab" if response.status_code == requests.codes.partial else "wb") as out:
            out.writelines(track(response.iter_content(CHUNK), "Downloading 64 KiB blocks", chunks))


def unpack(archive: Path, folder: Path) -> None:
    """Unpack a zip or tar file, refusing one that would write elsewhere or fill the disk."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                _check(archive, folder, {m.filename: m.file_size for m in zipped.infolist()})
                zipped.extractall(folder)
        else:
            with tarfile.open(archive) as tarred:
                _check(archive, folder, {m.name: m.size for m in tarred})
                _extract_files(tarred, folder)
    except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
        raise InputError(f"{archive} is no sound zip or tar archive. Get it again.") from error


def _extract_files(tarred: tarfile.TarFile, folder: Path) -> None:
    """Only contents are taken, never links or modes."""
    for member in tarred:
        if member.isfile() and (content := tarred.extractfile(member)):
            (file := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            with file.open("wb") as out:
                shutil.copyfileobj(content, out)


def _check(archive: Path, folder: Path, sizes: dict[str, int]) -> None:
    for name in sizes:  # Windows' rules take in slashes of both kinds, and drives.
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"{archive} would write outside its folder, at {name}. Do not use it.")
    if (size := sum(sizes.values())) > shutil.disk_usage(folder).free:
        raise InputError(f"{archive} unpacks to {size >> 20:,} MiB. Free that much disk space.")
