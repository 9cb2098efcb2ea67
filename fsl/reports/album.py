"""Choosing the pictures that a saved page has room for, without holding them in memory."""

import pickle
import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import NamedTuple

from fsl.core.errors import UnreadableError
from fsl.model.prediction import Prediction
from fsl.reports.page_data import jpegs, outline_path, overlay_png
from fsl.sources.sample import Sample

# With these, the pictures take at most about 70 MB of a page, which opens in a few seconds.
# There is then room for about 10,000 of xBD's thumbnails, which take 3 kB each.
THUMBNAIL_BYTES, LARGE_BYTES = 30_000_000, 20_000_000
MOST_LARGE = 1_000  # Each is read from its file again, and so many small ones take some seconds.
LARGE_SIDE, LARGE_QUALITY = 1_024, 70
READERS = 4
# A JPEG under so many times its thumbnail's bytes is hardly sharper. This is a judgement.
MORE_DETAIL = 1.3

# The classes take turns, so that a rare one has all its pictures. Each starts with those that the
# page shows first: its clearest, its surest and its least sure.
IN_ORDER_OF_NEED = """
    SELECT row FROM (
        SELECT row, min(
            row_number() OVER (PARTITION BY label ORDER BY clarity DESC, row),
            row_number() OVER (PARTITION BY label ORDER BY confidence DESC, row),
            row_number() OVER (PARTITION BY label ORDER BY confidence, row)
        ) AS turn FROM samples
    ) ORDER BY turn, row
"""

Pair = tuple[bytes, bytes]  # JPEGs of the ground after and before. The second may be empty.


class Pictures(NamedTuple):
    row: int
    outline: str
    overlay: bytes
    small: Pair
    large: Pair | None  # It is `small` where the file holds no more detail.


class _Entry(NamedTuple):
    row: int
    sample: Sample
    overlay: bytes
    small: Pair


def clarity(row: Prediction) -> float | None:
    """How good an example it is. A person's label is certain, but may be a hard case."""
    if row.cover:
        return max(row.cover.shares)
    return row.probabilities.get(row.label or "") if row.status == "ok" else None


class Album:
    def __init__(self) -> None:
        # With no name, SQLite keeps a database in a temporary file, which goes with the process.
        # So no pickle in it comes from anywhere else.
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE samples (row INTEGER PRIMARY KEY, label, clarity, confidence, content)"
        )

    def add(self, number: int, row: Prediction) -> None:
        if row.thumbnail:
            overlay = overlay_png(row.cover, row.sample) if row.cover else b""
            content = pickle.dumps((row.sample, overlay, (row.thumbnail, row.before_thumbnail)))
            self._database.execute(
                "INSERT INTO samples VALUES (?, ?, ?, ?, ?)",
                (number, row.label, clarity(row), row.confidence, content),
            )

    def chosen(self) -> Iterator[Pictures]:
        """The pictures that fit. This can be asked only once."""
        large_bytes = count = 0
        with closing(self._database), ThreadPoolExecutor(READERS) as pool:
            waiting = self._with_thumbnails()
            while batch := list(islice(waiting, 2 * READERS)):
                has_room = large_bytes < LARGE_BYTES and count < MOST_LARGE
                pairs = pool.map(_large, batch) if has_room else [None] * len(batch)
                for (row, sample, overlay, small), large in zip(batch, pairs, strict=True):
                    large_bytes += _bytes(large) if large and large is not small else 0
                    count += 1
                    yield Pictures(row, outline_path(sample), overlay, small, large)

    def _with_thumbnails(self) -> Iterator[_Entry]:
        spent = 0
        for (row,) in self._database.execute(IN_ORDER_OF_NEED):
            found = self._database.execute("SELECT content FROM samples WHERE row = ?", (row,))
            sample, overlay, small = pickle.loads(found.fetchone()[0])
            if (spent := spent + _bytes(small) + len(overlay)) > THUMBNAIL_BYTES:
                return
            yield _Entry(row, sample, overlay, small)


def _large(entry: _Entry) -> Pair | None:
    try:
        large = jpegs(entry.sample, LARGE_SIDE, LARGE_QUALITY)
    except UnreadableError:  # Its file has gone since it was sorted, but its thumbnail is there.
        return None
    return large if _bytes(large) > MORE_DETAIL * _bytes(entry.small) else entry.small


def _bytes(pair: Pair) -> int:
    return sum(map(len, pair))
