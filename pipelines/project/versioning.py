"""What DVC needs around a run, and its graph of stages."""

import json
import re
import subprocess
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import FileLock, Timeout

from fsl.core.errors import InputError
from fsl.core.files import remove
from fsl.core.progress import say
from fsl.sources.listing import walk
from pipelines.project import paths
from pipelines.project.code import refresh_code
from pipelines.project.params import Params, read_yaml
from pipelines.project.processes import DVC, child_environment, supervised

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


def restore_photos() -> None:
    """Where DVC records photos that are missing, `dvc repro` would record the empty folder."""
    start_empty()
    if _records_photos() and not any(walk(paths.DATA)) and not _fetched(DATA_RECORD):
        raise InputError(
            f"{DATA_RECORD} records photos that are neither here nor on a remote. "
            "Set up the remote and `dvc pull`, or `dvc add data` to start without them."
        )


def prepare_run(params: Params) -> None:
    """Call with the run lock held."""
    refresh_code()
    for leftover in paths.MODEL.parent.glob(".*.partial*"):  # A killed run left these.
        remove(leftover)
    start_empty()
    if params.data.name == "own":
        restore_photos()
    elif any(walk(paths.DATA)):
        say(f"This run uses {params.data.name}. For the photos in data/, add `--dataset own`.")
    was_split = LOCK_FILE.exists() and "split" in read_yaml(LOCK_FILE)["stages"]
    if was_split and not paths.LEDGER.exists() and not _fetched(paths.LEDGER):
        say(f"{paths.LEDGER} is neither here nor on a remote, so the photos are split afresh.")


def reproduce_split(params: Params) -> None:
    """Bring the manifest up to date outside a flow. Call with the run lock held."""
    prepare_run(params)
    with supervised([*DVC, "repro", "--quiet", "split"]) as child:
        if child.wait():
            raise InputError("The photos could not be split; see above.")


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


def _fetched(target: Path) -> bool:
    for command in ("checkout", "pull"):
        with suppress(InputError):
            dvc(command, str(target))
            return True
    return False
