"""Progress with time remaining: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta

SECONDS_BETWEEN_LINES = 10


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def track[T](items: Iterable[T], description: str, total: int) -> Iterator[T]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track as bar

        yield from bar(items, description, total, console=Console(stderr=True), transient=True)
        return
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - reported >= SECONDS_BETWEEN_LINES:
            left = timedelta(seconds=round((now - started) / done * max(total - done, 0)))
            say(f"{description}: {done:,} of {total:,}, {left} left")
            reported = now
