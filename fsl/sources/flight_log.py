"""Where a drone was during a clip, from the subtitles in which it logs its flight."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from fsl.core.errors import UnreadableError
from fsl.sources.position import Position, fix

MAX_BYTES = 128 << 20  # An hour at 60 entries a second takes half of this.
# Some drones log once a second, and begin after the first. Further off, a position is a guess.
NEAR_SECONDS = 1.5

_CLOCK = r"(\d{1,3}):(\d\d):(\d{1,7})[,.](\d{1,3})"
# A number must be seen to end, or the last one of a log that was cut short would be misread.
_DEGREES = r" {0,3}([+-]?\d{1,3}(?:\.\d{1,20})?) {0,3}(?=[\],)])"
TIMING = re.compile(rf"{_CLOCK} ?--> ?{_CLOCK}", re.ASCII)
DATE = re.compile(r"(\d{4})[-.](\d\d?)[-.](\d\d?) (\d\d?):(\d\d):(\d\d)(?:[,.](\d{3}))?", re.ASCII)
ENTRY_START = re.compile(r"^\d{1,9} {0,3}$", re.ASCII | re.MULTILINE)
NAMED = re.compile(rf"\[latitude ?:{_DEGREES}\] ?\[longt?itude ?:{_DEGREES}", re.ASCII)
# Longitude comes first, except from the Matrice 300, which alone ends its third value with an M.
PAIR = re.compile(rf"\b(?:GPS|RTK) ?\({_DEGREES},{_DEGREES},?([^()\n]{{0,30}})\)", re.ASCII)


class Entry(NamedTuple):
    start: float  # Seconds from the start of the clip.
    stop: float
    position: Position | None


@dataclass(frozen=True)
class FlightLog:
    entries: list[Entry]  # They are in order of time.
    fault: str = ""  # Why it can place no frame at all.

    @classmethod
    def of_clip(cls, clip: Path) -> Self | None:
        """From the SRT file of the same name, or else from the clip's own subtitles."""
        from fsl.sources.clip import subtitles

        for file in map(clip.with_suffix, (".srt", ".SRT", ".Srt")):
            if file.is_file():
                return cls.read(file)
        try:
            return cls.parse(text) if (text := subtitles(clip)) else None
        except UnreadableError:  # Its frames may be readable all the same.
            return cls([], "the flight log in its subtitles is damaged")

    @classmethod
    def read(cls, file: Path) -> Self:
        try:
            if file.stat().st_size > MAX_BYTES:
                return cls([], f"its flight log is larger than the limit of {MAX_BYTES >> 20} MiB")
            # All that matters is ASCII, which this leaves of any encoding, even of UTF-16.
            return cls.parse(file.read_bytes().replace(b"\0", b"").decode("ascii", "ignore"))
        except OSError as error:
            return cls([], f"its flight log cannot be read: {error.strerror}")

    @classmethod
    def parse(cls, text: str) -> Self:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        timed = list(_by_timing(text) if "-->" in text else _by_date(text))
        entries = [Entry(start, stop, _position(body)) for start, stop, body in timed]
        fixes = [entry.position for entry in entries if entry.position]
        if not entries:
            return cls([], "its flight log has no entries with a time")
        if not NAMED.search(text) and not PAIR.search(text):
            return cls([], "its flight log holds no latitudes and longitudes")
        # As degrees, these would be in the open Atlantic. Some early firmware wrote radians.
        if fixes and all(abs(lat) <= math.pi / 2 and abs(lon) <= math.pi for lat, lon in fixes):
            return cls([], "its flight log seems to be in radians, not degrees")
        return cls(sorted(entries, key=lambda entry: entry.start))

    def at(self, time: float) -> Position | None:
        return entry.position if (entry := self._nearest(time)) else None

    def why_not(self, time: float) -> str:
        """Why it gives no position at that time."""
        if self.fault:
            return self.fault
        if self._nearest(time):
            return f"the drone had no fix at {time:g} s"
        return (
            f"its flight log, which runs from {self.entries[0].start:g} to "
            f"{self.entries[-1].stop:g} s, has no entry for {time:g} s"
        )

    def _nearest(self, time: float) -> Entry | None:
        def gap(entry: Entry) -> float:
            return max(entry.start - time, time - entry.stop, 0)

        later = bisect_right(self.entries, time, key=lambda entry: entry.start)
        entry = min(self.entries[max(later - 1, 0) : later + 1], key=gap, default=None)
        return entry if entry and gap(entry) <= NEAR_SECONDS else None


def _by_timing(text: str) -> Iterator[tuple[float, float, str]]:
    timings = list(TIMING.finditer(text))
    ends = [*(timing.start() for timing in timings[1:]), len(text)]
    for timing, end in zip(timings, ends, strict=False):
        start, stop = _seconds(*timing.groups()[:4]), _seconds(*timing.groups()[4:])
        # The entry ends at a blank line, so that it cannot take the place of one with a bad timing.
        yield start, stop, text[timing.end() : end].strip().partition("\n\n")[0]


def _by_date(text: str) -> Iterator[tuple[float, float, str]]:
    """One dialect has no timings, but each of its entries has the time of day."""
    first = None
    # Without the first entry, there is no telling when the clip began.
    for body in ENTRY_START.split(text) if text.lstrip().startswith("1\n") else ():
        if date := DATE.search(body):
            with suppress(ValueError):
                year, month, day, hour, minute, second, milliseconds = map(int, date.groups("0"))
                moment = datetime(year, month, day, hour, minute, second, 1000 * milliseconds)
                first = first or moment
                yield (time := (moment - first).total_seconds()), time, body


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def _position(body: str) -> Position | None:
    if named := NAMED.search(body):
        return fix(float(named[1]), float(named[2]))
    if pair := PAIR.search(body):
        first, second = float(pair[1]), float(pair[2])
        return fix(first, second) if pair[3].strip().endswith("M") else fix(second, first)
    return None
