"""The record of what the inbox has sorted."""

import time
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fsl.core.files import file_digest, read_json, shown_path, write_json
from fsl.sources.listing import walk
from pipelines.project import paths

Files = dict[
    Path, list[str]
]  # Each has its size and time, which are quick to compare, and its hash.


@dataclass
class InboxLedger:
    done: dict[str, list[str]]
    doubted: dict[str, list[str]]
    ids: set[str]

    @classmethod
    def read(cls) -> Self:
        stored = read_json(file) if (file := paths.state("inbox.json")).exists() else {}
        return cls(stored.get("done", {}), stored.get("doubted", {}), set(stored.get("ids", ())))

    def write(self, copies: Files) -> None:
        stored = {"done": self.done | _by_name(copies), "doubted": self.doubted}
        write_json(paths.state("inbox.json"), stored | {"ids": sorted(self.ids)})

    def arrivals(self, folder: Path, settle_seconds: float) -> tuple[Files, Files]:
        """The files with new content, and those that only repeat what has been sorted."""
        new, copies, hashes = Files(), Files(), {digest for _, digest in self.done.values()}
        for path in walk(folder):
            try:
                status = path.stat()
                stamp, age = f"{status.st_size} {status.st_mtime_ns}", time.time() - status.st_mtime
                if (
                    stamp not in self.done.get(shown_path(path), ())
                    and not 0 <= age < settle_seconds
                ):
                    digest = file_digest(path)
                    is_copy = digest in hashes and status.st_size  # Every empty file is reported.
                    (copies if is_copy else new)[path] = [stamp, digest]
            except OSError:
                continue  # It is locked, or was taken away just now.
        return new, copies

    def settle(self, new: Files, broken: Container[Path]) -> Files:
        """Those that are done. A stalled copy looks damaged, so that has to be seen twice."""
        ready = {
            path: marks
            for path, marks in new.items()
            if path not in broken or self.doubted.get(shown_path(path)) == marks
        }
        self.doubted = _by_name({path: new[path] for path in new if path not in ready})
        self.done |= _by_name(ready)
        return ready


def _by_name(files: Files) -> dict[str, list[str]]:
    return {shown_path(path): marks for path, marks in files.items()}
