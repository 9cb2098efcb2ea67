"""What DVC needs around a run, and its graph of stages."""

import json
import re
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import FileLock, Timeout

from fsl.errors import InputError
from fsl.progress import say
from pipelines import paths
from pipelines.params import read_yaml
from pipelines.processes import DVC, child_environment

DATA_RECORD, LOCK_FILE = Path("data.dvc"), Path("dvc.lock")


def dvc(*arguments: str) -> str:
    done = subprocess.run(
        [*DVC, *arguments], capture_output=True, text=True, env=child_environment()
    )
    if done.returncode:
        raise InputError(f"`dvc {' '.join(arguments)}` failed: {done.stderr.strip()}")
    return done.stdout


def run_lock() -> FileLock:
    """Hold this to change the project. The system frees it when its holder dies."""
    lock = FileLock(paths.state("run.lock"), is_singleton=True)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say("Another run is under way in this project. Waiting for it to end.")
    else:
        lock.release()
    return lock


def start_empty() -> None:
    """Git keeps no empty folder, and DVC's commands complain until it has seen this one."""
    if not paths.DATA.exists():
        paths.DATA.mkdir()
        if not _records_photos():
            dvc("commit", "--force", str(DATA_RECORD))


def restore() -> None:
    """Bring back the photos and the split's ledger, where DVC records them and they are missing.

    Otherwise `dvc repro` would record the empty folder, and deal all photos out afresh.
    """
    from fsl.data.listing import walk

    start_empty()
    if _records_photos() and not any(walk(paths.DATA)):
        _fetch(str(DATA_RECORD), "`dvc add data` to start without them")
    if (
        not paths.LEDGER.exists()
        and LOCK_FILE.exists()
        and "split" in read_yaml(LOCK_FILE)["stages"]
    ):
        _fetch(str(paths.LEDGER), "delete dvc.lock to split afresh")


def stage_graph() -> dict[str, set[str]]:
    """Each stage, `data.dvc` included, with those that it needs; in an order that can be run."""
    needs: dict[str, set[str]] = {
        name: set() for name in [DATA_RECORD.name, *read_yaml(paths.GRAPH)["stages"]]
    }
    for before, after in re.findall(r'"([^"]+)" -> "([^"]+)"', dvc("dag", "--dot")):
        needs.setdefault(after, set()).add(before)
    return {name: needs.get(name, set()) for name in TopologicalSorter(needs).static_order()}


def stale_stages() -> set[str]:
    return set(json.loads(dvc("--wait-for-lock", "status", "--json")))


def _records_photos() -> bool:
    return bool(read_yaml(DATA_RECORD)["outs"][0].get("nfiles"))


def _fetch(target: str, otherwise: str) -> None:
    try:
        dvc("checkout", target)
    except InputError:
        try:
            dvc("pull", target)
        except InputError as error:
            raise InputError(
                f"{target}: DVC records files that are neither here nor on a remote. "
                f"Set up the remote and `dvc pull`, or {otherwise}."
            ) from error
