"""Results for each photo, kept on disk under the photo's content hash."""

import os
import sqlite3
import threading
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors.numpy import load, save

Record = dict[str, np.ndarray]


def cache_folder() -> Path:
    folder = Path(os.environ.get("FSL_CACHE") or user_cache_path("disaster-fsl"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds thumbnails and positions.
    return folder


class Cache:
    """One kind of record, in a database of its own that threads and processes can share."""

    def __init__(self, kind: str) -> None:
        self._file = cache_folder() / f"{kind}.sqlite"
        self._lock = threading.Lock()
        self._database = sqlite3.connect(
            self._file, timeout=60, isolation_level=None, check_same_thread=False
        )
        self._execute("PRAGMA journal_mode = WAL")
        self._execute("PRAGMA synchronous = NORMAL")
        self._execute("CREATE TABLE IF NOT EXISTS records (digest TEXT PRIMARY KEY, record BLOB)")

    def get(self, digest: str) -> Record | None:
        row = self._execute("SELECT record FROM records WHERE digest = ?", digest)
        return load(row[0]) if row else None

    def put(self, digest: str, record: Record) -> None:
        arrays = {name: np.ascontiguousarray(array) for name, array in record.items()}
        self._execute("INSERT OR REPLACE INTO records VALUES (?, ?)", digest, save(arrays))

    def close(self) -> None:
        self._database.close()

    def _execute(self, statement: str, *values: str | bytes) -> tuple[bytes] | None:
        try:
            with self._lock:
                return self._database.execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            remedy = "Free some disk space, or delete this cache file"
            raise OSError(f"{self._file}: {error}. {remedy}.") from error
