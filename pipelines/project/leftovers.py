"""What earlier runs have left in a project, and later ones would only have to compute again."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fsl.core.files import remove
from fsl.datasets.manifest import read_entries
from fsl.features.cache import Cache
from pipelines.project import paths
from pipelines.project.versioning import dvc

# DVC then keeps all that the workspace, any commit or any experiment refers to.
COLLECT = ("gc", "--workspace", "--all-commits", "--all-experiments", "--force")


@dataclass(frozen=True)
class Removal:
    what: str
    size: int | None  # In bytes, where it is known.
    carry_out: Callable[[], object]

    def __str__(self) -> str:
        return self.what + (f", {self.size / 1e6:,.1f} MB" if self.size else "")


def size_of(places: Iterable[Path]) -> int:
    """What removing them would free. A file that other versions share frees nothing."""
    files = (file for place in places for file in (place, *place.rglob("*")) if file.is_file())
    return sum(status.st_size for status in map(Path.stat, files) if status.st_nlink == 1)


def leftovers() -> Iterator[Removal]:
    """Only the project's own cache is pruned, never one that FSL_CACHE shares with others."""
    cache = paths.state("cache")
    old_features = _unused_features(cache)
    kinds = [*paths.state("checkpoints").glob("*")]
    for what, files in {
        "checkpoint(s)": [file for kind in kinds for file in _all_but_newest(kind.glob("*.pt"))],
        "cache file(s) for other settings or surveys": [
            *old_features,
            *_all_but_newest(cache.glob("survey-*")),
        ],
    }.items():
        if files:
            yield Removal(f"{len(files)} {what}", size_of(files), partial(_remove_all, files))
    yield from _cached_photos([file for file in cache.glob("*.sqlite") if file not in old_features])
    yield from _dvc_objects()


def _unused_features(cache: Path) -> list[Path]:
    """The embed stage writes its first file, and then touches each cache file that it uses."""
    started = min(
        map(_time, (path for path in paths.ARRAYS.rglob("*") if path.is_file())), default=0
    )
    files = [*cache.glob("encoder-*.safetensors"), *cache.glob("encode*.sqlite")]
    return [file for file in files if _time(file) < started]


def _cached_photos(databases: list[Path]) -> Iterator[Removal]:
    """Those of the inbox, of surveys, and of photos that have left the archive."""
    lists = (file for file in (paths.MANIFEST, paths.SPARE) if file.exists())
    kept = {one.sample.checksum for file in lists for one in read_entries(file)}
    others, size = {}, 0
    for file in databases:
        with closing(Cache(file.stem, file.parent)) as cache:
            sizes = {
                key: n for key, n in cache.sizes().items() if key.partition(" ")[0] not in kept
            }
        if sizes:
            others[file], size = list(sizes), size + sum(sizes.values())

    def carry_out() -> None:
        for file, keys in others.items():
            with closing(Cache(file.stem, file.parent)) as cache:
                cache.remove(keys)

    if count := sum(map(len, others.values())):
        yield Removal(f"{count:,} cache entries of photos outside the archive", size, carry_out)


def _dvc_objects() -> Iterator[Removal]:
    """A cache in another folder may hold other projects' photos, so it is left alone."""
    if Path(dvc("cache", "dir").strip()).resolve() != Path(".dvc/cache").resolve():
        return
    if count := sum(map(int, re.findall(r"Removed (\d+) objects", dvc(*COLLECT, "--dry")))):
        what = f"{count:,} file(s) in DVC's cache that neither the workspace nor a commit has"
        yield Removal(what, None, partial(dvc, *COLLECT))


def _all_but_newest(files: Iterable[Path]) -> list[Path]:
    return sorted(files, key=_time)[:-1]


def _time(file: Path) -> float:
    return file.stat().st_mtime


def _remove_all(files: list[Path]) -> None:
    for file in files:
        remove(file)
