"""Sorting the photos that arrive in a folder, each once."""

import time
from pathlib import Path

from filelock import FileLock

from fsl.data.listing import shown_path, walk
from fsl.errors import InputError
from fsl.files import file_digest, fingerprint, read_json, write_json
from fsl.prediction import time_column
from fsl.reports.outputs import write_outputs
from pipelines import paths
from pipelines.params import Params
from pipelines.registry import CHAMPION, Registry, model_name


def sort_inbox(params: Params) -> str:
    """Write one CSV for the files that are new or changed. Returns a sentence on what was done."""
    folder, ledger_file = Path(params.inbox.folder), paths.state("inbox.json")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(paths.state("inbox.lock")):
        ledger = read_json(ledger_file) if ledger_file.exists() else {"done": {}, "doubted": {}}
        new = _new_files(folder, ledger["done"], params.inbox.settle_seconds)
        if not new:
            return f"No new photos in {folder}/."
        registry = Registry(model_name(params.data.name))
        if not (champion := registry.aliases().get(CHAMPION)):
            raise InputError(
                f"{registry.name} has no champion yet. Run `fsl run` or `fsl promote`."
            )
        model = registry.load(champion)
        # A stalled copy looks like a damaged file. It is one only if it is unchanged next time.
        broken = {row.path for row in model.stream(list(new)) if row.status == "unreadable"}
        doubted = {
            name: marks for path, marks in new.items() if (name := shown_path(path)) in broken
        }
        ready = {
            path: marks
            for path, marks in new.items()
            if (name := shown_path(path)) not in broken or ledger["doubted"].get(name) == marks
        }
        name = f"{time.strftime('%Y-%m-%d')}-v{champion}-{fingerprint(list(ready.items()))[:8]}.csv"
        table = Path(params.inbox.results, name)
        if ready:
            write_outputs(model.stream(list(ready)), [table], model.classes, time_column(ready))
        done = ledger["done"] | {shown_path(path): marks for path, marks in ready.items()}
        write_json(ledger_file, {"done": done, "doubted": doubted})
    result = f"Sorted {len(ready)} file(s) into {table}" if ready else "Sorted nothing"
    return f"{result}; {len(new) - len(ready)} left for next time."


def _new_files(folder: Path, done: dict[str, list[str]], settle: float) -> dict[Path, list[str]]:
    """With their marks: size and time, which are quick to compare, and the content's hash."""
    new = {}
    for path in walk(folder):
        try:
            status = path.stat()
            stamp, known = f"{status.st_size} {status.st_mtime_ns}", done.get(shown_path(path), [])
            if stamp in known or 0 <= time.time() - status.st_mtime < settle:
                continue
            if (digest := file_digest(path)) not in known:
                new[path] = [stamp, digest]
        except FileNotFoundError:
            continue  # It was renamed or taken away just now.
    return new
