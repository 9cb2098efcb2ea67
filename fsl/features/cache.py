"""Results for each sample, kept on disk. A cache that fails costs nothing but time."""

import sqlite3
import threading
import zlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from fsl.core.files import cache_folder, note_use
from fsl.core.progress import say

Record = dict[str, np.ndarray]

DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}
TABLE = "CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, crc INTEGER, record BLOB)"


class Cache:
    """One kind of record, in a database of its own that threads and processes can share."""

    def __init__(self, kind: str, folder: Path | None = None) -> None:
        self._file = (folder or cache_folder()) / f"{kind}.sqlite"
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None
        self._given_up = self._restarted = False

    def get(self, key: str) -> Record | None:
        row = self._execute("SELECT crc, record FROM records WHERE key = ?", key)
        sound = row and isinstance(row[1], bytes) and row[0] == zlib.crc32(row[1])
        return load(row[1]) if row and sound else None

    def put(self, key: str, record: Record) -> None:
        data = save({name: np.ascontiguousarray(array) for name, array in record.items()})
        self._execute(
            "INSERT OR REPLACE INTO records VALUES (?, ?, ?)", key, zlib.crc32(data), data
        )

    def sizes(self) -> dict[str, int]:
        """Each key's record, in bytes."""
        with suppress(sqlite3.Error):
            return dict(self._connection().execute("SELECT key, length(record) FROM records"))
        return {}

    def remove(self, keys: Iterable[str]) -> None:
        """The file shrinks, unless another process is using it."""
        for key in keys:
            self._execute("DELETE FROM records WHERE key = ?", key)
        self._execute("VACUUM")

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def _execute(self, statement: str, *values: object) -> tuple | None:
        with self._lock:
            if self._given_up:
                return None
            try:
                return self._connection().execute(statement, values).fetchone()
            except sqlite3.Error as error:
                self._recover(error)
                return None

    def _connection(self) -> sqlite3.Connection:
        if not self._database:
            self._database = sqlite3.connect(
                self._file, timeout=60, isolation_level=None, check_same_thread=False
            )
            for statement in ("PRAGMA journal_mode = WAL", "PRAGMA synchronous = NORMAL", TABLE):
                self._database.execute(statement)
            note_use(self._file)
        return self._database

    def _recover(self, error: sqlite3.Error) -> None:
        """Start a damaged database afresh, once. After any other fault, go on without it."""
        self.close()
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in DAMAGE and not self._restarted:
            self._restarted = True
            with suppress(OSError):
                for suffix in ("", "-wal", "-shm"):
                    self._file.with_name(self._file.name + suffix).unlink(missing_ok=True)
        else:
            self._given_up = True
            say(f"Working without the cache {self._file}: {error}.")
