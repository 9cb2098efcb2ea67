"""Timing whole commands, with the peak memory of all their processes."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from fsl.reports.tables import Row
from pipelines.project.processes import child_environment

FSL = Path(sys.executable).with_name("fsl")
WATCHING_SHARE = 0.02  # Of a core. Unbounded, measuring a pipeline's memory took a fifth of one.


class Cost(NamedTuple):
    seconds: float
    megabytes: float = 0
    output: str = ""

    def __add__(self, other: Cost) -> Cost:  # type: ignore[override]
        return Cost(self.seconds + other.seconds, max(self.megabytes, other.megabytes))

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s" + (f", {self.megabytes:,.0f} MB" if self.megabytes else "")


def timed(*command: object, cwd: Path | None = None, **environment: str) -> Cost:
    """Memory is the sum of proportional set sizes, sampled up to four times a second."""
    started, peak, done = time.perf_counter(), [0], threading.Event()
    child = psutil.Popen(
        list(map(str, command)), cwd=cwd, env=child_environment(**environment), text=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip

    def watch() -> None:
        spent = 0.0
        while not done.wait(max(0.25, spent / WATCHING_SHARE)):
            spent = -time.thread_time()
            with suppress(psutil.Error):
                sizes = (one.memory_full_info() for one in [child, *child.children(recursive=True)])
                peak.append(sum(getattr(size, "pss", size.rss) for size in sizes))
            spent += time.thread_time()

    threading.Thread(target=watch, daemon=True).start()
    output, _ = child.communicate()
    done.set()
    if child.returncode:
        sys.exit(output)
    return Cost(time.perf_counter() - started, max(peak) / 1e6, output)


def line(path: str, ours: Cost, peer: Cost | None = None, note: str = "") -> Row:
    ratio = f"{peer.seconds / ours.seconds:.1f}x" if peer else ""
    return {"path": path, "ours": str(ours), "peer": str(peer or ""), "ratio": ratio, "note": note}
